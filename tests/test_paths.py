"""Names of files as people type them."""

import subprocess
import sys

import pytest
from toksplit import Splitter, corpus


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    (home / "map.json").write_text('["<a>"]')
    (home / "in.txt").write_text("x<a>")
    splitter = Splitter.from_file("~/map.json")
    corpus.scrub(splitter, "~/in.txt", "~/out.txt")
    assert corpus.scan(splitter, "~/in.txt", hits="~/hits.jsonl").total == 1
    assert (home / "out.txt").read_text() == "x"
    assert (home / "hits.jsonl").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_a_missing_subfolder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"No such subfolder.*nope"):
        Splitter.from_pretrained(tmp_path, subfolder="nope")


def test_a_corpus_in_the_place_of_the_map_gets_a_hint(tmp_path):
    (tmp_path / "chats.jsonl").write_text('{"text": "a"}\n{"text": "b"}\n')
    done = subprocess.run([sys.executable, "-m", "toksplit", "scan", tmp_path / "chats.jsonl"], capture_output=True)
    assert done.returncode == 2
    assert b"read as the token map" in done.stderr
