"""Map files, model folders and Hub names."""

import csv
import json
import os
import pickle
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from toksplit import Splitter, TokenMapError


def write(folder, **files):
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def summary(splitter):
    """Each token's id and the names of its set flags."""
    return {t: (t.id, *(name for name, is_set in t.flags._asdict().items() if is_set)) for t in splitter.tokens}


def test_shared_maps(shared):
    with (shared / "maps/expected.tsv").open() as table:
        for source, *counts in list(csv.reader(table, delimiter="\t"))[1:]:
            tokens = Splitter.from_pretrained(shared / "maps" / source).tokens
            found = [len(tokens), *map(sum, zip(*(token.flags for token in tokens), strict=True))]
            assert found == list(map(int, counts)), source


SHAPES = {
    "tokenizer": (
        {"added_tokens": [{"id": 1, "content": "<a>", "lstrip": True, "special": True}], "model": {"vocab": {}}},
        {"<a>": (1, "lstrip", "special")},
    ),
    "tokenizer_config": (
        {
            "added_tokens_decoder": {"2": {"content": "<a>"}, "1": {"content": "<b>", "rstrip": True}},
            "eos_token": "<b>",
            "pad_token": {"__type": "AddedToken", "content": "<c>", "lstrip": True},
            "add_bos_token": True,
            "unk_token": None,
            "image_token": 5,
        },
        {"<b>": (1, "rstrip", "normalized", "special"), "<a>": (2, "normalized"), "<c>": (None, "lstrip", "special")},
    ),
    "special_tokens_map": (
        {
            "sep_token": {"content": "<cut>", "special": True, "rstrip": True},
            "additional_special_tokens": ["<cut>", {"content": "<a>"}],
            "extra_special_tokens": {"image_token": "<i>"},
            "model_specific_special_tokens": ["<j>"],
        },
        {"<cut>": (None, "rstrip", "special"), **dict.fromkeys(["<a>", "<i>", "<j>"], (None, "special"))},
    ),
    "added_tokens": ({"<a>": 5, "eos_token": 4}, {"eos_token": (4, "normalized"), "<a>": (5, "normalized")}),
    "list": (["<a>", {"content": "<b>", "special": False}], {"<a>": (None, "special"), "<b>": (None,)}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_under_any_name(shape, tmp_path):
    content, expected = SHAPES[shape]
    write(tmp_path, **{shape: content, "other": content})
    for name in (shape, "other"):
        assert list(summary(Splitter.from_file(tmp_path / f"{name}.json")).items()) == list(expected.items())


@pytest.mark.parametrize("group", [["<i>"], {"image_token": "<i>"}])
def test_extra_special_tokens(group, tmp_path):
    splitter = Splitter.from_pretrained(write(tmp_path, tokenizer_config={"extra_special_tokens": group}))
    assert (splitter.tokens, splitter.roles) == (("<i>",), group if isinstance(group, dict) else {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line", ["{}\n", "{}\r\n", "| {} | |\r\n"])
def test_files_as_they_are_saved(encoding, line, tmp_path):
    text = '{\n  "eos_token": "<|é| |>",\n  "model_max_length": Infinity,\n  "n": 1000000000000000019884624838656\n}'
    (tmp_path / "map.txt").write_bytes("".join(map(line.format, text.split("\n"))).encode(encoding))
    assert Splitter.from_file(tmp_path / "map.txt").roles == {"eos_token": "<|é| |>"}


def test_the_newer_files_replace_the_older(tmp_path):
    write(
        tmp_path,
        tokenizer_config={"added_tokens_decoder": {"1": {"content": "<a>", "special": True}}},
        tokenizer={"added_tokens": [{"id": 1, "content": "<a>", "lstrip": True}, {"id": 2, "content": "<b>"}]},
        special_tokens_map={"eos_token": "<old>"},
        added_tokens={"<older>": 9},
    )
    assert summary(Splitter.from_pretrained(tmp_path)) == {"<a>": (1, "special"), "<b>": (2, "normalized")}


@pytest.mark.parametrize("is_unigram", [False, True])
def test_older_files_are_united(is_unigram, tmp_path):
    words = [*map(str, range(2000)), "<eos>"]
    vocabulary = [[word, 0.0] for word in words] if is_unigram else {word: id for id, word in enumerate(words)}
    write(
        tmp_path,
        tokenizer_config={"eos_token": "<eos>", "pad_token": "<pad>"},
        tokenizer={"added_tokens": [], "normalizer": {"type": "NFC"}, "model": {"vocab": vocabulary}},
        special_tokens_map={"additional_special_tokens": ["<a>"], "eos_token": {"content": "<eos>", "rstrip": True}},
        added_tokens={"<a>": 3000, "<b>": 3001},
    )
    splitter = Splitter.from_pretrained(tmp_path.parent, subfolder=tmp_path.name)
    assert summary(splitter) == {
        "<eos>": (2000, "rstrip", "special"),
        "<a>": (3000, "special"),
        "<b>": (3001, "normalized"),
        "<pad>": (None, "special"),
    }
    assert (splitter.normalizer, splitter.roles["eos_token"].id) == ({"type": "NFC"}, 2000)


def test_a_large_map(tmp_path):
    write(tmp_path, added_tokens={f"<|c{id}|>": id for id in range(400_000)})
    assert pickle.loads(pickle.dumps(Splitter.from_pretrained(tmp_path))).split("<|c399999|>")[0].id == 399_999


BAD_FILES = {
    "line 2.*broken JSON": b'{"a": 1,\n "b" 2}',
    "line 3002.*broken JSON": b'{"model": [' + b"1,\n" * 3000 + b'1],\n "b": 2}}',
    "empty": b" \n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "HTML": b"\n<!DOCTYPE html><html></html>",
    "no tokens": b'{"hidden_size": 8, "eos_token_id": 2}',
    "no tokens are": b'{"vocab_size": 8}',
    "<b>.*id must be": b'{"<a>": 1, "<b>": "2"}',
    "whole vocabulary": json.dumps({str(id): id for id in range(1000)}).encode(),
    "binary": b"\n\x0e\n\x05<unk>\x15\x00\x00\x00\x00\x18\x02",
    "line 1.*not UTF-8": '{"eos_token": "é"}'.encode("cp1252"),
    "nested": b"[" * 100_000,
    "must be an object": b"5",
    r"added_tokens\[0\].*lstrip": b'{"added_tokens": [{"content": "a", "lstrip": "false"}]}',
    r"added_tokens_decoder\['x'\].*id": b'{"added_tokens_decoder": {"x": {"content": "a"}}}',
    "eos_token.*content": b'{"eos_token": {"content": 5}}',
    "additional_special_tokens must be a list": b'{"additional_special_tokens": "<a>"}',
    r"\[1\].*content": b'["a", 5]',
    "normalizer": b'{"added_tokens": [{"content": "a"}], "normalizer": "NFC"}',
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files(cause, tmp_path):
    (tmp_path / "map.bin").write_bytes(BAD_FILES[cause])
    with pytest.raises(TokenMapError, match=rf"map\.bin: .*{cause}"):
        Splitter.from_file(tmp_path / "map.bin")


def test_a_file_past_the_limit(tmp_path):
    with (tmp_path / "map.json").open("wb") as file:
        file.write(b" " * 2048)
        file.truncate((512 << 20) + 1)
    with pytest.raises(TokenMapError, match="512 MiB"):
        Splitter.from_file(tmp_path / "map.json")


def test_a_folder_with_no_map(tmp_path):
    with pytest.raises(TokenMapError, match="no tokens"):
        Splitter.from_pretrained(write(tmp_path, config={"vocab_size": 5}))


@pytest.mark.parametrize("name", ["./modle", "a/b/c", "tokenizer.jsn.json", "/no/where", ""])
def test_a_mistyped_path(name):
    with pytest.raises(FileNotFoundError, match="local file or folder"):
        Splitter.from_pretrained(name)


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
def test_what_the_hub_refuses(status, code, message, tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        command = [sys.executable, "-m", "toksplit", "tokens", "some/model"]
        done = subprocess.run(command, env=os.environ | settings | {"HF_HUB_OFFLINE": "0"}, capture_output=True)
        server.shutdown()
    assert (done.returncode, message in done.stderr.decode()) == (2, True), done.stderr


def test_only_tokenizer_files_are_fetched(hub, tmp_path):
    assert Splitter.from_pretrained("openai-community/gpt2", cache_dir=tmp_path).tokens == ("<|endoftext|>",)
    assert {path.name for path in tmp_path.glob("*/snapshots/*/*")} <= {"tokenizer.json", "tokenizer_config.json"}


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"toksplit\[hub\]"):
        Splitter.from_pretrained("some/model")
