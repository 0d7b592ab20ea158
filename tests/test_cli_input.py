"""What the command line reads, and what it makes of it."""

import gzip
import json
import random
from compression import zstd

import pytest
from command import TOKENS
from support import python, segments
from toksplit import Splitter

SPLITTER = Splitter(TOKENS)
RECORDS = [{"id": 1, "text": "hi<｜User｜> <mask> é"}, {"text": None}, {"id": 3}, {"text": "\ud83d<|end|>\n"}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
COUNTS = {"<｜User｜>": 1, "<mask>": 1, "<|end|>": 1}

FORMS = {
    "plain.jsonl": LINES,
    "UPPER.JSONL": LINES,
    "lines.json": LINES,
    "crlf.ndjson": LINES.replace("\n", "\r\n"),
    "blank.jsonl": "\n" + LINES.replace("\n", "\n \n").rstrip(),
    "mark.jsonl": LINES.encode("utf-8-sig"),
    "joined.jsonl": "".join("\ufeff" + line for line in LINES.splitlines(True)),
    "wide.jsonl": LINES.encode("utf-16"),
    "array.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "objects.json": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "members.json.GZ": gzip.compress(LINES[:9].encode()) + gzip.compress(LINES[9:].encode()),
    "frames.jsonl.zstd": zstd.compress(LINES[:9].encode()) + zstd.compress(LINES[9:].encode()),
    "unpacked.jsonl.gz": LINES,
}


@pytest.mark.parametrize("name", FORMS)
def test_records_as_they_are_saved(name, cli):
    cli.write(name, FORMS[name])
    report = cli.report(name)
    assert (report["counts"], report["records"], report["records_affected"]) == (COUNTS, 4, 2)

    def with_segments(record):
        return (
            record | {"segments": record["text"] and segments(SPLITTER, record["text"])} if "text" in record else record
        )

    assert cli.records("split", name) == list(map(with_segments, RECORDS))
    cli.write("clean.json", cli.output("scrub", name, "--all"))
    assert [record.get("text") for record in cli.records("split", "clean.json")] == [
        "hi  é",
        None,
        None,
        "\ud83d\n",
    ]


def test_other_fields_come_out_byte_for_byte(cli):
    line = '{"n":1.50e0 , "big": 1234567890123456789012, "x":NaN, "t\\u0065xt" : %s,"s":"\\u00e9\\/<|end|>"}\r\n'
    cli.write("a.jsonl", line % '"a<|e<|end|>nd|>"' + line % '"\\u0061"')
    assert cli.output("scrub", "a.jsonl", "--field", "text").decode() == line % '"a"' + line % '"\\u0061"'
    split = cli.output("split", "a.jsonl").decode().split("\n")[1]
    assert split == line.rstrip() % '"\\u0061","segments":[{"text":"a","is_token":false,"id":null,"start":0,"end":1}]'


def test_nested_and_several_fields(cli):
    record = {"messages": [{"content": "<|end|>"}, {"content": None}, {}], "tags": ["a", "<mask>"], "text": "<mask>"}
    cli.write("a.jsonl", json.dumps(record))
    fields = ["--field", "messages[].content", "--field", "tags[]"]
    assert cli.report(*fields, "a.jsonl")["counts"] == {"<|end|>": 1, "<mask>": 1}
    [split] = cli.records("split", "a.jsonl", *fields)
    assert [message.get("segments") for message in split["messages"]] == [segments(SPLITTER, "<|end|>"), None, None]
    assert split["segments"] == [segments(SPLITTER, tag) for tag in record["tags"]]
    mistyped = cli.fails("scrub", "a.jsonl", "--all", "--field", "text", "--field", "tag", "-o", "out/a.jsonl")
    assert ("no record has the field tag" in mistyped, "tags[]" in mistyped, cli.files("out")) == (True, True, [])
    assert cli.report("a.jsonl", "--field", "text", "--field", "text[].text")["counts"] == {"<mask>": 1}


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_large_files_keep_their_order(jobs, cli):
    rng = random.Random(0)
    pieces = [*(token["content"] for token in TOKENS), "<|e", "nd|>", " ", "word", "界", "\n", '"]}\\']
    texts = ["".join(rng.choices(pieces, k=rng.randrange(80))) for _ in range(8000)]
    records, whole = [{"text": text} for text in texts], "".join(texts)
    cli.write("a.txt", whole)
    cli.write("a.jsonl", "\n".join(map(json.dumps, records)))
    cli.write("a.json", json.dumps(records))

    assert cli.records("split", "a.txt", "--jobs", jobs) == segments(SPLITTER, whole)
    assert cli.output("scrub", "a.txt", "--all", "--jobs", jobs).decode() == SPLITTER.scrub(whole, force=True)
    report = cli.report("a.txt", "--jobs", jobs)
    assert report["counts"] == SPLITTER.count(whole)
    assert report["records_affected"] == sum(map(SPLITTER.contains, whole.split("\n")))
    clean = [{"text": SPLITTER.scrub(text, force=True)} for text in texts]
    assert cli.records("scrub", "a.jsonl", "--all", "--jobs", jobs) == clean
    assert json.loads(cli.output("scrub", "a.json", "--all", "--jobs", jobs)) == clean


def test_a_long_plain_stretch_takes_several_lines(cli):
    rows = cli.records("split", input=("界" * 800_000 + "<|end|>").encode())
    assert "".join(row["text"] for row in rows) == "界" * 800_000 + "<|end|>"
    assert [row["start"] for row in rows] == [0, *(row["end"] for row in rows[:-1])]
    assert (len(rows) > 2, rows[-1]["end"]) == (True, 800_007)


def test_a_normalizer(cli):
    cli.write("map.json", json.dumps({"added_tokens": [{"content": "[E 1]"}], "normalizer": {"type": "Lowercase"}}))
    cli.write("a.txt", "a [e 1] [E 1]\n" * 50_000)
    assert cli.report("a.txt")["counts"] == {"[E 1]": 100_000}
    assert cli.output("scrub", "a.txt", "--all") == b"a  \n" * 50_000


def test_unnamed_input_is_text_unless_it_starts_with_a_record(cli):
    for content in (LINES, json.dumps(RECORDS, indent=1), json.dumps({"text": "界" * 100_000})):
        assert "--format" in cli.fails("scan", input=content.encode())
    assert cli.report("--format", "jsonl", input=gzip.compress(LINES.encode()))["counts"] == COUNTS
    assert cli.report("--format", "text", "-", input=LINES.encode())["counts"] == {"<mask>": 1, "<|end|>": 1}
    assert cli.report(input=b"{braces} and then some <|end|>")["counts"] == {"<|end|>": 1}
    assert cli.report()["counts"] == {}
    assert cli.report(input=b"hello<mask>\n")["examples"][0]["before"] == "hello"
    cli.write("a.txt", LINES)
    assert "--format" in cli.fails("scan", "a.txt", "--field", "text")


GOOD = '{"text": "a"}\n'
BAD_INPUTS = [
    ("a.jsonl", GOOD * 70_000 + '{"text": "a\n' + GOOD * 70_000 + "{", "a.jsonl:70001: broken JSON"),
    ("a.jsonl", GOOD + '{"text": "a"}{"text": "b"}\n', "a.jsonl:2: broken JSON"),
    ("a.jsonl", GOOD + '{"text": "a", "other": [1,]}\n', "a.jsonl:2: broken JSON"),
    ("a.jsonl", GOOD + '"text"\n', "a.jsonl:2: the record should be an object"),
    ("a.jsonl", '{"a":' * 100_000, "a.jsonl:1: broken JSON: it nests"),
    ("a.jsonl", GOOD + '{"text": ["<|end|>"]}\n', "a.jsonl:2: the field text should be text, but here it is a list"),
    ("a.jsonl", '{"body": "a", "meta": {"tags": ["b"]}}', "Fields seen: body, meta.tags[]"),
    ("a.json", f"[{GOOD},{GOOD}", "a.json:3: broken JSON: it ends too early"),
    ("a.json", f"[{GOOD}{GOOD}]", "a.json:2: broken JSON"),
    ("a.txt", b"a\nb\ncaf\xe9\n", "a.txt:3: this is not valid UTF-8"),
    ("a.txt", b"a\n\xe7\x95", "a.txt:2: this is not valid UTF-8"),
    ("a.txt", "a<|end|>".encode("utf-16-le"), "a.txt:1: NUL bytes are no text"),
    ("a.jsonl.gz", gzip.compress(GOOD.encode() * 3)[:-4], "a.jsonl.gz:4: the file is cut off"),
    ("a.txt.zst", zstd.compress(b"abc" * 9)[:-2], "a.txt.zst:1: the file is cut off"),
    ("a.txt.gz", b"", "a.txt.gz:1: the archive is cut off"),
    ("a.txt.zip", b"PK", "only gzip, zstd, xz and bzip2"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_INPUTS, ids=[row[2] for row in BAD_INPUTS])
def test_bad_input_stops_and_leaves_no_output(name, content, message, cli):
    cli.write(name, content)
    field = ["--field", "text"] * (".json" in name)
    assert message in cli.fails("scan", name, *field)
    assert message in cli.fails("split", name, "-o", "out/segments")
    assert message in cli.fails("scrub", name, *field, "-o", "out/clean")
    assert cli.files("out") == []


@pytest.mark.parametrize("line", ['{"segments": 1, "text": "a"}', '{"text": "a", "segments": 1}'])
def test_a_taken_name(line, cli):
    assert '<stdin>:1: the name "segments" is taken' in cli.fails("split", "--format", "jsonl", input=line.encode())


def test_bad_arguments(cli):
    assert "absent.txt: No such file" in cli.fails("scan", "absent.txt")
    assert "'<x>' is not in the map" in cli.fails("scan", "--only", "<x>")
    assert "not a field path" in cli.fails("scan", "--field", "a..b")
    assert "--resume needs -o" in cli.fails("split", "--resume")
    assert "name is an empty string" in cli.fails("scan", "")
    assert "--jobs: must be a number from 1" in cli.fails("split", "--jobs", "0")
    assert "--json needs -o" in cli.fails("scrub", "--json")
    assert "do not go together" in cli.fails("scrub", "--drop", "--escape")
    cli.write("map.json", "{")
    assert "map.json: line 1" in cli.fails("tokens")


def test_selection(cli):
    text = "<|end|><mask><｜User｜>".encode()
    assert cli.output("scrub", input=text) == b""
    assert cli.output("scrub", "--special", "--replacement", "_", input=text).decode() == "__<｜User｜>"
    assert cli.output("scrub", "--only", "<｜User｜>", "--only", "<mask>", input=text) == b"<|end|>"
    for data, found in [(text, 1), (b"<|end|>", 0)]:
        status, out, err = cli.run("scan", "--check", "--json", "--only", "<mask>", input=data)
        assert (status, json.loads(out)["total"], err) == (found, found, "")
    cli.write("map.json", json.dumps([{"content": "word", "special": False}]))
    assert '"word".\nScrub fewer with --markers, --special or --only TOKEN' in cli.fails("scrub", input=text)


def test_deepseek_markers_are_found_though_not_special(shared, cli):
    cli.write("map.json", (shared / "maps/samples/deepseek-r1.txt").read_bytes())
    cli.write("a.txt", "hi<｜User｜><think>")
    cli.write("a.jsonl", json.dumps({"text": "hi<｜User｜><think>"}))
    assert cli.report("a.txt", "a.jsonl")["counts"] == {"<｜User｜>": 2, "<think>": 2}


def test_markers_are_the_default_of_scan(cli):
    cli.write("map.json", json.dumps(["<s>", "<t>", *({"content": word, "special": False} for word in ("\n", "word"))]))
    cli.write("other.json", json.dumps(["[o]"]))
    text = b"word<s><t>[o]###\n"

    def found(*options):
        return set(cli.report(*options, input=text)["counts"])

    assert found() == found("--markers") == {"<s>", "<t>"}
    assert found("--all", "--except", "<s>", "--except", "\n") == {"<t>", "word"}
    assert found("--map", "other.json", "--token", "###", "--token", "word") == {"<s>", "<t>", "[o]", "###", "word"}
    assert found("--only", "<s>", "--token", "###") == {"<s>", "###"}
    assert cli.output("scan", input=b"word").decode().splitlines() == [
        "No tokens in 1 record in 1 file.",
        "Not looked for: 2 tokens of ordinary text. --all counts those too.",
    ]
    assert cli.output("scrub", "--markers", "--token", "word", input=text) == b"[o]###\n"
    assert cli.output("scrub", "--escape", input=text) == b"word< s>< t>[o]###\n"
    assert "no markers" in cli.fails("scrub", "--drop", input=text)


@pytest.mark.posix("slashes in reported paths")
def test_the_report_says_what_was_not_read(cli):
    cli.write("in/a.jsonl", '{"text": "a"}\n{"body": "<mask>"}\n{"text": \n')
    cli.write("in/.hidden/b.jsonl", '{"text": "<mask>"}')
    options = ["in", "--field", "text", "--skip-broken"]
    gaps = [
        "Not read: 1 record with no text in the fields.",
        "Not read: 1 broken line.",
        "  in/a.jsonl:3: broken JSON: it ends too early",
    ]
    assert cli.output("scan", *options).decode().splitlines() == [
        "No tokens in 2 records in 1 file.",
        "Not read: 1 file (no data, hidden, not included, or done already).",
        *gaps,
    ]
    [report] = cli.records("scrub", *options, "-o", "out", "--json", note="\n".join([*gaps, ""]))
    sums = {"files": 1, "records": 2, "records_affected": 0, "total": 0, "counts": {}, "fields": {}, "examples": []}
    assert report == sums | {"records_without_field": 1, "records_broken": 1, "files_skipped": 1}


def test_a_drop_that_leaves_nothing_says_so(cli):
    cli.write("a.json", '{"data": ["a", "<mask>"]}')
    assert cli.output("scrub", "a.json", "--drop", note="Every record held a token, so none is left.\n") == b""


def test_a_missing_zstd_dictionary_is_named(cli):
    lines = [b'{"text": "line %d"}' % number for number in range(500)]
    cli.write("a.zst", zstd.compress(lines[0], zstd_dict=zstd.train_dict(lines, 512)))
    assert "needs a zstd dictionary" in cli.fails("scan", "a.zst")


def test_a_plain_run_leaves_slow_modules_alone(cli):
    cli.write("a.txt", "a<|end|>")
    code = "import sys, toksplit.cli; toksplit.cli.main(['scan', 'map.json', 'a.txt']); print(*sys.modules)"
    shown = python(code, cwd=cli.folder).split()
    assert "<|end|>" in shown
    assert {"_colorize", "dataclasses", "inspect", "tqdm"}.intersection(shown) == set()


def test_a_mistyped_choice_gets_a_suggestion(cli):
    assert "maybe you meant 'jsonl'?" in cli.fails("scan", "--format", "jsonll")
