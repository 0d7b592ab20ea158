"""Runs over folders: datasets, what is left unread, outputs, and resuming."""

import json
import os
import pickle
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import datasets
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import TOKENS
from support import python
from toksplit import Splitter, corpus

SPLITTER = Splitter(TOKENS)
TEXTS = ["a<|end|>", "b", "c"]
BOTH_WAYS = pytest.mark.parametrize(("drop", "clean"), [(False, ["a", "b", "c"]), (True, ["b", "c"])])
CARD = """---
license: mit
dataset_info:
{}
configs:
- config_name: default
  data_files:
  - split: train
    path: data/train-*
---
Turns end with <|end|>.
splits: stay
"""
INFO = """\
  splits:
  - name: train
    num_bytes: 9
    num_examples: 3
  features:
  - name: text
    dtype: string
  - name: label
    dtype:
      class_label:
        names:
          '0': 'yes'
  download_size: 9"""


@pytest.fixture(autouse=True)
def in_folder(cli, monkeypatch):
    monkeypatch.chdir(cli.folder)


@BOTH_WAYS
@pytest.mark.parametrize("info", [INFO, f"- {INFO[2:]}\n  config_name: default"], ids=["one", "list"])
def test_a_hub_dataset_opens_again(drop, clean, info, cli):
    for name, content in {"README.md": CARD.format(info), "LICENSE.txt": "<|end|>", ".gitattributes": ""}.items():
        cli.write(f"hub/{name}", content)
    pq.write_table(pa.table({"text": TEXTS, "label": [0] * 3}), cli.write("hub/data/train-0.parquet", ""))

    def load(folder):
        return datasets.load_dataset(str(cli.folder / folder), split="train", cache_dir=str(cli.folder / "cache"))

    assert load("hub")["text"] == TEXTS
    report = corpus.scrub(SPLITTER, "hub", "clean", drop=drop)
    assert (report.files, report.total, report.files_skipped) == (1, 1, 3)
    assert cli.files("clean") == ["LICENSE.txt", "README.md", "data/train-0.parquet"]
    assert (cli.folder / "clean/README.md").read_text().endswith("with <|end|>.\nsplits: stay\n")
    assert (load("clean")["text"], load("clean").features["label"].names) == (clean, ["yes"])
    assert corpus.scan(SPLITTER, "clean")[:4] == (1, len(clean), 0, 0)
    assert corpus.scan(SPLITTER, "hub/README.md").total == 1
    corpus.split(SPLITTER, "hub", "split")
    assert load("split").column_names == ["text", "segments", "label"]


@BOTH_WAYS
def test_a_saved_dataset_opens_again(drop, clean):
    data = datasets.Dataset.from_dict({"text": TEXTS, "label": [0] * 3})
    data = data.cast_column("label", datasets.ClassLabel(names=["yes"]))
    datasets.DatasetDict(train=data).save_to_disk("saved", num_shards={"train": 3})
    datasets.load_from_disk("saved").filter(bool)  # leaves a cache
    assert corpus.scrub(SPLITTER, "saved", "clean", drop=drop).records == 3
    old, new = (datasets.load_from_disk(folder)["train"] for folder in ("saved", "clean"))
    assert (new["text"], new.features, new._fingerprint != old._fingerprint) == (clean, old.features, True)
    corpus.split(SPLITTER, "saved", "split")
    split = datasets.load_from_disk("split")["train"]
    assert (split[1]["segments"][0]["text"], split.features["label"].names) == ("b", ["yes"])


@BOTH_WAYS
def test_a_partitioned_folder_opens_again(drop, clean, cli):
    table, footers = pa.table({"text": TEXTS, "part": [1, 1, 2]}), []
    pq.write_to_dataset(table, "a.parquet", ["part"], metadata_collector=footers)
    pq.write_metadata(table.drop_columns("part").schema, "a.parquet/_metadata", footers)
    cli.write("a.parquet/_SUCCESS", "")
    corpus.scrub(SPLITTER, "a.parquet", "b.parquet", drop=drop)
    assert [name for name in cli.files("b.parquet") if "part=" not in name] == ["_SUCCESS"]
    assert pl.read_parquet("b.parquet")["text"].to_list() == pq.read_table("b.parquet")["text"].to_pylist() == clean


def test_a_table_of_licences_is_data(cli):
    for name in ("a.jsonl", "LICENSES.jsonl", "LICENSE.txt"):
        cli.write(f"in/{name}", '"<mask>"')
    assert corpus.scan(SPLITTER, "in").total == 2


def test_a_token_in_a_partition_is_not_clean():
    pq.write_to_dataset(pa.table({"text": ["a"], "part": ["50% <｜User｜>"]}), "data", ["part"])
    assert corpus.scan(SPLITTER, "data").fields == {"part": 1}
    with pytest.raises(corpus.CorpusError, match='the folder of the partition "part" holds a token'):
        corpus.scrub(SPLITTER, "data", "out")


def test_what_a_folder_leaves_unread_is_counted(cli):
    for name in ("README.md", "a.txt", "deep/b.txt", "deep/c.md", ".git/x", ".hidden"):
        cli.write(f"in/{name}", "<|end|>")

    def read(inputs="in", **options):
        report = corpus.scan(SPLITTER, inputs, **options)
        return report.files, report.files_skipped

    assert [read(), read(include="*.txt"), read(include=["deep/*", "b.*"]), read("in/**/*.txt")] == [
        (4, 2),
        (2, 4),
        (2, 4),
        (2, 0),
    ]
    assert read("in/**") == (4, 2)
    with pytest.raises(ValueError, match="no file in this folder matches"):
        read(include="*.csv")
    with pytest.raises(FileNotFoundError):
        read("in/*.csv")
    corpus.scrub(SPLITTER, "in/*/b.txt", "out")
    assert cli.files("out") == ["deep/b.txt"]


@pytest.mark.posix("slashes in reported paths")
def test_hits_of_many_files_keep_their_order(cli):
    sizes = [1, 9000, 0, 3, 20_000, *[2] * 300]
    for index, size in enumerate(sizes):
        cli.write(f"in/{index:03}.txt", "<mask>\n" * size)
    pq.write_table(
        pa.table({"a": ["<mask>" * 50] * 3000, "b": ["<|end|>"] * 3000}), "in/z.parquet", row_group_size=2000
    )
    corpus.scan(SPLITTER, "in", hits="hits.jsonl.zst", jobs=4)
    expected = [(f"in/{index:03}.txt", line + 1, None) for index, size in enumerate(sizes) for line in range(size)]
    expected += [("in/z.parquet", row + 1, field) for row in range(3000) for field in "a" * 50 + "b"]
    is_right = (
        pl.read_ndjson("hits.jsonl.zst", infer_schema_length=None).select("file", "record", "field").rows() == expected
    )
    assert is_right


def test_the_calls_are_quiet_and_their_results_travel(cli):
    cli.write("a.jsonl", '{"text": "<mask>"}')
    shown = python("""if True:
        import signal, toksplit.corpus
        handlers = list(map(signal.getsignal, signal.valid_signals()))
        print(toksplit.corpus.scrub(toksplit.Splitter(["<mask>"]), "a.jsonl", "b.jsonl"))
        assert handlers == list(map(signal.getsignal, signal.valid_signals()))
    """)
    assert shown == "Report(files=1, records=1, records_affected=1, total=1, counts={'<mask>': 1})\n"
    report = corpus.scan(SPLITTER, cli.folder / "a.jsonl")
    assert pickle.loads(pickle.dumps(report)) == report
    with pytest.raises(AttributeError):
        report.total = 0
    with pytest.raises(corpus.CorpusError) as caught:
        corpus.scan(SPLITTER, cli.write("b.jsonl", "\n{"))
    assert pickle.loads(pickle.dumps(caught.value)).line == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"jobs": 0}, "jobs must be"),
        ({"format": "xml"}, "formats are text, jsonl"),
        ({"drop": True, "replacement": "x"}, "do not go together"),
        ({"inputs": []}, "no inputs"),
        ({"splitter": SPLITTER.select([])}, "no token is selected"),
        ({"splitter": SPLITTER.extend([{"content": "a", "special": False}])}, "force=True"),
        ({"output": "b.parquet"}, "text input is not written as parquet"),
        ({"output": "b.zip"}, "only gzip"),
    ],
)
def test_bad_options(options, cause, cli):
    cli.write("a.txt", "a")
    with pytest.raises(ValueError, match=cause):
        corpus.scrub(**{"splitter": SPLITTER, "inputs": "a.txt", "output": "b.txt"} | options)
    assert cli.files() == ["a.txt", "map.json"]


@pytest.mark.posix("setitimer and /dev/fd")
def test_ctrl_c_stops_a_call_that_waits_for_input(cli):
    shown = python("""if True:
        import os, signal, toksplit.corpus
        reading, writing = os.pipe()
        os.write(writing, b"some text\\n")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            toksplit.corpus.scrub(toksplit.Splitter(["<s>"]), f"/dev/fd/{reading}", "out/a.txt")
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert (shown, cli.files("out")) == ("stopped\n", [])


@pytest.mark.posix("file modes")
def test_an_output_is_no_wider_than_its_input(cli):
    for name in ("in/a.jsonl", "in/README.md"):
        cli.write(name, "{}").chmod(0o600)
    corpus.scrub(SPLITTER, "in", "out")
    assert [stat.S_IMODE(os.stat(f"out/{name}").st_mode) for name in cli.files("out")] == [0o600] * 2


@pytest.mark.posix("slashes in reported paths")
def test_an_output_folder_within_the_input_overwrites_no_data(cli):
    cli.write("d/a.txt", "a<mask>")
    data = cli.write("d/val/a.txt", "data")
    with pytest.raises(ValueError, match=r"d/val/a\.txt: the output would overwrite this file"):
        corpus.scrub(SPLITTER, "d", "d/val")
    data.rename("d/val/b.txt")
    assert [corpus.scrub(SPLITTER, "d", "d/val").files_skipped for _ in range(2)] == [1, 1]
    assert (data.read_text(), (cli.folder / "d/val/b.txt").read_text()) == ("a", "data")


def redone(*, splitter=SPLITTER, inputs="in", call=corpus.scrub, **options):
    report = call(splitter, inputs, "out", resume=True, **options)
    assert report.files + report.files_skipped == 2
    return report.files


@pytest.mark.parametrize("repeats", [1, 60_000])
@pytest.mark.posix("a file's time of change")
def test_resume_skips_only_what_was_made_in_the_same_way(repeats, cli):
    lines = '{"text": "a<mask>", "b": "c"}\n' * repeats
    for name in ("in/a.jsonl", "in/b.jsonl", "2025/a.jsonl", "2025/b.jsonl", "out/a.jsonl"):
        cli.write(name, lines)
    assert [redone(), redone()] == [2, 0]
    changes = [
        {"splitter": SPLITTER.select(special=True)},
        {"replacement": "x"},
        {"escape": True},
        {"fields": "text"},
        {"call": corpus.split},
        {"inputs": "2025"},
        {},
    ]
    assert [(redone(**change), redone(**change, jobs=1)) for change in changes] == [(2, 0)] * len(changes)

    cli.write("in/a.jsonl", lines * 2)
    assert [redone(), redone()] == [1, 0]
    old = os.stat("in/a.jsonl")
    os.utime(cli.write("in/a.jsonl", lines.replace("c", "d") * 2), ns=(old.st_atime_ns, old.st_mtime_ns))
    assert [redone(), redone()] == [1, 0]
    cli.write("out/b.jsonl", bytes(os.stat("out/b.jsonl").st_size))
    assert [redone(), redone()] == [1, 0]
    assert (cli.folder / "out/b.jsonl").read_text() == lines.replace("<mask>", "")
    assert len(os.listdir("out/.toksplit")) <= 3


def test_resume_does_not_forgive_a_mistyped_field(cli):
    for name in ("in/a.jsonl", "in/b.jsonl"):
        cli.write(name, '{"text": "a", "body": "<mask>"}')
    for _ in range(2):
        with pytest.raises(corpus.CorpusError, match="no record has the field bdy"):
            redone(fields=["text", "bdy"])
    assert [redone(fields=["text", "body"]) for _ in range(2)] == [2, 0]


def test_records_of_version_1_still_open(cli):
    """The entry is for `a.txt`. It cannot prove the output, but shows that a run wrote it."""
    for name in (
        "d/a.txt",
        "d/out/a.txt",
        "d/out/.toksplit/v1-18b7cb099a9e0123456789abcdef01230",
        "d/out/.toksplit/v9-x",
    ):
        cli.write(name, "")
    assert corpus.scrub(SPLITTER, "d", "d/out", resume=True).files == 1
    assert "v9-x" in os.listdir("d/out/.toksplit")


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


@pytest.mark.posix("named pipes and SIGKILL")
def test_a_killed_run_is_resumed(cli):
    for index in range(40):
        cli.write(f"in/{index:02}.txt", f"{index}<mask>")
    os.mkfifo("in/pipe.txt")  # so that the run cannot end
    with cli.start("scrub", "in", "-o", "in/out", "--jobs", "2") as process, open("in/pipe.txt", "wb"):
        wait_until(lambda: len(cli.files("in/out")) == 41 and len(os.listdir("in/out/.toksplit")) > 7, process)
        process.send_signal(signal.SIGKILL)
    os.remove("in/pipe.txt")
    cli.write("in/pipe.txt", "last")
    [report] = cli.records("scrub", "in", "-o", "in/out", "--resume", "--json")
    assert (report["files"] + report["files_skipped"], report["files_skipped"] > 0) == (41, True)
    assert [(cli.folder / "in/out" / name).read_text() for name in cli.files("in/out")] == [
        *map(str, range(40)),
        "last",
    ]


@pytest.mark.parametrize("other", ["1.txt", "2.txt"])
def test_two_runs_into_one_folder_both_finish(other, cli):
    stem = "out/" + "a" * 60
    with cli.start("scrub", "-o", stem + "1.txt") as first:
        first.stdin.write(b"first<mask>")
        first.stdin.flush()
        wait_until(lambda: cli.files("out"), first)
        cli.output("scrub", "-o", stem + other, input=b"second")
        assert (first.communicate()[1], first.returncode) == (b"", 0)
    assert (cli.folder / f"{stem}1.txt").read_text() == "first"
    assert len(cli.files("out")) == len({"1.txt", other})


def test_runs_that_race_for_small_outputs_both_finish(cli):
    for index in range(2000):
        cli.write(f"in/{index}.txt", f"{index}<mask>")
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda _: corpus.scrub(SPLITTER, "in", "out", jobs=2), range(3)))
    assert ([report.files for report in reports], cli.files("out")) == ([2000] * 3, cli.files("in"))
    assert corpus.scrub(SPLITTER, "in", "out", resume=True).files == 0


@pytest.mark.linux("file names of any bytes")
def test_a_file_name_that_is_no_text(cli):
    name = os.fsdecode(b"in/caf\xe9\x1b.txt")
    cli.write(name, "<mask>")
    assert corpus.scan(SPLITTER, "in", hits="hits.jsonl").examples[0]["file"] == name
    assert json.loads((cli.folder / "hits.jsonl").read_text())["file"] == name
    assert [corpus.scrub(SPLITTER, "in", "out", resume=True).files for _ in range(2)] == [1, 0]
