"""Random and odd Parquet and Arrow files, judged by pyarrow and by the guards of a single text."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from random_tables import as_arrow, as_parquet, random_table, read_table
from support import segments
from toksplit import Splitter, corpus

SPLITTER = Splitter(["<|end|>", "<m>"])
WRITERS = {"a.parquet": as_parquet, "a.arrow": as_arrow}


def scrubbed(value):
    if isinstance(value, dict):
        return {key: scrubbed(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(scrubbed, value))
    return SPLITTER.scrub(value) if isinstance(value, str | bytes) else value


def count(value):
    return sum(repr(value).count(token) for token in SPLITTER.tokens)


def check_table(seed, name, folder):
    rng, source, target = random.Random(seed), folder / name, folder / f"out-{name}"
    table = random_table(rng)
    texts = [rng.choice([None, "", "é", "é<m>"]) for _ in range(len(table))][1:]
    table = table.add_column(rng.randrange(2), "text", pa.array(["é", *texts]))
    try:
        source.write_bytes(WRITERS[name](rng, table))
        table = read_table(source.read_bytes())
        table.validate(full=True)
    except pa.ArrowException, OSError:  # it cannot store every type in every way
        return False
    rows = table.to_pylist()
    report = corpus.scan(SPLITTER, source)
    assert (report.records, report.total) == (len(rows), count(rows))

    for drop, expected in [(False, scrubbed(rows)), (True, [row for row in rows if not count(row)])]:
        corpus.scrub(SPLITTER, source, target, drop=drop)
        copy = read_table(target.read_bytes())
        copy.validate(full=True)
        assert (copy.schema, copy.to_pylist()) == (table.schema, expected)
        assert count(target.read_bytes()) == 0

    corpus.split(SPLITTER, source, target)
    added = [None if row["text"] is None else segments(SPLITTER, row["text"]) for row in rows]
    expected = [row | {"segments": parts} for row, parts in zip(rows, added, strict=True)]
    assert read_table(target.read_bytes()).to_pylist() == expected
    return True


@pytest.mark.parametrize("name", WRITERS)
def test_random_tables(name, tmp_path):
    assert sum(check_table(seed, name, tmp_path) for seed in range(100)) > 60


def store(path, *columns, **options):
    """Writes a file of one column, `a`, with a batch for each of `columns`."""
    table = pa.table({"a": pa.chunked_array(columns)})
    if path.suffix == ".parquet":
        pq.write_table(table, path, compression="none", **options)
    else:
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table)
    return path


def scrub(path, **options):
    """The column's new values. Nothing of a token may be left in the file."""
    target = path.with_stem("out")
    corpus.scrub(SPLITTER, path, target, **options)
    assert count(target.read_bytes()) == 0
    return read_table(target.read_bytes())["a"].to_pylist()


@pytest.mark.parametrize("name", WRITERS)
def test_escaped_tokens_in_a_column_of_json(name, tmp_path):
    path = store(tmp_path / name, pa.array([r'["\u003cm>"]', "1"], pa.json_()))
    assert (scrub(path), scrub(path, drop=True)) == (['[""]', "1"], ["1"])


@pytest.mark.parametrize("name", WRITERS)
def test_bytes_that_are_no_utf8_are_text_if_a_field_names_them(name, tmp_path):
    path = store(tmp_path / name, pa.array([b"\xff<m>"], pa.binary_view()))
    assert (corpus.scan(SPLITTER, path).total, scrub(path, fields="a")) == (0, [b"\xff"])


@pytest.mark.parametrize("name", WRITERS)
def test_keys_collide_within_one_map_alone(name, tmp_path):
    kind = pa.list_(pa.map_(pa.string(), pa.int8()))
    assert scrub(store(tmp_path / name, pa.array([[{"k": 1}, {"k<m>": 2}]], kind))) == [[[("k", 1)], [("k", 2)]]]
    with pytest.raises(corpus.CorpusError, match='both become "k"'):
        scrub(store(tmp_path / name, pa.array([[{"k": 1, "k<m>": 2}]], kind)))


@pytest.mark.parametrize("name", WRITERS)
def test_hits_count_each_list_from_its_start(name, tmp_path):
    corpus.scan(SPLITTER, store(tmp_path / name, pa.array([[["a", "b"], ["<m>"]], [["<m>"]]])), hits=tmp_path / "hits")
    assert [json.loads(hit)["field"] for hit in (tmp_path / "hits").read_text().splitlines()] == ["a[1][0]", "a[0][0]"]


@pytest.mark.parametrize("name", WRITERS)
def test_dropping_takes_a_token_that_no_row_uses(name, tmp_path):
    assert scrub(store(tmp_path / name, pa.DictionaryArray.from_arrays([1], ["<m>", "a"])), drop=True) == ["a"]


def test_a_token_that_shares_its_start_with_the_text_before(tmp_path):
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    assert scrub(store(tmp_path / "a.parquet", pa.array(["<ma", "<m>"]), **options)) == ["<ma", ""]


def test_a_token_after_more_pages_than_are_held(tmp_path):
    texts = pa.array(["a" * (1 << 20)] * 70 + ["<m>"])
    path = store(tmp_path / "a.parquet", texts, use_dictionary=False, write_batch_size=1)
    assert corpus.scan(SPLITTER, path).examples[0]["line"] == 71


def test_segments_move_the_columns_of_a_sort_order(tmp_path):
    pq.write_table(pa.table({"text": ["a"], "id": [1]}), tmp_path / "a.parquet", sorting_columns=[pq.SortingColumn(1)])
    corpus.split(SPLITTER, tmp_path / "a.parquet", tmp_path / "b.parquet")
    group = pq.read_metadata(tmp_path / "b.parquet").row_group(0)
    assert group.column(group.sorting_columns[0].column_index).path_in_schema == "id"


def test_a_page_index_follows_its_pages(tmp_path):
    options = {"use_dictionary": False, "write_statistics": False, "compression": "none", "write_page_index": True}
    pq.write_table(pa.table({"text": ["<m>"], "id": [1]}), tmp_path / "a.parquet", **options)
    corpus.scrub(SPLITTER, tmp_path / "a.parquet", tmp_path / "b.parquet")
    page = pq.read_metadata(tmp_path / "b.parquet").row_group(0).column(1).data_page_offset
    # In Thrift: a list of one struct, whose first field holds twice the offset.
    assert bytes([0x19, 0x1C, 0x16, 2 * page]) in (tmp_path / "b.parquet").read_bytes()


def test_each_batch_of_a_stream_has_its_own_dictionary(tmp_path):
    batches = [pa.array([text]).dictionary_encode() for text in ("a<m>", "b<m>")]
    assert scrub(store(tmp_path / "a.arrow", *batches)) == ["a", "b"]


def test_a_dropped_view_leaves_no_bytes(tmp_path):
    views = pa.array([b"too long to lie in its view <m>", b"and so is this one"], pa.binary_view())
    assert scrub(store(tmp_path / "a.arrow", views), drop=True) == [b"and so is this one"]


def test_what_lies_under_a_null_is_no_text(tmp_path):
    hidden = pa.StructArray.from_arrays([["<m>"]], ["x"], mask=pa.array([True]))
    assert corpus.scan(SPLITTER, store(tmp_path / "a.arrow", hidden)).total == 0


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pa.ListViewArray.from_arrays([1, 0], [1, 1], ["a<m>", "b<m>"]), "share or reorder their elements"),
        (pa.RunEndEncodedArray.from_arrays([2], ["<m>"]), "a type that cannot be read"),
    ],
)
def test_layouts_that_cannot_be_edited(column, cause, tmp_path):
    with pytest.raises(corpus.CorpusError, match=cause):
        scrub(store(tmp_path / "a.arrow", column))


def hiding_places():
    """Columns whose first row stores a text that it does not show."""
    texts, first = ["a secret row <|end|>", "some plain text"], pa.array([True, False])
    for kind in (pa.string(), pa.large_binary(), pa.string_view()):
        yield pa.Array.from_buffers(kind, 2, [pa.py_buffer(b"\x02"), *pa.array(texts, kind).buffers()[1:]])
    yield pa.StructArray.from_arrays([texts], ["inner"], mask=first)
    yield pa.ListArray.from_arrays([0, 1, 2], texts, mask=first)
    yield pa.FixedSizeListArray.from_arrays(pa.array(texts), 1, mask=first)
    yield pa.ListViewArray.from_arrays([0, 1], [0, 1], texts)


@pytest.mark.parametrize("column", list(hiding_places()), ids=lambda column: str(column.type))
@pytest.mark.parametrize("call", [corpus.scrub, corpus.split])
def test_text_that_no_row_shows_reaches_no_output(tmp_path, column, call):
    table = pa.table({"text": ["a", "b"], "other": column})
    feather.write_feather(table, tmp_path / "in.arrow", compression="uncompressed")
    assert b"secret" in (tmp_path / "in.arrow").read_bytes()
    call(SPLITTER, tmp_path / "in.arrow", tmp_path / "out.arrow")
    assert b"secret" not in (tmp_path / "out.arrow").read_bytes()
    assert feather.read_table(tmp_path / "out.arrow")["other"].to_pylist() == column.to_pylist()


def test_a_dropped_row_leaves_no_text_in_a_list_view(tmp_path):
    table = pa.table({"texts": pa.array([["secret<m>"], ["b"]], pa.list_view(pa.string()))})
    feather.write_feather(table, tmp_path / "in.arrow", compression="uncompressed")
    corpus.scrub(SPLITTER, tmp_path / "in.arrow", tmp_path / "out.arrow", drop=True)
    assert b"secret" not in (tmp_path / "out.arrow").read_bytes()
    assert feather.read_table(tmp_path / "out.arrow").to_pylist() == [{"texts": ["b"]}]


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pa.array([0, 2**63 - 1], pa.timestamp("us")), "a time out of range"),
        (pa.array([None, 2**31 - 1], pa.date32()), "a time out of range"),
        (pa.array([[(1, "a")], []], pa.map_(pa.int8(), pa.string())), "a map whose keys are not strings"),
    ],
    ids=["timestamp", "date", "map"],
)
def test_a_value_that_json_cannot_hold_is_refused_by_name(tmp_path, column, cause):
    pq.write_table(pa.table({"text": ["a", "b"], "odd": column}), tmp_path / "in.parquet")
    with pytest.raises(corpus.CorpusError, match=f'"odd" holds {cause}'):
        corpus.split(SPLITTER, tmp_path / "in.parquet", tmp_path / "out.jsonl")


@pytest.mark.parametrize("name", WRITERS)
def test_a_map_has_no_place_for_segments(tmp_path, name):
    table = pa.table({"pairs": pa.array([[("a", "<m>")]], pa.map_(pa.string(), pa.string()))})
    (pq.write_table if name.endswith("parquet") else feather.write_feather)(table, tmp_path / name)
    with pytest.raises(corpus.CorpusError, match=r"pairs.* no place in its type"):
        corpus.split(SPLITTER, tmp_path / name, tmp_path / f"out-{name}", fields="pairs[].value")
