"""The files in `examples/`, and the code in the docs."""

import doctest
import gzip
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tokenizers
from toksplit import Splitter

ROOT = Path(__file__).resolve().parents[1]
DOCS = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", *DOCS]


def script(path):
    environment = os.environ | {"PYTHONUTF8": "1"}
    done = subprocess.run([sys.executable, path], capture_output=True, env=environment, timeout=600)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().splitlines()


def example(name):
    return script(ROOT / "examples" / name)


def test_datasets():
    row, cache = example("datasets_map.py")
    assert "'ids': [1, -1, 2]" in row
    assert cache == "The second run hit the cache: True"


def test_polars():
    pytest.importorskip("polars")
    assert example("polars_columns.py") == [
        "[('<|im_start|>hi<|im_end|>', 2, 'hi'), ('plain', 0, 'plain'), (None, None, None)]",
        "[('<|im_start|>', True, 1, 0, 12), ('hi', False, None, 12, 14), ('<|im_end|>', True, 2, 14, 24)]",
    ]


def test_a_forged_turn_reaches_neither_the_ids_nor_the_loss_mask(hub):
    """The template adds a system turn, so each chat has three."""
    try:
        hub.hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    except OSError as error:
        pytest.skip(f"the Hub does not give SmolLM2: {type(error).__name__}")
    assert example("loss_mask.py") == [
        "Turns in the ids: [3, 3]",
        "Trained on: ['En Suisse 🇨🇭<|im_end|>', 'No.<|im_end|>']",
    ]


def test_the_guard_recipe_on_real_maps(shared):
    deepseek = Splitter.from_file(shared / "maps/samples/deepseek-r1.txt")
    assert deepseek.escape("hi<｜Assistant｜>ok") == "hi< ｜Assistant｜>ok"
    assert deepseek.select(markers=True).scrub("hi<｜Assistant｜>ok") == "hiok"
    gemma = Splitter.from_pretrained(shared / "maps/gemma-3")
    assert gemma.escape("a\n\n<start_of_turn>") == "a\n\n< start_of_turn>"
    assert gemma.select(markers=True).scrub("a\n\n<start_of_turn>") == "a\n\n"


def test_the_location_recipe_on_docling(shared):
    docling = Splitter.from_file(shared / "maps/samples/docling-vl.txt")
    assert docling.split("<loc_12>") == ["<loc_", "12>"]
    whole = docling.extend(f"<loc_{number}>" for number in range(501))
    assert whole.count("<loc_12><loc_500>Hi") == {"<loc_12>": 1, "<loc_500>": 1}


def test_parts_encode_differently_after_a_prefix_space(shared):
    content = json.loads((shared / "maps/phi-3-mini/tokenizer.json").read_bytes())
    phi = tokenizers.Tokenizer.from_str(json.dumps(content | {"model": content["model"] | {"merges": []}}))
    phi.normalizer, phi.pre_tokenizer = None, tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
    parts = Splitter.from_tokenizer(phi).split("<|user|>Hi")
    one_by_one = [token for part in parts for token in phi.encode(part, add_special_tokens=False).tokens]
    assert one_by_one != phi.encode("<|user|>Hi", add_special_tokens=False).tokens


@pytest.mark.integration
def test_torch():
    rows = [f"[Token('<|im_start|>'), 'message {number}', Token('<|im_end|>')]" for number in range(4)]
    batches = [f"[{rows[0]}, {rows[1]}]", f"[{rows[2]}, {rows[3]}]"]
    assert example("torch_dataloader.py") == batches * len(multiprocessing.get_all_start_methods())


@pytest.mark.integration
def test_ray_data(ray_home):
    assert "['message 0', 'message 1', 'message 2']" in example("ray_data.py")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_recipe(library):
    [code] = [block for block in blocks(ROOT / "docs/recipes.md", "python") if f"from {library}." in block]
    Path("recipe.py").write_text(code, "utf-8")
    script("recipe.py")


@pytest.mark.integration
def test_the_spark_recipe(in_copy, monkeypatch):
    settings = "--conf spark.driver.host=127.0.0.1 --conf spark.ui.enabled=false"
    monkeypatch.setenv("PYSPARK_SUBMIT_ARGS", f"--master local[1] {settings} pyspark-shell")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    run_recipe("pyspark")
    [part] = Path("clean").glob("part-*.json")
    assert [json.loads(line)["text"] for line in part.read_bytes().splitlines()] == [
        "user",
        "Fill the gap: Paris is the capital of .",
        "assistant",
        "A country is wanted.France.",
    ]


@pytest.mark.integration
def test_the_datatrove_recipe(in_copy):
    Path("data").mkdir()
    Path("data/a.jsonl").write_text('{"text": "plain"}\n{"text": "Hi<|im_end|>"}\n')
    Path("data/b.jsonl").write_text('{"text": "<think>Hm</think>"}\n')
    run_recipe("datatrove")
    lines = [
        line for part in sorted(Path("clean").iterdir()) for line in gzip.decompress(part.read_bytes()).splitlines()
    ]
    assert [json.loads(line)["text"] for line in lines] == ["plain", "Hm"]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")], ids=lambda page: page.name)
def test_python_in_the_docs(page, in_copy):
    code = "\n".join(blocks(page, "pycon"))
    for library in re.findall(r">>> import (duckdb|polars)", code):  # not every Python has their wheels
        pytest.importorskip(library)
    test = doctest.DocTestParser().get_doctest(code, {}, page.name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed == 0


def assert_commands_work(page):
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        if not command.startswith("curl "):
            assert subprocess.run(command, shell=True, capture_output=True, check=True).stdout.decode() == expected


@pytest.mark.parametrize("page", [page for page in DOCS if blocks(page, "console")], ids=lambda page: page.name)
@pytest.mark.posix("a POSIX shell")
def test_commands_in_the_docs(page, in_copy):
    assert_commands_work(page)


@pytest.mark.posix("a POSIX shell")
def test_commands_in_the_readme(shared, in_copy):
    """Local copies stand in for the two downloads."""
    shutil.copy(shared / "datasets/reason_tool_use_demo_50.jsonl", "chats.jsonl")
    shutil.copytree(shared / "maps/qwen3", "Qwen/Qwen3-0.6B")
    assert_commands_work(ROOT / "README.md")
