"""Choosing tokens: markers, `select`, `selected` and `extend`."""

import pickle

import pytest
from support import described
from toksplit import Splitter, Token

SPLITTER = Splitter([Token("<a>", id=7), Token("<m>", lstrip=True), Token("<t>", special=False)])
LOWER = Splitter([Token("[E]", normalized=True)], normalizer={"type": "Lowercase"})


def test_select():
    text = "<a> <m><t>"
    assert described(SPLITTER.select(special=False).split(text)) == ["<a> <m>", ("<t>",)]
    narrowed = SPLITTER.select(["<a>", "<t>"]).select(special=True)
    assert described(narrowed.split(text)) == [("<a>",), " <m><t>"]
    assert (narrowed.tokens, narrowed.selected) == (SPLITTER.tokens, ("<a>",))
    assert narrowed.select(["<m>"]).split(text) == [text]
    assert SPLITTER.select(exclude="<m>").selected == SPLITTER.select(exclude=["<m>"]).selected == ("<a>", "<t>")
    for names in ({"tokens": ["<x>"]}, {"exclude": ["<x>"]}):
        with pytest.raises(ValueError, match="'<x>' is not in the map"):
            SPLITTER.select(**names)


def test_markers():
    markers, ordinary = [f"a{bracket}b" for bracket in "<>[]|｜◁▷"], ["\n\n\n", "ü", "word", "<界", "(a)"]
    splitter = Splitter(["!", *(Token(content, special=False) for content in ordinary + markers)])
    assert splitter.select(markers=True).selected == ("!", *markers)
    assert splitter.select(markers=False).selected == tuple(ordinary)
    assert splitter.select(markers=True, special=False, exclude=markers[1:]).selected == ("a<b",)


def test_extend_keeps_what_is_there(tmp_path):
    extended = SPLITTER.select(["<t>"]).extend([Token("<m>", id=1), Token("<n>", id=2, rstrip=True)])
    assert (extended.tokens, extended.selected) == (("<n>", "<a>", "<m>", "<t>"), ("<n>", "<m>", "<t>"))
    assert described(extended.split("<a> <m><n> ")) == ["<a>", ("<m>",), ("<n>",)]

    (tmp_path / "roles.json").write_text('{"eos_token": "a"}')
    assert Splitter.from_file(tmp_path / "roles.json").extend({"b": 0}).roles == {"eos_token": "a"}
    with pytest.raises(TypeError, match="list of tokens"):
        SPLITTER.extend("<n>")


def test_extend_with_a_splitter_takes_its_selection():
    extended = Splitter(["<s>"]).extend(SPLITTER.select(["<m>"]))
    assert (len(extended.tokens), extended.selected) == (4, ("<s>", "<m>"))


def test_extend_takes_the_normalizer_that_matters():
    idle = Splitter(["<s>"], normalizer={"type": "NFC"})
    for both in (idle.extend(LOWER), LOWER.extend(idle), LOWER.extend(LOWER).extend(["<s>"])):
        assert described(both.split("[e]<s>")) == [("[E]",), ("<s>",)]
    assert idle.extend(["b"]).normalizer == {"type": "NFC"}
    with pytest.raises(ValueError, match="different normalizers"):
        idle.extend([Token("b", normalized=True)]).extend(LOWER)


def test_equal_splitters_pickle_alike_however_they_were_made():
    built = Splitter(SPLITTER.tokens[:1]).extend(SPLITTER.tokens[1:]).select(markers=True, exclude="<m>")
    assert pickle.dumps(built) == pickle.dumps(SPLITTER.select(["<t>", "<a>"]))
