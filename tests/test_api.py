"""Tokens, making splitters, and the forms that texts and results take."""

import array
import copy
import gc
import itertools
import mmap
import pickle
import sys
import tracemalloc
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pytest
import tokenizers
from support import described, python
from toksplit import Flags, Splitter, Token, TokenMapError

SPLITTER = Splitter([Token("<a>", id=7), Token("<m>", lstrip=True), Token("<t>", special=False)])


def test_token_is_its_content():
    token = Token("<m> ", id=3, lstrip=True)
    assert (token, hash(token), repr(token), f"{token}") == ("<m> ", hash("<m> "), "Token('<m> ')", "<m> ")
    assert token.flags == Flags(lstrip=True, rstrip=False, single_word=False, normalized=False, special=True)
    assert [part.rstrip() for part in Splitter([token]).split("a <m> b ")] == ["a", "<m>", "b"]
    for clone in (pickle.loads(pickle.dumps(token)), copy.deepcopy(token)):
        assert (type(clone), clone, clone.id, clone.flags) == (Token, token, 3, token.flags)


def test_tokens_and_splitters_are_immutable():
    for owner, name in [(Token("a"), "id"), (Token("a"), "new"), (SPLITTER, "tokens"), (SPLITTER, "new")]:
        with pytest.raises(AttributeError):
            setattr(owner, name, 1)


def test_one_object_for_each_token():
    assert SPLITTER.split("<a>")[0] is SPLITTER.tokens[0] is SPLITTER.select(["<a>"]).spans(b"<a>")[0][2]


def test_entry_forms_and_order():
    added = tokenizers.AddedToken("d", rstrip=True, special=False)
    splitter = Splitter(iter(["a", {"content": "b", "id": 9}, Token("c", id=np.int64(2), single_word=True), added]))
    assert [(token, token.id) for token in splitter.tokens] == [("c", 2), ("b", 9), ("a", None), ("d", None)]
    assert splitter.tokens[0].flags.single_word
    assert splitter.tokens[3].flags == Flags(False, True, False, True, False)
    assert [(token, token.id) for token in Splitter({"x": 5, "y": 4}).tokens] == [("y", 4), ("x", 5)]


@pytest.mark.parametrize(
    ("tokens", "error", "cause"),
    [
        ("<s>", TypeError, "list of tokens"),
        ([1], TypeError, "not int"),
        ([b"a"], TypeError, "not bytes"),
        ([{"id": 1}], TokenMapError, "content"),
        ([{"content": 1}], TokenMapError, "content must be a string"),
        ([{"content": "a", "lstrip": "yes"}], TokenMapError, "lstrip must be true or false"),
        ([{"content": "a", "strip": True}], TokenMapError, "no argument 'strip'"),
        ({"a": -1}, TokenMapError, "id must be"),
        ({"a": True}, TokenMapError, "id must be"),
        ({"a": 2**64}, TokenMapError, "id must be"),
        (["\ud800"], TokenMapError, "surrogate"),
        (["é" * 513], TokenMapError, "1 KiB"),
    ],
)
def test_bad_tokens(tokens, error, cause):
    with pytest.raises(error, match=cause):
        Splitter(tokens)


def test_limits_on_a_map():
    assert Splitter(["a" * 1024]).split("a" * 1025) == ["a" * 1024, "a"]
    with pytest.raises(TokenMapError, match="2,000,000"):
        Splitter(map(str, itertools.count()))


@pytest.mark.parametrize(
    "normalizer",
    [
        {"type": "Unknown"},
        {"type": "Precompiled", "precompiled_charsmap": "AAAA"},
        {"type": "Replace", "pattern": {"Regex": "("}, "content": ""},
    ],
)
def test_bad_normalizers(normalizer, capfd):
    with pytest.raises(TokenMapError, match="normalizer"):
        Splitter([Token("a", normalized=True)], normalizer=normalizer)
    assert capfd.readouterr().err == ""


def test_bytes_like_texts():
    data = b"x<a>"
    with mmap.mmap(-1, len(data)) as mapped:
        mapped.write(data)
        for text in (bytearray(data), memoryview(b"." + data)[1:], mapped, np.frombuffer(data, np.uint8)):
            assert described(SPLITTER.split(text)) == [b"x", ("<a>",)]
    assert [type(part) for text in (bytearray(b"x"), Token("x")) for part in SPLITTER.split(text)] == [bytes, str]
    assert SPLITTER.split(bytearray()) == []


@pytest.mark.parametrize("text", [None, 1, ["a"], array.array("i", [1]), np.array(["<a>"]), memoryview(b"abcd")[::2]])
def test_other_texts_are_refused(text):
    with pytest.raises(TypeError, match="str or bytes-like"):
        SPLITTER.split(text)


def test_spans_are_a_sequence_and_buffers():
    spans = SPLITTER.spans("<a> <m>.<t>")
    expected = [(0, 3, "<a>"), (3, 7, "<m>"), (8, 11, "<t>")]
    assert isinstance(spans, Sequence)
    assert (spans, spans[-1], spans[::-2], list(reversed(spans))) == (
        expected,
        expected[2],
        expected[::-2],
        expected[::-1],
    )
    assert (spans.index(expected[1]), spans.count(expected[1]), expected[0] in spans) == (1, 1, True)
    assert pickle.loads(pickle.dumps(spans)) == spans
    with pytest.raises(IndexError):
        spans[3]
    columns = [np.asarray(column) for column in (spans.starts, spans.ends, spans.indices)]
    del spans
    assert [column.tolist() for column in columns] == [[0, 3, 8], [3, 7, 11], [0, 1, 2]]
    assert not columns[0].flags.writeable
    assert np.asarray(SPLITTER.spans("").starts).shape == (0,)


@pytest.mark.parametrize("repeats", [1, 1000])
def test_count(repeats):
    counts = SPLITTER.count("<t><a><t>" * repeats)
    assert type(counts) is Counter
    assert described(counts) == [("<t>",), ("<a>",)]
    assert (counts["<t>"], counts["<a>"], counts["<m>"]) == (2 * repeats, repeats, 0)


def test_calls_leak_no_objects_and_no_references():
    text, token = "a界 <m>b<a>" * 2, SPLITTER.tokens[0]

    def work():
        for _ in range(2000):
            SPLITTER.split(text), SPLITTER.spans(text).starts, list(SPLITTER.spans(text)), SPLITTER.count(text)
            SPLITTER.split_columns([text]), SPLITTER.scrub(text, force=True), SPLITTER.stream().feed(text)
        gc.collect()
        return [sys.getrefcount(thing) for thing in (text, token, SPLITTER)]

    before = work()
    tracemalloc.start()
    after = work()
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (after, grown < 10_000) == (before, True)


def test_import_loads_no_other_package():
    code = "import sys; old = set(sys.modules); import toksplit; print(*(set(sys.modules) - old))"
    assert {name.partition(".")[0] for name in python(code).split()} - sys.stdlib_module_names == {"toksplit"}


def test_stubs_match_the_module():
    pytest.importorskip("mypy")
    stubtest = "from mypy import stubtest; raise SystemExit(stubtest.main())"
    python(stubtest, "toksplit._core", "--mypy-config-file=pyproject.toml")
