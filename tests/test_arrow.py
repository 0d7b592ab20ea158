"""`splitter.arrow`, against the calls on single texts."""

import random
import struct

import datasets
import pandas as pd
import pyarrow as pa
import pytest
from support import segments
from toksplit import Splitter, Token

SPLITTER = Splitter([Token("<a>", id=4), Token("<界>", lstrip=True, rstrip=True)])
ROWS = ["skipped", "é <界> x<a>", None, "", "no token, and too long to be inlined", "<a><a>", "😀<<a>a>" * 40]
LONG_ROWS = [row and row + "." * 2000 for row in ROWS] * 300
TYPES = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()]


def assert_matches_single_calls(splitter, column, rows, **options):
    def spans(text):
        return [{"start": s, "end": e, "index": splitter.tokens.index(token)} for s, e, token in splitter.spans(text)]

    def stretches(text):
        return [{"start": start, "end": end} for start, end in splitter.between(text, first, last, **edges)]

    first, last, edges = splitter.tokens[0], splitter.tokens[-1], {"inside": True, "include_close": True}
    results = {
        stretches: splitter.arrow.between(column, first, last, **edges, **options),
        splitter.contains: splitter.arrow.contains(column, **options),
        lambda text: splitter.escape(text, "~"): splitter.arrow.escape(column, "~", **options),
        lambda text: splitter.replace(text, {last: "é"}): splitter.arrow.replace(column, {last: "é"}, **options),
        spans: splitter.arrow.spans(column, **options),
        lambda text: segments(splitter, text): splitter.arrow.split(column, **options),
        lambda text: len(splitter.spans(text)): splitter.arrow.count(column, **options),
        splitter.scrub: splitter.arrow.scrub(column, **options),
        lambda text: splitter.scrub(text, "é"): splitter.arrow.scrub(column, "é", **options),
    }
    for single, result in results.items():
        if isinstance(column, pd.Series):
            assert (result.name, result.index.tolist()) == (column.name, column.index.tolist())
            result = pa.array(result)
        elif not isinstance(column, pa.Array | pa.ChunkedArray):
            assert result.name == column.name
            result = result.to_arrow()
        else:
            assert isinstance(result, pa.Array if isinstance(column, pa.Array) else pa.ChunkedArray)
        result.validate(full=True)
        assert result.to_pylist() == [None if row is None else single(row) for row in rows]


@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_every_type_and_layout(kind, simd):
    splitter, array = Splitter(SPLITTER.tokens), pa.array(ROWS, kind)
    chunked = pa.chunked_array([array[1:3], array[:0], array[2:]])
    for column in (array, array[1:], array[:0], chunked, chunked[1:4], pa.chunked_array([], kind)):
        assert_matches_single_calls(splitter, column, column.to_pylist())
        assert splitter.arrow.scrub(column).type == kind


def test_tokens_do_not_span_rows_or_hide_in_nulls():
    assert SPLITTER.arrow.count(pa.array(["x<", "a>", " ", "<界>", " "])).to_pylist() == [0, 0, 0, 1, 0]
    _, offsets, data = pa.array(["<a>", "<a>"]).buffers()
    masked = pa.Array.from_buffers(pa.string(), 2, [pa.py_buffer(b"\x02"), offsets, data])
    assert_matches_single_calls(SPLITTER, masked, [None, "<a>"])


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view()], ids=str)
@pytest.mark.parametrize(
    "tokens",
    [
        ["aa", "ab", "<é>", "b<"],
        [Token("aa", single_word=True), Token("<é>", lstrip=True, rstrip=True), " b"],
        [Token("aa", normalized=True), Token("<é>", lstrip=True)],
    ],
)
def test_random_rows(tokens, kind, simd):
    rng = random.Random(0)
    pieces = ["a", "b", " ", "<é>", "<", "é>", "界", "." * 70]
    rows = ["".join(rng.choices(pieces, k=rng.choice([0, 1, 3, 9, 300]))) for _ in range(400)]
    assert_matches_single_calls(Splitter(tokens), pa.array(rows, kind), rows)


def test_a_token_does_not_start_in_the_whitespace_of_the_row_before():
    splitter = Splitter([Token(" a", lstrip=True, rstrip=True)])
    assert splitter.arrow.count(pa.array([" a ", "a"])).to_pylist() == [1, 0]


def test_polars():
    pl = pytest.importorskip("polars")
    series = pl.concat([pl.Series("text", ROWS), pl.Series("text", ROWS)], rechunk=False)[1:]
    assert_matches_single_calls(SPLITTER, series, series.to_list())
    assert_matches_single_calls(SPLITTER, pl.Series(LONG_ROWS), LONG_ROWS, threads=2)
    for dtype, rows in [(pl.Categorical, ROWS), (pl.Enum(filter(None, ROWS)), ROWS[:3]), (pl.Null, [None])]:
        assert_matches_single_calls(SPLITTER, pl.Series(rows, dtype=dtype), rows)
    with pytest.raises(TypeError, match="Float64"):
        SPLITTER.arrow.spans(pl.Series([1.5]))


@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_dictionaries(kind):
    entries = pa.array(ROWS, kind)
    column = pa.DictionaryArray.from_arrays(pa.array([0, 6, None, 1, 2, 1, 3], pa.int8()), entries)[1:]
    for form in (column, pa.chunked_array([column, column[:0], column]), pa.chunked_array([], column.type)):
        assert_matches_single_calls(SPLITTER, form, form.to_pylist())
    assert SPLITTER.arrow.scrub(column).type == kind
    with pytest.raises(ValueError, match="cannot be read"):
        SPLITTER.arrow.count(pa.DictionaryArray.from_arrays([99], entries, safe=False))


def test_a_column_of_nulls_alone():
    assert_matches_single_calls(SPLITTER, pa.nulls(3), [None] * 3)


PANDAS_TYPES = [object, "string[python]", "string[pyarrow]", "category", pd.ArrowDtype(pa.string())]


@pytest.mark.parametrize("dtype", [None, *PANDAS_TYPES], ids=str)
def test_pandas(dtype):
    series = pd.Series(ROWS, index=[5, 5, 3, 9, 0, 1, 2], dtype=dtype, name="text")
    assert_matches_single_calls(SPLITTER, series[::-2], ROWS[::-2])
    assert_matches_single_calls(SPLITTER, pd.concat([series, series]), ROWS * 2)
    assert_matches_single_calls(SPLITTER, series[:0], [])


@pytest.mark.parametrize("dtype", [float, *PANDAS_TYPES], ids=str)
@pytest.mark.parametrize("size", [0, 2])
def test_pandas_with_no_values(dtype, size):
    assert_matches_single_calls(SPLITTER, pd.Series([float("nan")] * size, dtype=dtype), [None] * size)


def test_pandas_objects():
    series = pd.Series([b"a<a>", None, float("nan"), pd.NA])
    assert_matches_single_calls(SPLITTER, series, [b"a<a>", None, None, None])
    with pytest.raises(TypeError, match="not of double"):
        SPLITTER.arrow.count(pd.Series([1.5, None]))


def test_pandas_views():
    series = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(ROWS, pa.string_view())))
    assert_matches_single_calls(SPLITTER, series, ROWS)


@pytest.mark.parametrize("dtype", [None, *PANDAS_TYPES], ids=str)
def test_pandas_keeps_its_index(dtype):
    frame = pd.DataFrame({"text": pd.Series(["skipped", "a<a>", None, "b"], dtype=dtype)})[1:]
    clean = SPLITTER.arrow.scrub(frame["text"])
    assert (clean.name, clean.dropna().to_dict()) == ("text", {1: "a", 3: "b"})
    assert dtype == "category" or clean.dtype == frame["text"].dtype
    assert frame[~SPLITTER.arrow.contains(frame["text"])].index.tolist() == [3]
    assert frame.assign(spans=SPLITTER.arrow.spans(frame["text"]))["spans"][1] == [{"start": 1, "end": 4, "index": 0}]


def test_datasets():
    table = datasets.Dataset.from_dict({"text": ROWS}).with_format("arrow")[1:]
    assert_matches_single_calls(SPLITTER, table["text"], ROWS[1:])


def test_a_column_of_strings_as_a_batch():
    assert SPLITTER.split_batch(pa.array(["x<a>"])) == [["x", "<a>"]]


def test_threads():
    for column in (pa.array(LONG_ROWS), pa.chunked_array([LONG_ROWS[:5], LONG_ROWS[5:]])):
        assert_matches_single_calls(SPLITTER, column, LONG_ROWS, threads=2)


def test_a_normalizer():
    splitter = Splitter([Token("<A>", normalized=True)], normalizer={"type": "Lowercase"})
    assert_matches_single_calls(splitter, pa.array(ROWS), ROWS)


@pytest.mark.parametrize(
    ("column", "name"),
    [
        (pa.array([1]), "int64"),
        (pa.array([["a"]]), "list<item: string>"),
        (pa.array([1]).dictionary_encode(), "dictionary"),
        (pa.table({"a": ["b"]}), "Table"),
        (["a"], "list"),
    ],
)
def test_other_types_are_named(column, name):
    with pytest.raises(TypeError, match=name):
        SPLITTER.arrow.spans(column)


def test_bad_guard_arguments():
    column = pa.array(["a"])
    with pytest.raises(TypeError, match="must be a mapping"):
        SPLITTER.arrow.replace(column, str.upper)
    with pytest.raises(TypeError, match="must be a str"):
        SPLITTER.arrow.escape(column, b"\xff")
    with pytest.raises(ValueError, match="empty"):
        SPLITTER.arrow.escape(column, "")


def test_broken_offsets_are_refused():
    offsets = pa.array([0, 900, 3], pa.int32()).buffers()[1]
    with pytest.raises(ValueError, match="cannot be read"):
        SPLITTER.arrow.spans(pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"abc")]))


@pytest.mark.parametrize(("kind", "layout"), [(pa.string(), "=3i"), (pa.large_string(), "=3q")], ids=str)
def test_a_negative_last_offset_is_refused(kind, layout):
    buffers = [None, pa.py_buffer(struct.pack(layout, 0, -1, 5)), pa.py_buffer(b"hello")]
    with pytest.raises(ValueError, match="cannot be read"):
        SPLITTER.arrow.count(pa.Array.from_buffers(kind, 2, buffers)[:1])


@pytest.mark.parametrize(
    ("buffer", "offset", "length"), [(1, 0, 13), (0, 10, 13), (0, 0, 21), (0, -1, 13), (-1, 0, 13)]
)
def test_broken_views_are_refused(buffer, offset, length):
    view = pa.py_buffer(struct.pack("=i4sii", length, b"xxxx", buffer, offset))
    column = pa.Array.from_buffers(pa.string_view(), 1, [None, view, pa.py_buffer(b"x" * 20)])
    for call in (SPLITTER.arrow.spans, SPLITTER.arrow.scrub, SPLITTER.arrow.split, SPLITTER.arrow.contains):
        with pytest.raises(ValueError, match="cannot be read"):
            call(column)


@pytest.mark.parametrize("key", [-1, 2])
def test_a_key_outside_its_dictionary_is_refused(key):
    column = pa.DictionaryArray.from_arrays(pa.array([0, key], pa.int8()), ["a", "b"], safe=False)
    with pytest.raises(ValueError, match="outside its dictionary"):
        SPLITTER.arrow.count(column)


def test_the_view_of_a_null_may_hold_anything():
    views = struct.pack("=i12s", 4, b"x<a>") + struct.pack("=i12s", 2**31 - 1, b"") * 4095
    buffers = [pa.py_buffer(b"\x01".ljust(512, b"\0")), pa.py_buffer(views)]
    column = pa.Array.from_buffers(pa.string_view(), 4096, buffers)
    assert SPLITTER.arrow.scrub(column, "_").to_pylist() == ["x_"] + [None] * 4095


def text_buffers(array):
    return [buffer for buffer in array.buffers()[2:] if buffer is not None and buffer.size]


def shared_bytes(result, column):
    def lies_within(inner, outer):
        return outer.address <= inner.address < outer.address + outer.size

    return sum(new.size for new in text_buffers(result) if any(lies_within(new, old) for old in text_buffers(column)))


@pytest.mark.parametrize("kind", [pa.string(), pa.large_binary(), pa.string_view()], ids=str)
def test_unchanged_text_is_not_copied(kind):
    clean, dirty = (pa.array([f"{row:200}{end}" for row in range(99)], kind)[9:] for end in ("", "<a>"))
    assert shared_bytes(SPLITTER.arrow.scrub(clean), clean) == 90 * 200
    assert shared_bytes(SPLITTER.arrow.split(dirty).values.field("text"), dirty) == 90 * 203


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("rarity", [1, 3, 100])
@pytest.mark.parametrize("form", ["{}<a>", "<a>{}", "{}<a>.", "<a>"])
def test_a_result_of_views_stores_no_byte_of_what_is_gone(form, rarity, threads):
    rows = [("{}" if row % rarity else form).format("short" if row % 7 == 0 else f"{row:500}") for row in range(5000)]
    column = pa.chunked_array([pa.array(rows, pa.string_view())])
    scrubbed = SPLITTER.arrow.scrub(column, threads=threads)
    assert rarity < 100 or any(shared_bytes(chunk, column.chunk(0)) for chunk in scrubbed.chunks)
    del column
    scrubbed.validate(full=True)
    assert scrubbed.to_pylist() == [row.replace("<a>", "") for row in rows]
    stored = b"".join(buffer for chunk in scrubbed.chunks for buffer in text_buffers(chunk))
    assert b"<a>" not in stored
    assert len(stored) <= sum(map(len, scrubbed.to_pylist()))


def test_views_in_any_order():
    import polars as pl

    pieces = [pl.Series("text", [row and f"{row}{number}" for row in ROWS + LONG_ROWS[:7]]) for number in range(5)]
    column = pl.concat(pieces, rechunk=True).sample(200, with_replacement=True, seed=0)
    assert_matches_single_calls(SPLITTER, column, column.to_list())


def test_a_first_batch_with_no_token_fits_the_later_ones():
    dataset = datasets.Dataset.from_dict({"text": ["plain", "x<a>"]})
    mapped = dataset.map(SPLITTER.split_columns, batched=True, batch_size=1, input_columns="text")
    assert mapped[1] == {"text": "x<a>", "parts": ["x", "<a>"], "is_token": [False, True], "ids": [-1, 4]}
