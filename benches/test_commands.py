"""Whole commands on large files, on every core. `--corpus-mb` sets the size."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard
from peers import trie_pattern
from test_interfaces import contenders
from workloads import chat

TOKSPLIT = [sys.executable, "-m", "toksplit"]
PEERS = [sys.executable, str(Path(__file__).with_name("command_peers.py"))]


class Corpus:
    def __init__(self, folder, megabytes):
        self.folder, (self.tokens, rows) = folder, chat()
        (folder / "map.json").write_text(json.dumps(self.tokens))
        (folder / "tokens.txt").write_text("\n".join(self.tokens))
        (folder / "pattern.txt").write_text(trie_pattern(self.tokens))
        self.pieces = {
            "txt": "".join(rows).encode(),
            "jsonl": "".join(json.dumps({"id": id, "text": row}) + "\n" for id, row in enumerate(rows)).encode(),
        }
        self.repeats = 1 + megabytes * 10**6 // len(self.pieces["txt"])
        self.records, self.count = len(rows) * self.repeats, 2 * len(rows) * self.repeats

    def file(self, ending):
        """Writes the file if need be. Each piece is packed alone, so the repeats do not make unpacking easier."""
        kind, _, packing = ending.partition(".")
        path = self.folder / f"corpus.{ending}"
        if not path.exists():
            piece = {"": bytes, "gz": gzip.compress, "zst": zstandard.compress}[packing](self.pieces[kind])
            with path.open("wb") as file:
                file.writelines([piece] * self.repeats)
        return path.name

    def race(self, race, command, ending, target, stdout=subprocess.PIPE):
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        environment = {name: value for name, value in os.environ.items() if name != "POLARS_MAX_THREADS"}

        def run(line):
            return subprocess.run(line, cwd=self.folder, env=environment, stdout=stdout, check=True).stdout

        size = len(self.pieces[ending.partition(".")[0]]) * self.repeats
        return race(run, lambda: [*command, self.file(ending)], target=target, size=size, rounds=2)

    def race_scan(self, race, ending, target):
        return json.loads(self.race(race, [*TOKSPLIT, "scan", "map.json", "--json"], ending, target))["total"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("corpus")
    yield Corpus(folder, request.config.getoption("corpus_mb"))
    shutil.rmtree(folder)


@contenders("ripgrep")
def test_scan_text(race, corpus, contender):
    if contender == "toksplit":
        assert corpus.race_scan(race, "txt", 5) == corpus.count
    else:
        assert int(corpus.race(race, ["rg", "--count-matches", "-F", "-f", "tokens.txt"], "txt", 5)) == corpus.count


@contenders("polars")
def test_scan_json_lines(race, corpus, contender):
    if contender == "toksplit":
        assert corpus.race_scan(race, "jsonl", 2) == corpus.count
    else:
        assert int(corpus.race(race, [*PEERS, "scan"], "jsonl", 2)) == corpus.count


@contenders("unpacking alone")
@pytest.mark.parametrize("ending", ["jsonl.gz", "jsonl.zst"])
def test_scan_archive(race, corpus, contender, ending):
    if contender == "toksplit":
        assert corpus.race_scan(race, ending, 0.8) == corpus.count
    else:
        corpus.race(race, ["gzip" if ending.endswith("gz") else "zstd", "-dc"], ending, 0.8, subprocess.DEVNULL)


@contenders("orjson and re")
@pytest.mark.parametrize("task", ["split", "scrub"])
def test_rewrite_json_lines(race, corpus, contender, task):
    """The output is thrown away, so that the disk is not what is measured."""
    ours, theirs = [*TOKSPLIT, task, "map.json"], [*PEERS, task]
    corpus.race(race, ours if contender == "toksplit" else theirs, "jsonl", 5, subprocess.DEVNULL)
    (corpus.folder / "small.jsonl").write_bytes(corpus.pieces["jsonl"])
    outputs = (subprocess.check_output([*command, "small.jsonl"], cwd=corpus.folder) for command in (ours, theirs))
    first, second = (list(map(json.loads, output.splitlines())) for output in outputs)
    assert first == second


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize(
    ("task", "kind"), [(task, kind) for task in ("scan", "split", "scrub") for kind in ("txt", "jsonl")]
)
def test_command_memory(note, peak_memory, corpus, task, kind, times):
    path = corpus.folder / corpus.file(kind)
    with subprocess.Popen(["cat", *[path] * times], stdout=subprocess.PIPE) as source:
        command = [*TOKSPLIT, task, corpus.folder / "map.json", "--format", "text" if kind == "txt" else kind]
        assert note(peak_memory(*command, stdin=source.stdout), "MiB") < 256
