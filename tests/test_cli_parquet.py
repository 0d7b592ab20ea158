"""Parquet through the command line."""

import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import segments
from test_cli_input import SPLITTER

TEXTS = ["a<|end|>", None, "plain", "é <mask> <|end|>"]
CLEAN = ["a", None, "plain", "é  "]


def write(cli, table, **options):
    pq.write_table(table, cli.folder / "a.parquet", row_group_size=3, **options)
    return pq.read_table(cli.folder / "a.parquet")


def result(cli, *arguments):
    cli.output(*arguments, "a.parquet", "-o", "b.parquet")
    return pq.read_table(cli.folder / "b.parquet")


@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
)
def test_columns_and_types_are_kept(kind, cli):
    columns = {
        "when": pa.array([datetime.datetime(2020, 1, 1)] * 4, pa.timestamp("ms", "UTC")),
        "text": pa.array(TEXTS, kind),
        "price": [decimal.Decimal("1.50")] * 4,
    }
    table = write(cli, pa.table(columns, metadata={"note": "kept"}), compression="zstd")
    report = cli.report("a.parquet")
    assert (report["counts"], report["records"], report["records_affected"]) == ({"<|end|>": 2, "<mask>": 1}, 4, 2)
    assert [example["line"] for example in report["examples"]] == [1, 4, 4]

    clean = result(cli, "scrub", "--all")
    assert clean.schema.equals(table.schema, check_metadata=True)
    assert (clean["text"].to_pylist(), clean.drop_columns("text")) == (CLEAN, table.drop_columns("text"))
    assert pq.read_metadata(cli.folder / "b.parquet").row_group(0).column(0).compression == "ZSTD"

    expected = [text and segments(SPLITTER, text) for text in TEXTS]
    split = result(cli, "split")
    assert split.column_names == ["when", "text", "segments", "price"]
    assert split["segments"].to_pylist() == [row["segments"] for row in cli.records("split", "a.parquet")] == expected


@pytest.mark.parametrize("list_type", [pa.list_, pa.large_list])
def test_nested_fields(list_type, cli):
    def chats(texts, **more):
        first, second, third, last = ({"content": text, "role": "<|end|>", **more} for text in texts)
        return [None, [], [first, None, second], [third, last]]

    message = pa.struct({"content": pa.string(), "role": pa.string()})
    write(cli, pa.table({"messages": pa.array(chats(TEXTS), list_type(message))}))
    field = ["--field", "messages[].content"]
    assert [example["line"] for example in cli.report("a.parquet", *field)["examples"]] == [3, 4, 4]
    assert result(cli, "scrub", "--all", *field)["messages"].to_pylist() == chats(CLEAN)
    assert result(cli, "split", *field)["messages"][3][1]["segments"].as_py() == segments(SPLITTER, TEXTS[3])
    assert "Fields seen: messages[].content, messages[].role" in cli.fails("scan", "a.parquet")
    assert "a.parquet: the field messages should be text" in cli.fails("scan", "a.parquet", "--field", "messages")


def test_an_empty_file_keeps_its_schema(cli):
    table = write(cli, pa.table({"text": pa.array([], pa.string())}))
    assert result(cli, "scrub", "--all") == table


def test_standard_input_and_output(cli):
    write(cli, pa.table({"text": TEXTS}))
    clean = cli.output("scrub", "--all", "--format", "parquet", input=(cli.folder / "a.parquet").read_bytes())
    assert pq.read_table(pa.BufferReader(clean))["text"].to_pylist() == CLEAN


def test_errors_name_the_file(cli):
    write(cli, pa.table({"text": TEXTS, "segments": TEXTS}))
    assert 'a.parquet: the name "segments" is taken' in cli.fails("split", "a.parquet", "-o", "out/b.parquet")
    cli.write("a.parquet", (cli.folder / "a.parquet").read_bytes()[:-9])
    assert "a.parquet: " in cli.fails("scrub", "a.parquet", "--all", "-o", "out/b.parquet")
    assert cli.files("out") == []


@pytest.mark.parametrize(
    ("unit", "values"), [("us", [253402214400000000, -62135596800000000]), ("ns", [1, 10**18 + 1])]
)
def test_int96_timestamps_survive(unit, values, cli):
    table = pa.table({"text": ["a", "b"], "when": pa.array(values, pa.timestamp(unit))})
    write(cli, table, use_deprecated_int96_timestamps=True, store_schema=False)
    cli.output("scrub", "--all", "a.parquet", "-o", "b.parquet")
    file = pq.ParquetFile(cli.folder / "b.parquet", coerce_int96_timestamp_unit=unit)
    assert (file.read(), file.schema.column(1).physical_type) == (table, "INT96")


def test_extension_types_and_ordered_dictionaries_survive(cli):
    text = pa.DictionaryArray.from_arrays([2, 0, 1], ["lo", "lo<mask>", "hi"], ordered=True)
    table = write(cli, pa.table({"text": text, "key": pa.array([bytes(16)] * 3, pa.uuid())}))
    clean = result(cli, "scrub", "--all")
    assert (clean.schema, clean["key"], clean["text"].to_pylist()) == (table.schema, table["key"], ["hi", "lo", "lo"])
    assert clean["text"].chunk(0).dictionary.to_pylist() == ["lo", "hi"]


def test_binary_text_as_json_lines(cli):
    write(cli, pa.table({"text": [b"a<mask>"]}))
    assert cli.records("split", "a.parquet") == [{"text": "a<mask>", "segments": segments(SPLITTER, "a<mask>")}]
    pq.write_table(pa.table({"text": ["a"], "when": pa.array([10**17], pa.timestamp("ms"))}), cli.folder / "a.parquet")
    assert "a.parquet: " in cli.fails("split", "a.parquet")


def test_a_damaged_page_is_refused(cli):
    write(cli, pa.table({"text": ["healthy"]}), compression="none", write_page_checksum=True)
    cli.write("a.parquet", (cli.folder / "a.parquet").read_bytes().replace(b"healthy", b"damaged"))
    assert "checksum" in cli.fails("scan", "a.parquet")
