"""The two rules that `tokenizers` 1.x changed."""

import pickle

import pytest
from map_files import added, tokenizer_json, write
from support import described, streamed
from toksplit import Splitter, Token

TOKENS = [added("ab", single_word=True), added("bc"), added("<r>", rstrip=True), added(" x"), added("x!")]


@pytest.fixture
def v1(tmp_path):
    return Splitter.from_pretrained(write(tmp_path, tokenizer=tokenizer_json(["u"], TOKENS, version="2.0")))


@pytest.mark.parametrize(
    ("text", "before", "since"),
    [
        ("abc", ["abc"], ["a", ("bc",)]),
        ("<r>  x!", [("<r>",), (" x",), "!"], [("<r>",), ("x!",)]),
    ],
)
def test_where_the_search_goes_on(text, before, since, v1):
    assert described(Splitter(v1.tokens).split(text)) == before
    assert described(v1.split(text)) == streamed(v1, text) == since


def test_threads(v1):
    text = "abc. <r>  x! ab " * 200_000
    one, many = v1.spans(text), v1.spans(text, threads=3)
    assert (many.starts, many.ends, many.indices) == (one.starts, one.ends, one.indices)
    assert v1.count(text) == dict.fromkeys(["bc", "<r>", "x!", "ab"], 200_000)


def test_the_choice_survives(v1):
    copies = [pickle.loads(pickle.dumps(v1)), v1.select(exclude=["x!"]), v1.extend([Token("<n>")])]
    assert [copy.split("abc") for copy in copies] == [["a", "bc"]] * 3
    assert Splitter(["<n>"]).extend(v1).split("abc") == ["abc"]
    assert "1.x" in repr(v1)
