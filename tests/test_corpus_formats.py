"""One table of datasets through every format and every operation, judged by independent readers."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
from collections import Counter
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import segments
from toksplit import Splitter, Token, corpus
from toksplit.corpus import _run

SPLITTER = Splitter([Token("<|end|>", id=1), Token("<m>", lstrip=True), Token("<｜User｜>", special=False), '["q"]'])


def write_lines(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records).encode()


def read_lines(data):
    return list(map(json.loads, data.splitlines()))


def write_csv(records, **options):
    text = io.StringIO(newline="")
    writer = csv.DictWriter(text, list(records[0]), **options)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode()


def read_csv(data, **options):
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), **options))


def write_parquet(records, **options):
    pq.write_table(pa.Table.from_pylist(records), sink := io.BytesIO(), **{"row_group_size": 3} | options)
    return sink.getvalue()


def read_parquet(data):
    return pq.read_table(io.BytesIO(data)).to_pylist()


def write_arrow(records, new, **options):
    table, sink = pa.Table.from_pylist(records), io.BytesIO()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=3)
    return sink.getvalue()


def packed(module, write, read):
    return lambda records: module.compress(write(records)), lambda data: read(module.decompress(data))


# By file name: how to write records, and how to read them.
FORMATS = {
    "escaped.jsonl": (write_lines, read_lines),
    "raw.jsonl": (partial(write_lines, ensure_ascii=False), read_lines),
    "a.jsonl.gz": packed(gzip, write_lines, read_lines),
    "a.jsonl.xz": packed(lzma, write_lines, read_lines),
    "a.jsonl.bz2": packed(bz2, write_lines, read_lines),
    "array.json": (lambda records: json.dumps(records, indent=1).encode(), json.loads),
    "a.csv": (write_csv, read_csv),
    "quoted.csv": (partial(write_csv, quoting=csv.QUOTE_ALL, delimiter=";"), partial(read_csv, delimiter=";")),
    "a.tsv.gz": packed(gzip, partial(write_csv, delimiter="\t"), partial(read_csv, delimiter="\t")),
    "dictionary.parquet": (write_parquet, read_parquet),
    "plain.parquet": (partial(write_parquet, use_dictionary=False, data_page_version="2.0"), read_parquet),
    "pages.parquet": (
        partial(write_parquet, row_group_size=99, data_page_size=1, write_batch_size=2, write_page_index=True),
        read_parquet,
    ),
    "file.feather": (
        partial(write_arrow, new=pa.ipc.new_file, compression="lz4"),
        lambda data: pa.ipc.open_file(data).read_all().to_pylist(),
    ),
    "stream.arrow": (
        partial(write_arrow, new=pa.ipc.new_stream),
        lambda data: pa.ipc.open_stream(data).read_all().to_pylist(),
    ),
}

FLAT = [
    {"text": "plain", "note": "a"},
    {"text": 'é <m>, "hi"\n<|end|>', "note": "<｜User｜>"},
    {"text": "<|e<m>nd|>", "note": "b;c"},
    {"text": "also plain", "note": 'x["q"]'},
    {"text": "last", "note": "d"},
]
CHATS = [
    {"id": 1, "turns": [{"role": "<m>", "text": "a<|end|>"}, {"role": "<|end|>", "text": None}], "tags": [["x"], []]},
    {"id": 2, "turns": [], "tags": None},
    {"id": 3, "turns": None, "tags": [None, ["", None, "<｜User｜>"]]},
    {"id": 4, "turns": [None, {"role": "user", "text": "<m>"}], "tags": []},
    {"id": 5, "turns": [{"role": "user", "text": ""}], "tags": [["clean"]]},
]
# For each: the records, and the fields to read. None reads them all.
DATASETS = {
    "flat": (FLAT, None),
    "flat, one field": (FLAT, ["text"]),
    "flat, side by side": (FLAT, ["text", "note"]),
    "chats": (CHATS, None),
    "chats, nested fields": (CHATS, ["turns[].text", "tags[][]"]),
    "chats, two forms": (CHATS, ["turns[].text", "turns[].text[].value"]),
    "clean": ([{"text": "a"}, {"text": "b"}], None),
}


def is_flat(name):
    return ".csv" in name or ".tsv" in name


CASES = [(name, dataset) for name in FORMATS for dataset in DATASETS if not (is_flat(name) and "chats" in dataset)]


def texts_of(value, fields, exact="", general=""):
    """Each selected text with both forms of its path, in the order of the record."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from texts_of(member, fields, f"{exact}.{key}".lstrip("."), f"{general}.{key}".lstrip("."))
    elif isinstance(value, list):
        for index, element in enumerate(value):
            yield from texts_of(element, fields, f"{exact}[{index}]", f"{general}[]")
    elif isinstance(value, str) and (not fields or general in fields):
        yield value, exact, general


def edited(value, edit, fields, path=""):
    if isinstance(value, dict):
        return {key: edited(member, edit, fields, f"{path}.{key}".lstrip(".")) for key, member in value.items()}
    if isinstance(value, list):
        return [edited(element, edit, fields, f"{path}[]") for element in value]
    return edit(value) if isinstance(value, str) and (not fields or path in fields) else value


def with_segments(value, fields, path=""):
    if isinstance(value, list):
        return [with_segments(element, fields, f"{path}[]") for element in value]
    if not isinstance(value, dict):
        return value
    paths = {key: f"{path}.{key}".lstrip(".") for key in value}
    split = [key for key in value if paths[key] in (field.rstrip("[]") for field in fields)]
    result = {key: with_segments(member, fields, paths[key]) for key, member in value.items()}
    names = {key: f"{key}_segments" if len(split) > 1 else "segments" for key in split}
    return result | {names[key]: edited(value[key], partial(segments, SPLITTER), None) for key in split}


def occurrences(text):
    found = []
    SPLITTER.replace(text, lambda token: found.append(str(token)) or "")
    return found


def expected_hits(records, fields):
    return [
        (number, exact, general, token)
        for number, record in enumerate(records, 1)
        for text, exact, general in texts_of(record, fields)
        for token in occurrences(text)
    ]


def assert_report(report, records, fields):
    hits = expected_hits(records, fields)
    without_field = sum(bool(fields) and not any(texts_of(record, fields)) for record in records)
    assert (report.files, report.records, report.records_without_field) == (1, len(records), without_field)
    assert (report.total, report.records_affected) == (len(hits), len({hit[0] for hit in hits}))
    assert (report.counts, report.fields) == (Counter(hit[3] for hit in hits), Counter(hit[2] for hit in hits))


def assert_every_operation(folder, name, records, fields, **options):
    (write, read), source, target = FORMATS[name], folder / name, folder / "out" / name
    source.write_bytes(write(records))
    assert_report(corpus.scan(SPLITTER, source, fields=fields, hits=folder / "hits.jsonl", **options), records, fields)
    hits = read_lines((folder / "hits.jsonl").read_bytes())
    expected = [(str(source), number, exact, token) for number, exact, _, token in expected_hits(records, fields)]
    assert [(hit["file"], hit["record"], hit["field"], hit["token"]) for hit in hits] == expected

    dirty = {hit["record"] for hit in hits}
    for edit, result in [
        ({}, [edited(record, SPLITTER.scrub, fields) for record in records]),
        ({"replacement": '", ;'}, [edited(r, partial(SPLITTER.scrub, replacement='", ;'), fields) for r in records]),
        ({"escape": True}, [edited(record, SPLITTER.escape, fields) for record in records]),
        ({"drop": True}, [record for number, record in enumerate(records, 1) if number not in dirty]),
    ]:
        assert_report(corpus.scrub(SPLITTER, source, target, fields=fields, **edit, **options), records, fields)
        assert read(target.read_bytes()) == result, edit
        assert not any(token in text for r in result for text, *_ in texts_of(r, fields) for token in SPLITTER.tokens)

    if fields:
        result = [with_segments(record, fields) for record in records]
        corpus.split(SPLITTER, source, folder / "segments.jsonl", fields=fields, **options)
        assert read_lines((folder / "segments.jsonl").read_bytes()) == result
        if name.endswith((".parquet", ".feather", ".arrow")):
            corpus.split(SPLITTER, source, target, fields=fields, **options)
            assert read(target.read_bytes()) == result


@pytest.mark.parametrize(("name", "dataset"), CASES)
def test_every_format_gives_the_same(name, dataset, tmp_path):
    assert_every_operation(tmp_path, name, *DATASETS[dataset])


@pytest.mark.parametrize("name", FORMATS)
def test_random_records_in_tiny_blocks(name, tmp_path, monkeypatch):
    rng, settings = random.Random(name), _run.Settings
    pieces = [*SPLITTER.tokens, "<|e", "nd|>", *' "\\,;\t\n[]{}界😀', "\r\n", *["word"] * 20]

    def text():
        return "".join(rng.choices(pieces, k=rng.randint(1, 4)))

    def turns():
        return [
            rng.choice([None, *[{"role": text(), "text": rng.choice([None, text(), text()])}] * 4]) for _ in range(3)
        ]

    for _ in range(12):
        monkeypatch.setattr(_run, "Settings", partial(settings, block_bytes=rng.randint(1, 200)))
        records = [{"text": text(), "note": text()} for _ in range(rng.randint(1, 40))]
        fields = rng.choice([None, ["text"]])
        if not is_flat(name) and rng.random() < 0.6:
            records = [record | {"turns": turns()[: rng.randrange(4)]} for record in records]
            records.append({"text": "a", "note": "b", "turns": [{"role": "c", "text": "d"}]})
            fields = fields and ["note", "turns[].text"]
        assert_every_operation(tmp_path, name, records, fields, jobs=3)


@pytest.mark.parametrize("name", FORMATS)
def test_a_name_that_holds_a_token_is_not_clean(name, tmp_path):
    (tmp_path / name).write_bytes(FORMATS[name][0]([{"a<m>": "b", "a": "c"}]))
    assert corpus.scan(SPLITTER, tmp_path / name).counts == {"<m>": 1}
    with pytest.raises(corpus.CorpusError, match=r"two names would both become \"a\"|Rename it"):
        corpus.scrub(SPLITTER, tmp_path / name, tmp_path / "out" / name)


@pytest.mark.parametrize("name", FORMATS)
def test_fields_that_hold_no_text(name, tmp_path):
    (tmp_path / name).write_bytes(FORMATS[name][0]([{"text": None, "content": "<|end|>"}]))
    assert corpus.scan(SPLITTER, tmp_path / name).total == 1
    if name != "quoted.csv":  # which cannot spell null
        with pytest.raises(corpus.CorpusError, match=r"no record has text in text\. Fields seen: text, content"):
            corpus.scan(SPLITTER, tmp_path / name, fields="text")
    with pytest.raises(corpus.CorpusError, match="no record has the field contnet"):
        corpus.scrub(SPLITTER, tmp_path / name, tmp_path / "out" / name, fields=["content", "contnet"])
    assert not (tmp_path / "out" / name).exists()


@pytest.mark.parametrize(
    "name", [name for name in FORMATS if name.endswith(("gz", "xz", "bz2", "parquet", "feather", "arrow"))]
)
def test_a_cut_off_file_is_never_a_short_result(name, tmp_path):
    data = FORMATS[name][0](FLAT)
    for size in (0, 5, len(data) // 2 + 1, len(data) - 13):
        (tmp_path / name).write_bytes(data[:size])
        with pytest.raises(corpus.CorpusError, match=name) as caught:
            corpus.scan(SPLITTER, tmp_path / name)
        assert "has a bug" not in str(caught.value)


@pytest.mark.parametrize("name", ["dictionary.parquet", "pages.parquet", "file.feather", "stream.arrow"])
def test_damaged_bytes_give_a_fault_or_a_result(name, tmp_path):
    rng, data, faults = random.Random(0), FORMATS[name][0](CHATS), 0
    for _ in range(300):
        damaged = bytearray(data)
        damaged[rng.randrange(len(data))] = rng.randrange(256)
        (tmp_path / name).write_bytes(damaged)
        try:
            corpus.scrub(SPLITTER, tmp_path / name, tmp_path / "out" / name, drop=rng.random() < 0.5)
        except corpus.CorpusError, MemoryError:
            faults += 1
    assert 0 < faults < 300


def test_the_public_datasets(shared, cli):
    cli.write("map.json", (shared / "maps/qwen3/tokenizer_config.json").read_bytes())
    report = cli.report(str(shared / "datasets"))
    assert (report["files"], report["total"] > 0) == (6, True)
    cli.output("scrub", str(shared / "datasets"), "-o", "clean")
    assert (
        cli.output("scan", "clean", "--check").decode() == f"No tokens in {report['records']:,} records in 6 files.\n"
    )
