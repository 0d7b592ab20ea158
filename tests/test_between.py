"""`between`."""

import pytest
from support import WIDTHS
from test_guards import CHAT
from test_rules import BERT, LLAMA
from toksplit import Splitter, Token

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


def stretches(splitter, text, *arguments, **options):
    found = [text[start:end] for start, end in splitter.between(text, *arguments, **options)]
    data = text.encode()
    assert [data[start:end].decode() for start, end in splitter.between(data, *arguments, **options)] == found
    return found


def test_between_finds_what_the_tokenizer_would_miss():
    llama = Splitter([Token(content, normalized=True) for content in ("<s>", "</s>")], normalizer=LLAMA)
    text = "<s>[INST] a [/INST] b</s><s>[INST] c [/INST] d</s>"
    assert stretches(llama.extend(["[/INST]"]), text, "[/INST]", "</s>") == [" b", " d"]
    bert = Splitter([Token(content, normalized=True) for content in ("[E1]", "[/E1]")], normalizer=BERT)
    assert stretches(bert, "[e1] a [/e1][E1]b[/e1]", "[E1]", "[/E1]") == [" a ", "b"]


@pytest.mark.parametrize("wide", WIDTHS.values())
def test_a_delimiter_holds_its_token_anywhere(wide):
    splitter = Splitter(["<s>", Token("\n", special=False), Token("\n\n", special=False)])
    opening, closing = f"\n<s>model{wide}\n", ["\n<s>user\n", "é界<s>"]
    text = f"\n{opening}a\n\n<s>user\nq{opening}<s>user\nq{opening}b"
    assert stretches(splitter, text, opening, closing) == ["a\n", "", "b"]
    assert stretches(splitter, f"<s>model{wide}\na", opening, closing) == []


def test_delimiters_may_share_the_text_between_their_tokens():
    text = "\n<|im_start|>a<|im_end|>\n<|im_start|>b<|im_end|>\n"
    assert stretches(CHAT, text, "\n<|im_start|>", "<|im_end|>\n", include_close=True) == [
        "a<|im_end|>\n",
        "b<|im_end|>\n",
    ]
    assert stretches(CHAT, "\n<|im_start|>x a\n<|im_start|>x b", "\n<|im_start|>x", "<|im_start|>") == [" a\n", " b"]


def test_shared_text_makes_no_stretch_negative_and_opens_none_twice():
    splitter = Splitter(["<a>", "<b>"])
    assert splitter.between("<a>\n<b>", "<a>\n", "\n<b>") == [(4, 4)]
    assert splitter.between("<a>x<b>y <a>x<b>y z", "<a>x<b>y", "<b>") == [(8, 13)]


def test_of_several_at_one_place_the_longest_wins():
    openers, closers = ["<|im_start|>", "<|im_start|>ab", "<|im_start|>a"], ["<|im_end|>!", "<|im_end|>"]
    text = "<|im_start|>abc<|im_end|>!<|im_start|>ax<|im_end|><|im_start|>"
    assert stretches(CHAT, text, openers, closers, include_close=True) == [
        "c<|im_end|>!",
        "x<|im_end|>",
        "",
    ]


def test_one_string_for_both_ends_works_like_a_quotation_mark():
    assert stretches(Splitter(["$$"]), "a$$b$$c$$d", "$$", "$$") == ["b", "d"]


def test_a_text_may_start_inside():
    think = Splitter(["<think>", "</think>"])
    assert stretches(think, "hm</think>42<think>so", "<think>", "</think>", inside=True) == ["hm", "so"]
    assert stretches(think, "hm", "<think>", "</think>", inside=True) == ["hm"]


def test_very_many_closers():
    """Quadratic time would not end."""
    codes = [f"<{number}>" for number in range(100_000)]
    splitter = Splitter(["<a>", "<b>", *codes])
    text = "<a>" + "<b>x" * 500_000
    assert splitter.between(text + "<99999>", "<a>", codes) == [(3, len(text))]
    assert splitter.between(text + "<b><77>", "<a>", [f"<b>{code}" for code in codes]) == [(3, len(text))]


def test_between_refuses_what_could_never_match():
    for splitter, closer in [(CHAT, "### Answer:"), (CHAT, ""), (CHAT.select(["<|im_start|>"]), "<|im_end|>")]:
        for delimiters in [("<|im_start|>", closer), ([closer], "<|im_start|>")]:
            with pytest.raises(ValueError, match=r"holds no selected token.*extend"):
                splitter.between("", *delimiters)
    with pytest.raises(TypeError, match="int"):
        CHAT.between("", "<|im_start|>", [2])


def test_delimiters_of_bytes_are_refused():
    with pytest.raises(TypeError, match="even for a text of bytes"):
        Splitter(["<a>"]).between(b"<a>", b"<a>", b"<a>")
