"""What is particular to JSON, to CSV and to text."""

import gzip
import io
import json
import tarfile
from functools import partial

import pytest
from toksplit import Splitter, Token, corpus
from toksplit.corpus import _run

SPLITTER = Splitter(["<s>", "<｜U｜>"])


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.path / name

    def scan(self, name, content, splitter=SPLITTER, **options):
        return corpus.scan(splitter, self.write(name, content), **options)

    def scrub(self, name, content, splitter=SPLITTER, **options):
        corpus.scrub(splitter, self.write(name, content), self.path / "out" / name, **options)
        return (self.path / "out" / name).read_bytes().decode()

    def refuses(self, name, content, cause, line=None, call="scan", **options):
        with pytest.raises(corpus.CorpusError, match=cause) as caught:
            getattr(self, call)(name, content, **options)
        assert (caught.value.file, caught.value.line) == (str(self.path / name), line)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_records_of_several_schemas(folder):
    lines = '{"text":"a"}\n{"conversations":[{"value":"<s>"}]}\n'
    assert folder.scan("a.jsonl", lines).fields == {"conversations[].value": 1}
    named = folder.scan("a.jsonl", lines, fields="text")
    assert (named.total, named.records_without_field) == (0, 1)
    assert "records_without_field=1" in repr(named)

    files = [folder.write("a.jsonl", '{"text":"<s>"}'), folder.write("b.jsonl", '{"body":"<s>"}')]
    assert corpus.scan(SPLITTER, files, fields=["text", "body"]).fields == {"body": 1, "text": 1}
    with pytest.raises(
        corpus.CorpusError, match=r"^no record has the field title\. Fields seen: text, body\. Choose with fields="
    ):
        corpus.scan(SPLITTER, files, fields=["text", "body", "title"])


@pytest.mark.parametrize(
    ("name", "content", "records", "fields"),
    [
        ("a.json", '["a<s>","b"]', 2, {}),
        ("a.jsonl", '["a<s>","b"]\n', 2, {}),
        ("a.jsonl", '["a<s>","b"]\n["c"]', 2, {"[]": 1}),
        ("a.json", '["a<s>","b"]\n["c"]', 2, {"[]": 1}),
        ("a.jsonl", '"\\u003cs>"\n7\nnull', 3, {}),
        ("a.json", '{"data": [\n{"a": "<s>"},\n{"a": "b"}\n]}', 1, {"data[].a": 1}),
        ("a.json", '{"a": {"<\\uff5cU\\uff5c>": 1}}', 1, {"a.<｜U｜>": 1}),
        (
            "a.jsonl",
            '{"calls": [{"function": {"arguments": "{\\"q\\": \\"<s>\\"}"}}]}',
            1,
            {"calls[].function.arguments": 1},
        ),
    ],
)
def test_a_record_is_any_value(name, content, records, fields, folder):
    report = folder.scan(name, content)
    assert (report.records, report.total, report.fields) == (records, 1, fields)
    assert folder.scan(name, folder.scrub(name, content)).total == 0


def test_paths_past_the_first_thousand_are_summed(folder):
    fields = folder.scan("a.json", json.dumps({f"k{number}": "<s>" for number in range(1500)})).fields
    assert (len(fields), fields["*"], fields["k999"]) == (1001, 500, 1)


@pytest.mark.parametrize("dirty", [(), (0,), (1,), (2,), (0, 1), (0, 1, 2)])
def test_dropping_from_an_array_leaves_valid_json(dirty, folder):
    records = ["<s>" if at in dirty else f"r{at}" for at in range(3)]
    survivors = [record for record in records if record != "<s>"]
    assert json.loads(folder.scrub("a.json", json.dumps(records), drop=True)) == survivors
    if survivors:
        assert folder.scrub("a.json", json.dumps(records, indent=2), drop=True) == json.dumps(survivors, indent=2)


def test_scrubbing_joins_no_surrogates_to_a_token(folder):
    splitter = Splitter(["<😀>", "<x>"])
    assert folder.scrub("a.jsonl", '"a<\\ud83d<x>\\ude00>b"', splitter) == '"ab"\n'
    folder.refuses(
        "a.jsonl", '"' + "<\\ud83d" * 99 + "<x>" + "\\ude00>" * 99 + '"', "too deeply", 1, "scrub", splitter=splitter
    )


def test_broken_lines_are_passed_over_on_request(folder):
    lines = b'{"a":"<s>x"}\n{"a":"<s>\n{"a":"\xff<s>"}\n{"a":1} 2\n{"a":"y"}\n{"a":'
    folder.refuses("a.jsonl", lines.replace(b"\xff", b""), "broken JSON.*skip_broken=True", 2)
    report = folder.scan("a.jsonl", lines, skip_broken=True)
    assert (report.records, report.total, report.records_broken) == (2, 1, 4)
    assert [line.split(":")[-3 if "JSON" in line else -2] for line in report.broken_lines] == ["2", "3", "4", "6"]
    assert folder.scrub("a.jsonl", lines, skip_broken=True) == '{"a":"x"}\n{"a":"y"}\n'


@pytest.mark.parametrize(
    "content",
    [
        '{"a":"<\\uff5cU\\uff5c>"}\n',
        '{}\n{"a":"<\\uff5cU\\uff5c>"}',
        '["<\\uff5cU\\uff5c>"]',
        'null\n"<\\uff5cU\\uff5c>"',
    ],
)
def test_records_are_not_read_as_text(content, folder):
    for name in ("d.txt", "d"):
        folder.refuses(name, content, "starts with a JSON record.*format=", 1)
    assert folder.scan("d.txt", content, format="jsonl").total == 1


@pytest.mark.parametrize(
    "content", ['"Hi," she said <s>', "[1] <s>", '["a", b] and then some more <s>', "{} <s>", "nullify <s>"]
)
def test_prose_is_not_taken_for_records(content, folder):
    assert folder.scan("d.txt", content).total == 1


@pytest.mark.parametrize("content", ['# dump\n{"text":"<s>"}', 'xt":"a"}\n{"text":"<s>"}'])
def test_a_field_on_plain_text_is_an_error(content, folder):
    folder.refuses("d", content, "plain text, which has no fields", 1, fields="text")


@pytest.mark.parametrize("first", ["# dump", 'xt":"a"}'])
def test_records_after_a_line_of_junk_are_not_clean(first, folder):
    lines = first + '\n{"a":"\\u00e9<s>"}\n{"a":"\\u003cs>"}'
    folder.refuses("d", lines, "JSON record with an escaped token", 3)
    assert folder.scan("d", lines, format="text").total == 1


def test_what_is_no_text_is_refused(folder):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("a.txt"))
    folder.refuses("shard.gz", gzip.compress(archive.getvalue()), "NUL bytes are no text", 1)
    folder.refuses("a.txt", "Привет <s>".encode("utf-16-le"), "NUL bytes are no text", 1)
    folder.refuses("a.txt", b"line\n" + "<s>".encode("utf-16-le"), "NUL bytes are no text", 2, "scrub")
    folder.refuses("a.txt", "a\nb\ud83d<s>".encode("utf-16", "surrogatepass"), "not valid UTF-16", 2, "scrub")
    folder.refuses("a.txt", "a<s>".encode("utf-16")[:-1], "not valid UTF-16", 1)


def test_gzip_may_be_padded_with_zeros_alone(folder):
    assert folder.scan("a.txt.gz", (gzip.compress(b"<s>") + bytes(300_000)) * 2).total == 2
    folder.refuses("a.txt.gz", gzip.compress(b"<s>") + b"\0\0 and then <s>", "damaged", 1)


def test_lines_of_text_are_its_records(folder):
    text = "a\nb<s>c<s>\r\n\nd\n<s>"
    report = folder.scan("a.txt", text, hits=folder.path / "hits")
    assert (report.records, report.records_affected, report.fields) == (5, 2, {})
    hit = {"file": str(folder.path / "a.txt"), "record": 5, "line": 5, "field": None, "token": "<s>"}
    assert json.loads((folder.path / "hits").read_text().splitlines()[-1]) == hit
    assert folder.scrub("a.txt", text, drop=True) == "a\n\nd\n"
    assert folder.scrub("a.txt", "x\na\n<s>\nb\ny", Splitter(["a\nb", "<s>"]), drop=True) == "x\ny"


@pytest.mark.parametrize("regex", ["x.y", r"x\W+y", "x[^y]y", r"x(?=\W)\W+y"])
def test_no_block_ends_where_a_regex_could_match(regex, folder, monkeypatch):
    normalizer = {"type": "Replace", "pattern": {"Regex": regex}, "content": ""}
    splitter = Splitter([Token("<s>", normalized=True)], normalizer=normalizer)
    monkeypatch.setattr(_run, "Settings", partial(_run.Settings, block_bytes=3))
    assert folder.scan("a.txt", "a <x.ys> b <x,ys>\n" * 600, splitter).total == 1200


def test_a_normalizer_sees_into_every_format(folder):
    lower = Splitter([Token("<s>", normalized=True)], normalizer={"type": "Lowercase"})
    for name, content in {"a.jsonl": '{"k<S>":"<S>"}\n', "a.csv": "k<S>\nv<S>\n", "a.txt": "<S>\n<S>"}.items():
        assert folder.scrub(name, content, lower) == content.replace("<S>", "")
    assert folder.scrub("a.jsonl", r'"<\u0053>"', lower) == '""\n'


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("start", ["", "\ufeff", "\r\n", "sep=,\r\n"])
def test_only_the_named_cells_of_a_table_change(delimiter, start, folder):
    rows = start + 'q,a\r\n<s>,x<s>y\r\n\r\n"2\n""lines""",5" <s>\n "odd" ,"plain"'
    clean = start + 'q,a\r\n<s>,"x, y"\r\n\r\n"2\n""lines""","5"" , "\n "odd" ,"plain"'
    rows, clean, replacement = (text.replace(",", delimiter) for text in (rows, clean, ", "))
    assert folder.scrub("qa.csv", rows, fields="a", replacement=replacement) == clean
    assert folder.scan("qa.csv", rows)[:4] == (1, 3, 2, 3)


def test_odd_tables(folder):
    assert folder.scrub("a.tsv", "id\tName (last, first)\n1\t<s>a\n") == "id\tName (last, first)\n1\ta\n"
    with pytest.raises(corpus.CorpusError, match="csv input is not written as jsonl"):
        corpus.scrub(SPLITTER, folder.path / "a.tsv", folder.path / "a.jsonl")
    assert folder.scrub("a.csv", "text\n<s>\nb") == 'text\n""\nb'
    assert folder.scan("a.csv", 'text\n"<"s>\n').total == 1
    assert folder.scan("a.csv", "meta.text,b\n<s>,<s>\n", fields="meta.text").fields == {"meta.text": 1}
    assert [folder.scan("a.csv", content).records for content in ("", "\n", "a,b")] == [0, 0, 0]
    assert folder.scrub("a.csv", "first <s>,b\nc,d\n") == "first ,b\nc,d\n"
    folder.refuses("a.csv", "first <s>,b\nc,d\n", "header holds a token", 1, "scrub", drop=True)


def test_broken_rows(folder):
    rows = 'a,b\n1,"cut <s>\n2,"x<s>"\n3\n4,y\n5,"cut'
    folder.refuses("a.csv", rows, "quote in this row is not closed.*skip_broken", 2)
    folder.refuses("a.csv", "a,b\n1,2\n1,2,3\n", "cells is 2 in the first row, but 3 here", 3)
    report = folder.scan("a.csv", rows, skip_broken=True)
    assert (report.records, report.records_broken, report.total) == (2, 3, 1)
    assert folder.scrub("a.csv", rows, skip_broken=True) == 'a,b\n2,"x"\n4,y\n'


@pytest.mark.parametrize("delimiter", ",;\t")
def test_text_after_a_quote_in_the_header_hides_no_delimiter(delimiter, folder):
    rows = 'id,"text" \n1,"a<s>"\n'.replace(",", delimiter)
    assert folder.scrub("a.csv", rows) == rows.replace("<s>", "")


def test_a_line_ending_is_no_declared_delimiter(folder):
    assert folder.scrub("a.csv", "sep=\r\n<s>\r\nb\r\n", drop=True) == "sep=\r\nb\r\n"


def test_broken_headers(folder):
    folder.refuses("a.csv", '\n"a,b\n1,2\n', "quote in this row is not closed", 2)
    folder.refuses("a.csv", "a,a<s>\n1,2\n", 'two names would both become "a"', 1, "scrub")


@pytest.mark.parametrize("row", [b"\xe9", b"<\0s\0>\0"])
def test_a_row_that_is_no_text_is_not_clean(row, folder):
    folder.refuses("a.csv", b"text\na\n" + row, "UTF-", 3)
    folder.refuses("a.jsonl", b'"a"\n"b"\n"' + row + b'"', "UTF-", 3)


def test_an_empty_cell_is_null_unless_it_is_quoted(folder):
    assert folder.scan("a.csv", 'a,b\n,1\n"",2\n', fields="a").records_without_field == 1
    assert folder.scrub("a.csv", "a,b\n<s>,1\n") == 'a,b\n"",1\n'


def test_every_escape_is_read_and_written_again(folder):
    line = r'"\"\\\/\b\f\n\r\t\u001f and more \ud83d\ude00 \ud800 \udfff <s>"'
    assert json.loads(folder.scrub("a.jsonl", line)) == json.loads(line).replace("<s>", "")
    assert folder.scan("a.jsonl", r'"\ud83d\ude00"', Splitter(["😀"])).total == 1
    assert folder.scan("a.jsonl", r'{"\u003cs>": 1}').total == 1


@pytest.mark.parametrize("value", ["01", '"\x1f, and eight more bytes"', "[" * 512 + "1" + "]" * 512])
def test_json_that_is_nearly_sound(value, folder):
    folder.refuses("a.jsonl", f'{{"a": {value}}}', "broken JSON", 1)


def test_json_may_nest_up_to_the_limit(folder):
    assert folder.scan("a.jsonl", '{"a":' * 512 + '"<s>"' + "}" * 512).total == 1


def test_joined_files_lose_their_byte_order_marks(folder):
    assert folder.scrub("a.jsonl", '\ufeff"a"\n\ufeff"<s>"\n') == '"a"\n""\n'


def test_an_array_that_is_not_closed_is_cut_off(folder):
    folder.refuses("a.json", '[\n{"a": 1}', "it ends too early", 2)


def test_segments_stand_on_one_line_and_take_no_name(folder):
    corpus.split(SPLITTER, folder.write("a.json", '{\r"text":\r""\r}'), folder.path / "b.jsonl")
    assert (folder.path / "b.jsonl").read_bytes() == b'{"text":"","segments":[]}\n'
    source = folder.write("a.json", '{"a": "", "b": "", "b_segments": 1}')
    with pytest.raises(corpus.CorpusError, match='"b_segments" is taken'):
        corpus.split(SPLITTER, source, folder.path / "b.jsonl", fields=["a", "b"])


def test_a_long_document_that_breaks_late_is_not_read_as_text(folder):
    folder.refuses("a.txt", "[" + '"\\u003cs>",' * 8000 + "and then no JSON at all", "starts with a JSON record", 1)


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(_run, "Settings", partial(_run.Settings, block_bytes=1))


@pytest.mark.usefixtures("tiny_blocks")
@pytest.mark.parametrize("shift", range(1, 5))
def test_a_block_ends_within_no_token_and_no_line_ending(shift, folder):
    start = "x" * shift + "\n"
    assert folder.scrub("a.csv", start + "<s>\r\na\r\n" * 9, drop=True) == start + "a\r\n" * 9
    assert folder.scrub("a.json", f'[\n"{"x" * shift}",\n"\\"],<s>"]') == f'[\n"{"x" * shift}",\n"\\"],"]'
    assert folder.scrub("a.json", f'[\n"{"x" * shift}<s>",\n"<s>",\n"a"]', drop=True) == '[\n"a"]'

    scrub = partial(folder.scrub, "a.txt", format="text")
    assert scrub(start + "<<s>s>" * 9) == start
    assert scrub(start + "a\nb\n" * 9, Splitter(["a\nb"]), drop=True) == start
    normalizer = {"type": "Replace", "pattern": {"String": "\n"}, "content": ""}
    assert (
        scrub(start + "<s\n>\n" * 9, Splitter([Token("<s>", normalized=True)], normalizer=normalizer), drop=True)
        == start
    )
