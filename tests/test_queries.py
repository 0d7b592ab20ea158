"""`scrub` and `between`."""

import random
import re

import pytest
from support import WIDTHS
from test_rules import BERT, LLAMA, NFC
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


def test_scrub_guards_ordinary_tokens():
    splitter = Splitter(["<s>", Token("\n", special=False)])
    with pytest.raises(ValueError, match=r'(?s)"\\n".*select.*force=True'):
        splitter.scrub("")
    assert (splitter.select(special=True).scrub("<s>\n"), splitter.scrub("<s>\n", force=True)) == ("\n", "")
    with pytest.raises(ValueError, match="no token is selected"):
        splitter.select([]).scrub("a", force=True)


@pytest.mark.parametrize("normalizer", [None, NFC, BERT, LLAMA])
def test_scrub_leaves_no_selected_token(normalizer):
    rng = random.Random(0)
    for _ in range(500):
        alphabet = rng.choice(["ab", "aAb <", "ae\u0301é\u0338< "])
        contents = ["".join(rng.choices(alphabet, k=rng.randint(1, 4))) for _ in range(rng.randint(1, 4))]
        flags = ("lstrip", "rstrip", "single_word", "normalized")
        whole = Splitter([Token(c, **{f: rng.random() < 0.4 for f in flags}) for c in contents], normalizer=normalizer)
        selected = contents[: rng.randint(1, len(contents))]
        splitter = whole.select(selected)
        for _ in range(10):
            text = "".join(rng.choices([*alphabet, *contents, "."], k=rng.randrange(12)))
            clean = splitter.scrub(text)
            assert not any(token in clean for token in selected), (text, contents)
            if normalizer is None or not any(token.isspace() for token in selected):
                assert not splitter.contains(clean), (text, contents)
                assert not set(whole.count(clean)) & set(selected), (text, contents)
            if (
                not any(token in text for token in selected)
                and not whole.contains(text)
                and not splitter.contains(text)
            ):
                assert clean is text


# For each template: its tokens, a turn, and the assistant's header and last token.
TEMPLATES = {
    "ChatML": (["<|im_start|>", "<|im_end|>"], "<|im_start|>{}\n", "<|im_end|>"),
    "Llama 3": (
        ["<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"],
        "<|start_header_id|>{}<|end_header_id|>\n\n",
        "<|eot_id|>",
    ),
    "Gemma 3": (["<start_of_turn>", "<end_of_turn>", "\n", "\n\n"], "<start_of_turn>{}\n", "<end_of_turn>"),
    "Phi-3": ([Token(c, rstrip=True) for c in ("<|user|>", "<|assistant|>", "<|end|>")], "<|{}|>\n", "<|end|>"),
    "Phi-4": (
        [Token(c, lstrip=True, rstrip=True) for c in ("<|im_start|>", "<|im_sep|>", "<|im_end|>")],
        "<|im_start|>{}<|im_sep|>",
        "<|im_end|>",
    ),
    "gpt-oss": (
        ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>"],
        "<|start|>{}<|channel|>final<|message|>",
        "<|return|>",
    ),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_between_with_assistant_headers(name):
    tokens, header, close = TEMPLATES[name]
    turns = [("user", "hé"), ("assistant", "\n 界 a "), ("user", "b"), ("assistant", "")]
    text = "".join(f"{header.format(role)}{content}{close}\n" for role, content in turns)
    opening = header.format("assistant")
    text += opening + "open"
    for form, convert in [(text, str), (text.encode(), bytes.decode)]:
        for tail in ("", close):
            found = Splitter(tokens).between(form, opening, [close], include_close=bool(tail))
            assert [convert(form[start:end]) for start, end in found] == ["\n 界 a " + tail, tail, "open"]


def test_between_takes_the_next_of_several_closers():
    text = "<|im_end|><|im_start|>a<|im_start|>b<|endoftext|>c<|im_end|>"
    assert CHAT.between(text, "<|im_start|>", ["<|im_end|>", "<|endoftext|>"]) == [(22, 36)]
    assert CHAT.between(text, "<|im_start|>", "<|im_end|>") == [(22, 50)]


def test_between_refuses_what_could_never_match():
    with pytest.raises(ValueError, match="must start with a selected token"):
        CHAT.between("", "assistant<|im_start|>", "<|im_end|>")
    with pytest.raises(ValueError, match="not in the map"):
        CHAT.between("", "<|im_start|>", "</s>")
    with pytest.raises(ValueError, match="not among the selected"):
        CHAT.select(["<|im_start|>"]).between("", "<|im_start|>", "<|im_end|>")
