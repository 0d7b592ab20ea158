"""What is particular to Parquet and Arrow. Each result is read back by the tool that wrote the input."""

import datetime
import decimal
import gzip
import json
import random
import zlib

import datasets
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from support import segments
from test_cli_input import SPLITTER
from toksplit import corpus

TEXTS = ["a<|end|>", None, "plain", "é <mask> <|end|>"]
CLEAN = ["a", None, "plain", "é  "]


def write(cli, table, **options):
    pq.write_table(table, cli.folder / "a.parquet", row_group_size=3, **options)
    return pq.read_table(cli.folder / "a.parquet")


def result(cli, *arguments):
    assert cli.run(*arguments, "a.parquet", "-o", "b.parquet")[:2] == (0, b"")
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
    assert "Fields seen: messages[].content, messages[].role" in cli.fails("split", "a.parquet")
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


def test_a_damaged_page_is_refused(cli):
    write(cli, pa.table({"text": ["healthy"]}), compression="none", write_page_checksum=True)
    cli.write("a.parquet", (cli.folder / "a.parquet").read_bytes().replace(b"healthy", b"damaged"))
    assert "checksum" in cli.fails("scan", "a.parquet")


@pytest.fixture
def scrubbed(tmp_path):
    """Scrubs `a.parquet`, or another file, and gives the result's path."""

    def scrub(name="a.parquet", **options):
        corpus.scrub(SPLITTER, tmp_path / name, tmp_path / "out" / name, **options)
        return tmp_path / "out" / name

    return scrub


BOTH_WAYS = pytest.mark.parametrize("drop", [False, True])


@BOTH_WAYS
def test_duckdb_keeps_its_types(drop, tmp_path, scrubbed):
    others = """INTERVAL 1 MONTH + INTERVAL (i) SECOND a, '01:02:03+04'::TIMETZ b, {'k': i}::VARIANT c, uuid() d,
        1.5::DECIMAL(30, 2) e, MAP {'k': [i]} f,
        'x'::ENUM('y', 'x') g, '\\xFF<|end|>'::BLOB h, i::UTINYINT j, 0.5::FLOAT k"""
    rows = f"SELECT i, if(i = 1, 'a<|end|>', 'a') AS text, {others} FROM range(3) t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/a.parquet'")

    def read(path, condition="true"):
        result = duckdb.sql(f"SELECT * EXCLUDE text FROM '{path}' WHERE {condition}")
        return result.types, duckdb.sql("SELECT COLUMNS(*)::VARCHAR FROM result").fetchall()

    assert read(scrubbed(drop=drop)) == read(tmp_path / "a.parquet", "i != 1" if drop else "true")
    assert duckdb.sql(f"SELECT DISTINCT text FROM '{tmp_path}/out/a.parquet'").fetchall() == [("a",)]


def test_json_columns_are_read_as_json(tmp_path, scrubbed):
    document = '{"a": ["\\u003c|end|>x"], "b": "<mask>"}'
    duckdb.sql(f"COPY (SELECT '{document}'::JSON AS j) TO '{tmp_path}/a.parquet'")
    pa.feather.write_feather(pa.table({"j": pa.array([document], pa.json_())}), tmp_path / "a.arrow")
    for name in ("a.parquet", "a.arrow"):
        assert corpus.scan(SPLITTER, tmp_path / name).fields == {"j.a[]": 1, "j.b": 1}
        assert [corpus.scan(SPLITTER, tmp_path / name, fields=path).total for path in ("j", "j.b")] == [2, 1]
    result = duckdb.sql(f"FROM '{scrubbed()}'")
    assert (list(map(str, result.types)), result.fetchall()) == (["JSON"], [('{"a": ["x"], "b": ""}',)])
    assert pa.feather.read_table(scrubbed("a.arrow"))["j"].type == pa.json_()


def test_a_variant_with_a_token_is_found_but_not_edited(tmp_path, scrubbed):
    values = "(1::VARIANT), (2::VARIANT), (3::VARIANT), ('a<|end|>'::VARIANT)"
    duckdb.sql(f"COPY (FROM (VALUES {values}) t(v)) TO '{tmp_path}/a.parquet'")
    with pytest.raises(corpus.CorpusError, match=r"a.parquet:4: the column v\.value .* cannot be edited.*drop=True"):
        scrubbed()
    assert duckdb.sql(f"SELECT v::INT FROM '{scrubbed(drop=True)}'").fetchall() == [(1,), (2,), (3,)]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
@BOTH_WAYS
def test_polars_keeps_its_enums(name, drop, tmp_path, scrubbed):
    kind = pl.Enum(["z;", "é<|end|>", "unused<mask>", "é", "b<mask>"])
    texts = ["é<|end|>", "z;", None, "é", "b<mask>"]
    frame = pl.DataFrame({"e": pl.Series(texts, dtype=kind), "c": pl.Series(texts, dtype=pl.Categorical), "x": 0.5})
    (frame.write_parquet if name == "a.parquet" else frame.write_ipc)(tmp_path / name)
    result = (pl.read_parquet if name == "a.parquet" else pl.read_ipc)(scrubbed(name, drop=drop))
    clean = ["z;", None, "é"] if drop else ["é", "z;", None, "é", "b"]
    assert result.to_dict(as_series=False) == {"e": clean, "c": clean, "x": [0.5] * len(clean)}
    assert result.dtypes == [kind if drop else pl.Enum(["z;", "é", "unused", "b"]), pl.Categorical, pl.Float64]


@BOTH_WAYS
def test_pandas_keeps_its_index_and_the_order_of_its_categories(drop, tmp_path, scrubbed):
    sizes = pd.Categorical(["large", "small", None] * 900, ["small", "unused", "<mask>", "large"], ordered=True)
    frame = pd.DataFrame({"text": ["a", "b<mask>", "c"] * 900, "size": sizes}, index=[f"row {n}" for n in range(2700)])
    frame.to_parquet(tmp_path / "df.parquet.gzip", compression="gzip")
    expected = frame[frame["text"] != "b<mask>"] if drop else frame.replace({"text": {"b<mask>": "b"}})
    sizes = expected["size"].cat.set_categories(["small", "unused", *[""] * (not drop), "large"])
    pd.testing.assert_frame_equal(pd.read_parquet(scrubbed("df.parquet.gzip", drop=drop)), expected.assign(size=sizes))


def test_an_index_that_is_stored_as_a_range_is_not_lost(tmp_path, scrubbed):
    frame = pd.DataFrame({"text": ["<mask>", "b"]}, index=pd.RangeIndex(100, 102, name="id"))
    frame.to_parquet(tmp_path / "a.parquet")
    pa.feather.write_feather(frame, tmp_path / "a.arrow")
    for name in ("a.parquet", "a.arrow"):
        with pytest.raises(corpus.CorpusError, match='the index "id" as a range'):
            scrubbed(name, drop=True)
    frame.to_parquet(tmp_path / "a.parquet", index=True)
    assert pd.read_parquet(scrubbed(drop=True))["text"].to_dict() == {101: "b"}


def test_datasets_keeps_its_labels_beside_segments(tmp_path):
    data = datasets.Dataset.from_dict({"turns": [[{"text": "a<|end|>"}]], "label": [1]})
    data.cast_column("label", datasets.ClassLabel(names=["no", "yes"])).to_parquet(tmp_path / "a.parquet")
    corpus.split(SPLITTER, tmp_path / "a.parquet", tmp_path / "b.parquet", fields="turns[].text")
    result = datasets.Dataset.from_parquet(str(tmp_path / "b.parquet"), cache_dir=str(tmp_path))
    assert result.features["label"].names == ["no", "yes"]
    assert result[0]["turns"] == [{"text": "a<|end|>", "segments": segments(SPLITTER, "a<|end|>")}]


@BOTH_WAYS
def test_the_layout_is_kept(drop, tmp_path, scrubbed):
    table = pa.table({"id": range(6), "text": [*"abcd", "e<mask>", "f"], "x": [0.5] * 6}, metadata={"license": "cc"})
    pq.write_table(
        table,
        tmp_path / "a.parquet",
        row_group_size=3,
        compression={"id": "brotli", "text": "zstd", "x": "lz4"},
        use_dictionary=False,
        column_encoding={"id": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY"},
        write_page_index=True,
        bloom_filter_options={"id": {"ndv": 9}, "text": {"ndv": 9}},
        sorting_columns=[pq.SortingColumn(0), pq.SortingColumn(1)],
    )

    def layout(path):
        query = "SELECT row_group_id, path_in_schema, compression, bloom_filter_offset IS NULL FROM parquet_metadata(?)"
        groups = map(pq.read_metadata(path).row_group, range(2))
        indexes = [(c.has_column_index, c.has_offset_index) for g in groups for c in map(g.column, range(3))]
        return duckdb.execute(query, [str(path)]).fetchall(), indexes, pq.read_metadata(path).metadata

    result = scrubbed(drop=drop)
    assert layout(result) == layout(tmp_path / "a.parquet")
    groups = list(map(pq.read_metadata(result).row_group, range(2)))
    assert [len(group.sorting_columns) for group in groups] == [2, 2 if drop else 1]
    assert "DELTA_BYTE_ARRAY" in groups[1].column(1).encodings
    assert duckdb.sql(f"SELECT id FROM '{result}' WHERE text IN ('b', 'e')").fetchall() == [(1,), *[(4,)] * (not drop)]
    assert pl.scan_parquet(result).filter(pl.col("x") == 0.5).collect().height == 6 - drop


def test_a_clean_chunk_is_copied_as_it_stands(tmp_path, scrubbed):
    pq.write_table(
        pa.table({"other": ["some text"] * 9, "text": ["<mask>"] * 9}), tmp_path / "a.parquet", compression="gzip"
    )
    end = 4 + pq.read_metadata(tmp_path / "a.parquet").row_group(0).column(0).total_compressed_size
    assert scrubbed().read_bytes()[:end] == (tmp_path / "a.parquet").read_bytes()[:end]


@BOTH_WAYS
@pytest.mark.parametrize("writer", ["dictionary", "plain", "version 2", "polars", "duckdb"])
def test_snappy_fragments_are_used_again(writer, drop, tmp_path, scrubbed):
    """Large pages, with runs, noise and repeats, that change seldom, often, and by more than a fragment."""
    rng, path = random.Random(writer), tmp_path / "a.parquet"
    words = [rng.randbytes(rng.choice([1, 2, 3, 40, 400])).hex() for _ in range(300)] + [" " * 300]
    for share in (0.002, 0.05, 0.9):
        texts = [f"{row} " + "".join(rng.choices(words, k=rng.randrange(12))) for row in range(4000)]
        texts = [
            text + "<mask>" * rng.choice([1, 1, 1, 9000 * (share < 0.01)]) * (rng.random() < share) for text in texts
        ]
        table = pa.table({"text": [*texts, None, "<mask>"], "number": [rng.getrandbits(60) for _ in range(4002)]})
        options = {
            "use_dictionary": writer == "dictionary",
            "data_page_version": "2.0" if writer == "version 2" else "1.0",
        }
        if writer == "polars":
            pl.DataFrame(table).write_parquet(path, compression="snappy")
        elif writer == "duckdb":
            duckdb.from_arrow(table).to_parquet(str(path), compression="snappy")
        else:
            pq.write_table(table, path, write_page_checksum=True, write_page_index=True, **options)
        rows = [row for row in table.to_pylist() if not (drop and "<mask>" in (row["text"] or ""))]
        rows = [row | {"text": row["text"] and row["text"].replace("<mask>", "")} for row in rows]
        result = scrubbed(drop=drop)
        is_right = pq.read_table(result).to_pylist() == pl.read_parquet(result).to_dicts() == rows
        assert (is_right, result.stat().st_size < 1.1 * path.stat().st_size) == (True, True)


@pytest.mark.parametrize("is_categorical", [False, True])
def test_a_long_dictionary_column_stays_small(is_categorical, tmp_path, scrubbed):
    entries = pa.array([f"{number} {'words ' * 20}<mask>" for number in range(20_000)])
    column = pa.DictionaryArray.from_arrays(pa.array(list(range(20_000)) * 100, pa.int32()), entries)
    pq.write_table(
        pa.table({"text": column}),
        tmp_path / "a.parquet",
        store_schema=is_categorical,
        dictionary_pagesize_limit=1 << 24,
    )
    assert scrubbed().stat().st_size < 1.2 * (tmp_path / "a.parquet").stat().st_size
    assert pq.read_table(tmp_path / "out/a.parquet")["text"][-1].as_py() == f"19999 {'words ' * 20}"


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_maps_and_bytes(name, tmp_path, scrubbed):
    write, read = (
        (pq.write_table, pq.read_table) if name == "a.parquet" else (pa.feather.write_feather, pa.feather.read_table)
    )
    pairs = pa.map_(pa.string(), pa.string())
    blobs = [b"old\x08string<mask>", b"\x89PNG<mask>"]
    write(pa.table({"m": pa.array([{"k<mask>": "<|end|>v"}, {"k": None}], pairs), "b": blobs}), tmp_path / name)
    assert corpus.scan(SPLITTER, tmp_path / name).fields == {"m[].key": 1, "m[].value": 1, "b": 1}
    assert read(scrubbed(name)).to_pydict() == {"m": [[("k", "v")], [("k", None)]], "b": [b"old\x08string", blobs[1]]}
    write(pa.table({"m": pa.array([{"k<mask>": "a", "k": "b"}], pairs)}), tmp_path / name)
    with pytest.raises(corpus.CorpusError, match='two names would both become "k"'):
        scrubbed(name)


def test_rows_as_json_lines(tmp_path):
    columns = {
        "turns": pa.array([[], [{"text": "a"}]]),
        "time": pa.array([1, None], pa.time64("ns")),
        "when": pa.array([0, 1], pa.timestamp("ms", "Europe/Paris")),
        "x": [float("nan"), float("-inf")],
        "blob": [b"\xff", None],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=1)
    corpus.split(SPLITTER, tmp_path / "a.parquet", tmp_path / "a.jsonl.gz", fields="turns[].text")
    unpacker = zlib.decompressobj(31)
    first, second = unpacker.decompress((tmp_path / "a.jsonl.gz").read_bytes()).splitlines()
    assert first == b'{"turns":[],"time":"00:00:00.000000001","when":"1970-01-01T01:00:00+01:00","x":NaN,"blob":"/w=="}'
    assert (json.loads(second)["turns"][0]["segments"], unpacker.unused_data) == (segments(SPLITTER, "a"), b"")


def test_a_column_of_nulls_gains_segments(tmp_path):
    pq.write_table(pa.table({"text": ["a"], "none": pa.nulls(1)}), tmp_path / "a.parquet")
    corpus.split(SPLITTER, tmp_path / "a.parquet", tmp_path / "b.parquet", fields=["text", "none"])
    assert pq.read_table(tmp_path / "b.parquet")["none_segments"].to_pylist() == [None]


@BOTH_WAYS
def test_arrow_keeps_its_layouts_and_nothing_of_a_token(drop, tmp_path, scrubbed):
    texts = ["first, and too long to be inlined", "secret, and too long to be inlined<mask>"]
    columns = {
        "view": pa.array(texts, pa.string_view()),
        "fixed": pa.array([[text] for text in texts], pa.list_(pa.large_string(), 1)),
        "views": pa.array([[text] for text in texts], pa.list_(pa.string_view())),
        "dictionary": pa.array(texts).dictionary_encode(),
    }
    table = pa.table(columns, metadata={"note": "kept"})
    with pa.ipc.new_file(tmp_path / "a.arrow", table.schema, metadata={"footer": "kept"}) as writer:
        writer.write_table(table, max_chunksize=None if drop else 1)
    data = scrubbed("a.arrow", drop=drop).read_bytes()
    result = pa.ipc.open_file(data)
    assert (result.schema.equals(table.schema, check_metadata=True), result.metadata) == (True, {b"footer": b"kept"})
    assert (result.read_all().num_rows, b"<mask>" in data, b"secret" in data) == (2 - drop, False, not drop)


def test_arrow_keeps_its_codec_and_may_be_in_an_archive(tmp_path, scrubbed):
    pa.feather.write_feather(pa.table({"text": ["a<mask>" * 99_999]}), tmp_path / "a.feather", compression="zstd")
    assert scrubbed("a.feather").stat().st_size < 2000
    (tmp_path / "a.arrow.gz").write_bytes(gzip.compress((tmp_path / "a.feather").read_bytes()))
    assert gzip.decompress(scrubbed("a.arrow.gz").read_bytes()) == scrubbed("a.feather").read_bytes()


def test_text_that_cannot_be_read_is_not_clean(tmp_path):
    runs = pa.RunEndEncodedArray.from_arrays([1], ["<mask>"])
    pa.feather.write_feather(pa.table({"runs": runs, "text": ["a"]}), tmp_path / "a.arrow")
    with pytest.raises(corpus.CorpusError, match="the column runs holds text in a type that cannot be read"):
        corpus.scan(SPLITTER, tmp_path / "a.arrow")
    assert corpus.scan(SPLITTER, tmp_path / "a.arrow", fields="text").total == 0


@pytest.mark.integration
def test_spark(tmp_path):
    from pyspark.sql import SparkSession

    options = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    spark = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()
    frame = spark.sql("""SELECT id, if(id = 1, 'a<|end|>', 'a') AS text, array(named_struct('text', 'b')) AS turns,
        TIMESTAMP '9999-12-31 00:00:00' AS far, TIMESTAMP_NTZ '2020-01-01 00:00:00' AS near FROM range(0, 3, 1, 1)""")
    rows = frame.selectExpr("id", "turns", "string(far)", "near").collect()
    try:
        for codec, is_legacy in [("snappy", False), ("lz4", True)]:
            source, target = tmp_path / codec, tmp_path / f"{codec}-out"
            spark.conf.set("spark.sql.parquet.writeLegacyFormat", is_legacy)
            frame.write.parquet(str(source), compression=codec)
            for drop in (False, True):
                corpus.scrub(SPLITTER, source, target, drop=drop)
                result = spark.read.parquet(str(target))
                assert result.dtypes == frame.dtypes
                assert (
                    result.where("text = 'a'").selectExpr("id", "turns", "string(far)", "near").collect()
                    == rows[:: 1 + drop]
                )
            corpus.split(SPLITTER, source, target, fields=["text", "turns[].text"])
            second = spark.read.parquet(str(target)).collect()[1].asDict(recursive=True)
            assert (second["segments"], second["turns"][0]["segments"]) == (
                segments(SPLITTER, "a<|end|>"),
                segments(SPLITTER, "b"),
            )
    finally:
        spark.stop()
