"""Whole commands on large files, on every core. `--corpus-mb` sets the size."""

import gzip
import io
import json
import os
import shutil
import subprocess
import sys
from compression import zstd
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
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
        self.table = pa.table({"id": range(len(rows)), "text": rows})
        pa.csv.write_csv(self.table, sink := io.BytesIO(), pa.csv.WriteOptions(include_header=False))
        self.pieces |= {"csv": sink.getvalue(), "parquet": self.pieces["txt"]}
        self.repeats = 1 + megabytes * 10**6 // len(self.pieces["txt"])
        self.records, self.count = len(rows) * self.repeats, 2 * len(rows) * self.repeats

    def file(self, ending):
        """Writes the file if need be. Each piece is packed alone, so the repeats do not make unpacking easier."""
        kind, _, packing = ending.partition(".")
        path = self.folder / f"corpus.{ending}"
        if kind == "parquet" and not path.exists():
            with pq.ParquetWriter(path, self.table.schema) as writer:
                # Equal rows would shrink to a dictionary, and leave little to write.
                for repeat in range(self.repeats):
                    texts = pc.binary_join_element_wise(self.table["text"], str(repeat), "")
                    writer.write_table(self.table.set_column(1, "text", texts))
        elif not path.exists():
            piece = {"": bytes, "gz": gzip.compress, "zst": zstd.compress}[packing](self.pieces[kind])
            with path.open("wb") as file:
                file.write(b"id,text\n" * (kind == "csv"))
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
@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_scan_records(race, corpus, contender, ending):
    if contender == "toksplit":
        assert corpus.race_scan(race, ending, 3) == corpus.count
    else:
        assert int(corpus.race(race, [*PEERS, "scan"], ending, 3)) == corpus.count


@contenders("scan alone")
@pytest.mark.parametrize("task", ["scan --hits -", "scrub --escape", "scrub --drop"])
@pytest.mark.parametrize("ending", ["txt", "jsonl", "csv", "parquet"])
def test_options(race, corpus, contender, task, ending):
    """No other tool has these, so each is set beside a plain scan. The output is thrown away."""
    command, *options = task.split() if contender == "toksplit" else ["scan"]
    corpus.race(race, [*TOKSPLIT, command, "map.json", *options], ending, 0.5, subprocess.DEVNULL)


@contenders("polars")
def test_scrub_parquet(race, corpus, contender):
    """Every row changes, so no chunk of the texts can be copied."""
    ours = [*TOKSPLIT, "scrub", "map.json", "-o", "clean.parquet"]
    corpus.race(race, ours if contender == "toksplit" else [*PEERS, "scrub-parquet"], "parquet", 2)
    report = subprocess.check_output([*TOKSPLIT, "scan", "map.json", "clean.parquet", "--json"], cwd=corpus.folder)
    assert (json.loads(report)["records"], json.loads(report)["total"]) == (corpus.records, 0)


@contenders("ripgrep")
def test_scan_small_files(race, corpus, contender):
    if not shutil.which("rg"):
        pytest.skip("rg is not installed")
    for index, row in enumerate(corpus.table["text"].to_pylist() * 5):
        (folder := corpus.folder / "small" / str(index % 50)).mkdir(parents=True, exist_ok=True)
        (folder / f"{index}.txt").write_text(row, "utf-8")
    ours, theirs = [*TOKSPLIT, "scan", "map.json", "--json"], ["rg", "--count-matches", "-FI", "-f", "tokens.txt"]
    line = [*(ours if contender == "toksplit" else theirs), "small"]
    out = race(partial(subprocess.check_output, cwd=corpus.folder), lambda: line, target=1, rounds=3)
    assert (json.loads(out)["total"] if contender == "toksplit" else sum(map(int, out.split()))) == 10 * len(
        corpus.table
    )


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


@pytest.mark.parametrize("task", ["scan --hits -", "scrub", "scrub --drop", "split"])
@pytest.mark.parametrize("kind", ["csv", "parquet", "dictionary"])
def test_table_memory(note, peak_memory, corpus, task, kind):
    """The dictionary is 25 KB that stand for 6 GB of text, and for 60 million hits."""
    path = corpus.folder / ("dictionary.parquet" if kind == "dictionary" else corpus.file(kind))
    if kind == "dictionary":
        texts = pa.DictionaryArray.from_arrays([0] * 60_000, [f"{'words ' * 15}<|im_end|>" * 1000])
        pq.write_table(pa.table({"text": texts}), path, store_schema=False)
    command, *options = task.split()
    assert note(peak_memory(*TOKSPLIT, command, corpus.folder / "map.json", path, *options), "MiB") < 256
