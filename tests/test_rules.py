"""One table of cases, through every interface, at every vector level and string width."""

import base64
import json
import struct

import pytest
from support import WIDTHS, described, in_bytes, parts_around, streamed
from toksplit import Splitter, Token

NFC = {"type": "NFC"}
BERT = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True}
LLAMA = {
    "type": "Sequence",
    "normalizers": [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ],
}


def deleting(byte):
    """A `Precompiled` normalizer whose double-array trie has one key, with an empty value."""
    units = [0] * 768
    units[0] = 256 << 10
    units[256 ^ byte] = (768 ^ byte) << 10 | 1 << 8 | byte
    units[512] = 1 << 31
    table = struct.pack("<769I", 4 * len(units), *units) + b"\0"
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(table).decode()}


NO_ESCAPES = deleting(0x1B)


def both(content):
    return Token(content, lstrip=True, rstrip=True)


def later(content, **flags):
    return Token(content, normalized=True, **flags)


CASES = {
    "empty text": (Splitter(["<s>"]), "", []),
    "no tokens": (Splitter([]), "a<s>", []),
    "empty token": (Splitter(["", "b"]), "abc", [(1, 2, "b")]),
    "no flags strip nothing": (Splitter(["<e>"]), "x <e> y", [(2, 5, "<e>")]),
    "longest wins": (
        Splitter(["<page_", "<page_break>"]),
        "<page_break><page_3>",
        [(0, 12, "<page_break>"), (12, 18, "<page_")],
    ),
    "leftmost beats longest": (Splitter(["ab", "bcd"]), "abcd", [(0, 2, "ab")]),
    "a run": (Splitter(["aa"]), "aaaaa", [(0, 2, "aa"), (2, 4, "aa")]),
    "shared edges": (Splitter(["|<0>|", "|<1>|"]), "|<0>|<1>|", [(0, 5, "|<0>|")]),
    "code points": (Splitter(["<s>"]), "éé😀<s>x", [(3, 6, "<s>")]),
    "a look-alike low byte": (Splitter(["<s>"]), "ļs> 𐀼s>", []),
    "lone surrogate": (Splitter([Token("s", single_word=True, lstrip=True)]), "a\ud83ds", [(2, 3, "s")]),
    "shared whitespace": (Splitter([both("<a>"), both("<b>")]), " <a>  <b> z", [(0, 6, "<a>"), (6, 10, "<b>")]),
    "Unicode whitespace": (Splitter([both("<a>")]), "\x1c\u3000\x85<a>\xa0\u200b", [(1, 7, "<a>")]),
    "single word": (
        Splitter([Token("TAG", single_word=True)]),
        "TAG, xTAG TAG_ éTAG (TAG)",
        [(0, 3, "TAG"), (21, 24, "TAG")],
    ),
    "a mark is a word character": (Splitter([Token("a", single_word=True)]), "a\u0301 ²a", [(4, 5, "a")]),
    "a skipped match hides a shorter one": (Splitter([Token("ab", single_word=True), "a"]), "abc", []),
    "an unselected match hides too": (Splitter(["<ab>", "a"]).select(["a"]), "<ab>a", [(4, 5, "a")]),
    "the first pass wins": (Splitter([later("abc"), "bc"]), "abc", [(1, 3, "bc")]),
    "a piece's edge is a boundary": (
        Splitter(["x", later("a", single_word=True)]),
        "xa",
        [(0, 1, "x"), (1, 2, "a")],
    ),
    "the first pass strips the second's token": (Splitter([both("<m>"), later("  ")]), "a  <m>", [(1, 6, "<m>")]),
    "rstrip stops at the next token": (
        Splitter([Token("<a>", rstrip=True), " b"]),
        "<a>  b",
        [(0, 4, "<a>"), (4, 6, " b")],
    ),
    "the last definition wins": (Splitter([both("<a>"), "<a>"]), " <a> ", [(1, 4, "<a>")]),
    "NFC composes": (Splitter([later("<t>")], normalizer=NFC), "<t>\u0338 <t>", [(5, 8, "<t>")]),
    "NFC finds a decomposed token": (Splitter([later("éx")], normalizer=NFC), "e\u0301x", [(0, 3, "éx")]),
    "lower case": (Splitter([later("[E1]")], normalizer=BERT), "a [e1] b", [(2, 6, "[E1]")]),
    "the first of like tokens wins": (Splitter([later("AB"), later("ab")], normalizer=BERT), "ab", [(0, 2, "AB")]),
    "a token that normalizes to nothing": (Splitter([later("\x01")], normalizer=BERT), "a\x01", []),
    "Prepend needs a space": (Splitter([later("</s>")], normalizer=LLAMA), "a</s> </s>", [(5, 10, "</s>")]),
    "a deleted start shifts nothing": (
        Splitter([later("<m>"), "<s>"], normalizer=NO_ESCAPES),
        "\x1b\x1b$1<m><s>\x1b<\x1bm><s>\x1b",
        [(4, 7, "<m>"), (7, 10, "<s>"), (11, 15, "<m>"), (15, 18, "<s>")],
    ),
    "a normalizer that no token needs": (Splitter(["A"], normalizer=BERT), "aA", [(1, 2, "A")]),
}


def assert_splits(splitter, text, spans):
    data = text.encode("utf-8", "surrogatepass")
    for form, expected in [(text, spans), (data, in_bytes(text, spans))]:
        parts = parts_around(form, expected)
        assert list(splitter.spans(form)) == expected
        assert described(splitter.split(form)) == parts
        assert described(splitter.split_batch([form])[0]) == parts
        assert splitter.contains(form) or not spans
        assert sorted(splitter.count(form).elements()) == sorted(token for _, _, token in spans)
        assert streamed(splitter, [form[at : at + 1] for at in range(len(form))]) == parts
        for cut in range(len(form) + 1):
            assert streamed(splitter, [form[:cut], form[cut:]]) == parts


def assert_splits_at_every_width(splitter, text, spans):
    assert_splits(splitter, text, spans)
    for wide in WIDTHS.values():
        assert_splits(splitter, f"{text}§{wide}" if wide else text, spans)


@pytest.mark.parametrize("name", CASES)
def test_case(name, simd):
    original, text, spans = CASES[name]
    rebuild, arguments = original.__reduce__()
    splitter = rebuild(*arguments)
    assert splitter.simd == simd
    assert_splits_at_every_width(splitter, text, spans)


def test_shared_cases(shared, simd):
    for line in (shared / "cases/splitting.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        splitter = Splitter(case["tokens"]).select(**case.get("select", {}))
        spans = [tuple(segment) for segment in case["segments"] if segment[2] is not None]
        assert_splits_at_every_width(splitter, case["text"], spans)


def test_donut_keeps_its_offsets_after_a_deleted_start(shared):
    donut = Splitter.from_pretrained(shared / "maps/donut-cord")
    assert described(donut.split("\x1b[0mTotal 42<s_nm>Tea")) == ["\x1b[0mTotal 42", ("<s_nm>",), "Tea"]
    assert donut.scrub("\x1b" * 6 + "$19.99<mask>", force=True) == "\x1b" * 6 + "$19.99"


def test_invalid_utf8_is_plain_text():
    splitter = Splitter([Token("a", single_word=True, lstrip=True, rstrip=True)])
    assert described(splitter.split(b"\xff\x85a\xa0\xe2\x80")) == [b"\xff\x85", ("a",), b"\xa0\xe2\x80"]
    splitter = Splitter([later("[E1]")], normalizer=BERT)
    assert described(splitter.split(b"\xff[e1]\xc3")) == [b"\xff", ("[E1]",), b"\xc3"]


@pytest.mark.parametrize("wide", WIDTHS.values())
def test_parts_are_stored_at_their_narrowest(wide):
    """Python holds that strings of different widths differ, and trusts the ASCII flag."""
    splitter = Splitter(["<s>"])
    for length in range(1, 140):
        parts = [
            "a" * length,
            *("a" * at + c + "a" * (length - at) for c in "é界😀" for at in (0, length // 2, length)),
        ]
        for part in parts:
            found = splitter.split(f"{wide}<s>{part}<s>{wide}")[1 + bool(wide)]
            assert (found, found.isascii()) == (part, part.isascii())


def test_an_unknown_vector_level_is_refused(monkeypatch):
    monkeypatch.setenv("TOKSPLIT_SIMD", "mmx")
    with pytest.raises(ValueError, match="portable"):
        Splitter(["a"])
