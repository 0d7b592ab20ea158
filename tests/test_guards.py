"""`contains`, `scrub`, `escape` and `replace`, case by case. `test_promises.py` has their properties."""

import random
import re
from types import MappingProxyType

import pytest
from support import WIDTHS
from test_rules import BERT, LLAMA, NFC, NO_ESCAPES, later
from toksplit import Splitter, Token

CHAT = Splitter(["<|im_start|>", "<|im_end|>", "<|endoftext|>"])


def test_scrub_ignores_flags_and_keeps_whitespace():
    splitter = Splitter([Token("<m>", lstrip=True, rstrip=True), Token("TAG", single_word=True), "<ab>", "b"])
    assert splitter.scrub("a <m> xTAGy") == "a  xy"
    assert splitter.select(["b"]).scrub(b"<ab>\xff") == b"<a>\xff"


@pytest.mark.parametrize("wide", WIDTHS.values())
@pytest.mark.parametrize("replacement", ["", " ", "é", "界", "😀"])
def test_scrub_at_every_width(wide, replacement):
    text = f"{wide}a<|im_end|>b"
    assert CHAT.scrub(text, replacement) == f"{wide}a{replacement}b"
    assert CHAT.scrub(text.encode(), replacement) == CHAT.scrub(text.encode(), replacement.encode())
    assert CHAT.scrub(text.encode(), replacement) == f"{wide}a{replacement}b".encode()


@pytest.mark.parametrize("depth", [1, 100_000])
def test_scrub_nested_tokens(depth):
    """Quadratic time would not end."""
    assert CHAT.scrub("a" + "<|im_" * depth + "<|endoftext|>" + "end|>" * depth + "b") == "ab"
    lower = Splitter([Token("[E1]", normalized=True)], normalizer=BERT)
    assert lower.scrub("a" + "[e" * depth + "[E1]" + "1]" * depth + "b") == "ab"


def test_a_replacement_must_leave_no_token():
    for text, replacement in [("<|im_end|>", "<|endoftext|>"), ("<|im<|im_end|>end|>", "_")]:
        with pytest.raises(ValueError, match="replacement"):
            CHAT.scrub(text, replacement)


def test_a_replacement_is_refused_exactly_when_it_leaves_a_token():
    rng = random.Random(0)
    for _ in range(3000):
        tokens = ["".join(rng.choices("abc", k=rng.randint(1, 3))) for _ in range(2)]
        text, replacement = ("".join(rng.choices("abcd", k=rng.randint(1, most))) for most in (9, 2))
        expected = re.sub("|".join(sorted(tokens, key=len, reverse=True)), replacement, text)
        if any(token in expected for token in tokens):
            with pytest.raises(ValueError, match="replacement"):
                Splitter(tokens).scrub(text, replacement)
        else:
            assert Splitter(tokens).scrub(text, replacement) == expected


LOWER = {"type": "Lowercase"}
AFTER_A_SPACE = {"type": "Sequence", "normalizers": [NO_ESCAPES, LOWER, LLAMA]}
SIZE = 100_000
CHAINS = {
    "single_word": (Token("ab.", single_word=True, normalized=True), LOWER, "AB." * SIZE, ""),
    "each first in its piece": (later("<t>"), AFTER_A_SPACE, "<T>" * SIZE + "x", "x"),
    "the same with padding": (later("<t>"), AFTER_A_SPACE, "<T>\x1b" * SIZE + "x", "\x1b" * SIZE + "x"),
    "padded nesting": (
        later("<t>"),
        NO_ESCAPES,
        "a" + "<\x1b" * SIZE + "<" + "\x1b" * SIZE + "<t>t>" + "t>" * SIZE + "b",
        "ab",
    ),
    "joints beside padding": (later("<t>"), NO_ESCAPES, "\x1b" * SIZE + "<\x1b<t>t>" * SIZE, "\x1b" * SIZE),
}


@pytest.mark.parametrize("name", CHAINS)
def test_scrub_when_each_removal_uncovers_the_next(name):
    """Quadratic time would not end."""
    token, normalizer, text, clean = CHAINS[name]
    is_right = Splitter([token], normalizer=normalizer).scrub(text) == clean
    assert is_right


def test_scrub_takes_a_composed_character_whole():
    assert Splitter([later("é")], normalizer=NFC).scrub("eee\u0301.") == "ee."


def test_scrub_guards_ordinary_tokens():
    splitter = Splitter(["<s>", Token("<think>", special=False), Token("\n", special=False)])
    with pytest.raises(ValueError, match=r'text: "\\n".\nScrub fewer with select\(markers=True\).*force=True'):
        splitter.scrub("")
    assert splitter.select(markers=True).scrub("<s>\n<think>") == "\n"
    assert splitter.scrub("<s>\n", force=True) == ""
    with pytest.raises(ValueError, match="no token is selected"):
        splitter.select([]).scrub("a", force=True)


def test_contains_finds_what_the_tokenizer_would_miss():
    llama = Splitter([later("</s>")], normalizer=LLAMA)
    assert (llama.contains("a</s>b"), llama.count("a</s>b"), llama.contains(b"a</ s>")) == (True, {}, False)
    assert Splitter([Token("ab", single_word=True)]).contains("xaby")
    assert not CHAT.select([]).contains("<|im_end|>")


@pytest.mark.parametrize("wide", WIDTHS.values())
@pytest.mark.parametrize("inserted", [" ", "é", "界", "😀", "\ud83d", "::"])
def test_escape_and_replace_at_every_width(wide, inserted):
    splitter, text = Splitter(["<s>", "▷ü"]), f"{wide}a<s> b"
    assert splitter.escape(text, inserted) == f"{wide}a<{inserted}s> b"
    for replacements in ({"<s>": inserted}, MappingProxyType({"<s>": inserted}), lambda _: inserted):
        assert splitter.replace(text, replacements) == f"{wide}a{inserted} b"
    assert splitter.replace("▷üab", {"▷ü": ""}).isascii()


def test_escape_and_replace_on_bytes():
    splitter, text = Splitter(["◁s▷"]), "é◁s▷".encode() + b"\xff"
    for inserted in ("é", "é".encode(), bytearray("é".encode())):
        assert splitter.escape(text, inserted) == "é◁és▷".encode() + b"\xff"
        assert splitter.replace(memoryview(text), {"◁s▷": inserted}) == "éé".encode() + b"\xff"
    with pytest.raises(TypeError, match="must be a str, not bytes"):
        splitter.escape("a", b" ")


@pytest.mark.parametrize(
    ("splitter", "text", "escaped"),
    [
        (Splitter([Token("<s>", lstrip=True), Token(" <", special=False), "<t>"]), "a <s>", "a < s>"),
        (Splitter(["<s>", Token("\n\n", special=False), "<t>"]).select(exclude="<t>"), "\n\n<t>", "\n\n<t>"),
        (Splitter(["|<0>|", "|<1>|"]), "|<0>|<1>|", "| <0>| <1>|"),
        (Splitter(["<<s>>", "<s>"]), "<<s>>", "< < s>>"),
        (Splitter(["<s>", "< s>"]), "<s>", "<  s>"),
        (Splitter([later("[E1]")], normalizer=BERT), "a [e1]", "a [ e1]"),
        (Splitter([later("<t>")], normalizer=AFTER_A_SPACE), "a <T>", "a < T>"),
        (Splitter([Token("word", special=False)]), "word", "word"),
    ],
)
def test_escape(splitter, text, escaped):
    assert splitter.escape(text) == escaped


@pytest.mark.parametrize(
    ("splitter", "text", "separator", "cause"),
    [
        (Splitter(["§"]), "a§", " ", "one character"),
        (Splitter([later("kg")], normalizer={"type": "NFKC"}), "㎏", " ", "one character"),
        (Splitter([later("<s>")], normalizer=BERT), "<s>", "\u200b", "does not break up"),
        (Splitter([later("<s>")], normalizer=BERT), "<s>" + "." * 100_000, "\x01", "does not break up"),
        (Splitter(["  "]), "a  b", " ", "does not break up"),
        (Splitter(["<s>"]), "<s>", "<s>", "does not break up"),
        (Splitter(["<s>"]), "clean", "", "empty"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_escaped(splitter, text, separator, cause):
    with pytest.raises(ValueError, match=cause):
        splitter.escape(text, separator)


def test_replace_takes_one_pass_and_keeps_the_rest():
    splitter = Splitter([Token("<image>", id=3, lstrip=True), "<im", "<s>"])
    assert splitter.replace("a <image><s>", {"<image>": "<image><image>", "<im": "!"}) == "a <image><image><s>"
    numbers = iter(range(9))
    assert splitter.replace("<image> <image>", lambda token: f"{token.id}.{next(numbers)}") == "3.0 3.1"


def test_bad_replacements():
    with pytest.raises(ValueError, match="'<s>' is not in the map"):
        CHAT.replace("", {"<s>": ""})
    with pytest.raises(ValueError, match="not among the selected"):
        CHAT.select(exclude="<|im_end|>").replace("", {"<|im_end|>": ""})
    for replacements, cause in [("x", "mapping or a function"), ({"<|im_end|>": 1}, "int"), (lambda _: None, "None")]:
        with pytest.raises(TypeError, match=cause):
            CHAT.replace("<|im_end|>", replacements)
    with pytest.raises(ZeroDivisionError):
        CHAT.replace("<|im_end|>", lambda _: 1 / 0)


def test_an_unselected_token_still_starts_a_piece():
    splitter = Splitter(["<a>", later("<t>")], normalizer=AFTER_A_SPACE).select(["<t>"])
    assert (splitter.scrub("x<a><T>"), splitter.scrub("x<b><T>")) == ("x<a>", "x<b><T>")


def test_a_token_that_is_not_composed_is_found_in_text_that_is():
    assert Splitter([later("e\u0301")], normalizer=NFC).scrub("café!") == "caf!"


def test_a_removal_frees_the_whitespace_that_its_token_stripped():
    splitter = Splitter([Token("<a>", lstrip=True), later("x ")], normalizer=LOWER)
    assert splitter.scrub("X" + " " * 1000 + "<a>") == " " * 999


def test_a_removal_keeps_the_whitespace_that_the_normalizer_takes_in():
    normalizer = {"type": "Replace", "pattern": {"Regex": "[> ]"}, "content": "_"}
    assert Splitter([later("<t>")], normalizer=normalizer).scrub("a<t b") == "a b"


@pytest.mark.parametrize("padding", range(12))
def test_the_edge_of_the_search_around_a_joint_is_no_edge_of_the_text(padding):
    """The `T` would be a token at the start of a text, and the `Y` at its end."""
    at_the_end = {"type": "Replace", "pattern": {"Regex": "Y$"}, "content": "z"}
    dots = "." * padding
    for normalizer, token, left, right in [(AFTER_A_SPACE, "t", "xxT" + dots, ""), (at_the_end, "z", "", dots + "Yxx")]:
        splitter = Splitter(["<a>", later(token)], normalizer=normalizer)
        assert splitter.scrub(left + "<<a>a" + right, force=True) == left + "<a" + right


def test_literal_and_normalized_occurrences_side_by_side():
    splitter = Splitter([later("<t>")], normalizer=LOWER)
    assert splitter.replace("<T><t><T>a<t>", lambda _: "-") == "---a-"
    assert splitter.escape("<T><t>", "_") == "<_T><_t>"


def test_a_replacement_that_the_normalizer_makes_part_of_a_token():
    splitter = Splitter(["<a>", later("xzy")], normalizer=LOWER)
    with pytest.raises(ValueError, match="would leave the token"):
        splitter.scrub("x<a>y", "Z")
