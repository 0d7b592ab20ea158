# Needs only Python, Rust and make. Everything is installed into $(VENV).
# For Windows, .github/workflows/ci.yml has the commands.
PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
export VIRTUAL_ENV = $(abspath $(VENV))
export PYO3_PYTHON = $(BIN)/python

.PHONY: example build test test-integration test-large lint bench fuzz

example: build
	$(BIN)/toksplit split examples/tokens.json examples/chat.txt

build: $(VENV)/.ready
	$(BIN)/maturin develop --release --locked
	$(BIN)/python -m compileall -q python

test: build $(VENV)/.group-test $(VENV)/tokenizers-1
	cargo test --locked
	$(BIN)/pytest
	PYTHONPATH=$(abspath $(VENV))/tokenizers-1 $(BIN)/pytest tests/test_reference_v1.py

test-integration: build $(VENV)/.group-integration
	$(BIN)/pytest -m integration

test-large: build $(VENV)/.group-test
	$(BIN)/pytest -m large

lint: $(VENV)/.group-lint
	cargo fmt --check
	rustfmt --check --edition 2024 fuzz/targets/*.rs
	cargo clippy --locked --all-targets --all-features -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: build $(VENV)/.group-bench $(VENV)/tokenizers-1
	$(BIN)/pytest benches --quiet --benchmark-quiet $(ARGS)

# Needs a nightly toolchain and cargo-fuzz.
fuzz:
	for target in $$(cargo +nightly fuzz list); do \
		cargo +nightly fuzz run $$target -- -max_total_time=$(or $(DURATION),600) -max_len=1024 || exit; \
	done

$(VENV)/.ready:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip 'maturin>=1.17,<2'
	touch $@

$(VENV)/.group-%: pyproject.toml $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

# transformers needs tokenizers 0.23, so 1.x gets a folder of its own.
$(VENV)/tokenizers-1: | $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --no-deps --target $@ 'tokenizers>=1,<2'
