"""Hub names: against a mock on loopback, and against the Hub where it can be reached."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from map_files import added, gguf, sentencepiece, tekken, tokenizer_json
from toksplit import Splitter, TokenMapError

COMMIT = "c" * 40
CONFIG = json.dumps({"eos_token": "</s>"}).encode()
TOKENIZER = json.dumps(tokenizer_json(["u"], [added("<a>", id=1)])).encode()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.server.fetched.append(self.path)
        self.wfile.write(self.answer()[: self.server.cut])

    def answer(self):
        hub, headers = self.server, {"X-Repo-Commit": COMMIT}
        if "/tree/" in self.path:
            rows = [{"type": "file", "path": name, "size": 1, "oid": COMMIT} for name in hub.files]
            body = json.dumps(rows).encode()
        else:
            body = hub.files.get(self.path.partition("/resolve/")[2].partition("/")[2])
        status, code = hub.refusal if body is None else (200, "")
        if body is not None:
            headers["ETag"] = hashlib.sha1(body).hexdigest()
        self.send_response(status)
        for key, value in (headers | {"X-Error-Code": code, "Content-Length": len(body or b"")}).items():
            self.send_header(key, value)
        self.end_headers()
        return body or b""

    def log_message(self, *_):
        pass


class MockHub(ThreadingHTTPServer):
    """Serves `files` as the model `some/model`."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.fetched, self.refusal, self.cut, self.home = {}, [], (404, "EntryNotFound"), None, home

    def run(self, *arguments):
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HOME": str(self.home)}
        environment = os.environ | settings | {"HF_HUB_OFFLINE": "0"}
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)

    def tokens(self):
        return self.run("-m", "toksplit", "tokens", "some/model")

    def offline(self):
        return Splitter.from_pretrained("some/model", local_files_only=True, cache_dir=self.home / "hub")


@pytest.fixture
def mock(tmp_path):
    with MockHub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_that_is_not_in_the_cache(tmp_path):
    with pytest.raises(TokenMapError, match=r"no such local file.*offline"):
        Splitter.from_pretrained("nobody/nothing", local_files_only=True, cache_dir=tmp_path)


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (401, "RepoNotFound", "no such model on the Hub"),
        (403, "", "no such model on the Hub"),
        (404, "EntryNotFound", "no such model with tokenizer files"),
        (403, "GatedRepo", "gated"),
        (400, "", "the Hub did not give its tokenizer_config.json"),
    ],
)
def test_what_the_hub_refuses(status, code, message, mock):
    mock.refusal = status, code
    done = mock.tokens()
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("code", ["EntryNotFound", ""], ids=["hub", "mirror"])
@pytest.mark.parametrize("name", ["spiece.model", "tokenizer.model.v3", "tekken.json"])
def test_other_vocabularies_load_online_and_then_offline(name, code, mock):
    vocabulary = json.dumps(tekken()).encode() if name == "tekken.json" else sentencepiece()
    mock.files, mock.refusal = {"tokenizer_config.json": CONFIG, name: vocabulary}, (404, code)
    assert "[INST]" in mock.tokens().stdout
    assert "[INST]" in mock.offline().tokens


@pytest.mark.parametrize("missing", ["tokenizer.json", "added_tokens.json", "tokenizer_config.json"])
def test_a_partly_cached_model_is_refused(missing, mock):
    mock.files = {"tokenizer_config.json": CONFIG, "tokenizer.json": TOKENIZER, "added_tokens.json": b'{"<b>": 2}'}
    mock.tokens()
    assert mock.offline().tokens == ("<a>", "<b>", "</s>")
    next(mock.home.glob(f"hub/*/snapshots/*/{missing}")).unlink()
    with pytest.raises(TokenMapError, match=f"its {missing} is not in the Hub's cache"):
        mock.offline()


@pytest.mark.parametrize("others", [{}, {"tokenizer_config.json": CONFIG}], ids=["alone", "with a config"])
def test_gguf_files_are_not_fetched(others, mock):
    mock.files = {"q4/model.gguf": gguf(), **others}
    done = mock.tokens()
    assert (done.returncode, "local copy, such as ./model.gguf" in done.stderr) == (2, True), done.stderr
    assert not any("gguf" in path for path in mock.fetched)


def test_a_download_that_is_cut_off(mock):
    mock.files, mock.cut = {"tokenizer.json": TOKENIZER}, 0
    done = mock.tokens()
    assert (done.returncode, "did not give its tokenizer.json" in done.stderr) == (2, True), done.stderr


def test_a_whole_download_loads_offline(hub, tmp_path):
    hub.snapshot_download("openai-community/gpt2", allow_patterns="tokenizer*", cache_dir=tmp_path)
    splitter = Splitter.from_pretrained("openai-community/gpt2", local_files_only=True, cache_dir=tmp_path)
    assert splitter.tokens == ("<|endoftext|>",)


def test_a_model_whose_tokens_live_in_code(hub):
    with pytest.raises(TokenMapError, match=r"live in code.*from_tokenizer"):
        Splitter.from_pretrained("distilbert/distilbert-base-uncased-finetuned-sst-2-english")


def test_only_tokenizer_files_are_fetched(hub, tmp_path):
    assert Splitter.from_pretrained("openai-community/gpt2", cache_dir=tmp_path).tokens == ("<|endoftext|>",)
    assert {path.name for path in tmp_path.glob("*/snapshots/*/*")} <= {"tokenizer.json", "tokenizer_config.json"}


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"toksplit\[hub\]"):
        Splitter.from_pretrained("some/model")
