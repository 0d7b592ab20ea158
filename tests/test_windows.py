"""Normalizing only windows gives what normalizing whole pieces gives."""

import json
import random
import struct
import sys
from base64 import b64encode
from functools import partial

import pyarrow as pa
import pytest
from support import described, streamed
from test_rules import BERT, LLAMA, NFC, later
from toksplit import Splitter, Token, corpus
from toksplit.corpus import _run


def replace(kind, pattern, content):
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def sequence(*steps):
    return {"type": "Sequence", "normalizers": list(steps)}


def precompiled(table):
    """A `Precompiled` normalizer, whose double-array trie has a block of its own for each node."""
    keys = {key.encode(): value.encode() + b"\0" for key, value in table.items()}
    prefixes = sorted({key[:size] for key in keys for size in range(len(key) + 1)})
    blocks = {prefix: 256 * number for number, prefix in enumerate(prefixes, 1)}
    units, values = [0] * (256 * len(prefixes) + 256), b""
    for prefix, block in blocks.items():
        at = blocks[prefix[:-1]] ^ prefix[-1] if prefix else 0
        units[at] = (at ^ block) << 10 | (prefix in keys) << 8 | (prefix[-1] if prefix else 0)
        if prefix in keys:
            units[block], values = 1 << 31 | len(values), values + keys[prefix]
    data = struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + values
    return {"type": "Precompiled", "precompiled_charsmap": b64encode(data).decode()}


def with_and_without_windows(tokens, normalizer, follows_v1=False):
    """A regex that looks around has no shortcut, and this one never matches."""
    whole = sequence(normalizer, replace("Regex", "(?!)", ""))
    return [Splitter._build(tokens, each, {}, follows_v1) for each in (normalizer, whole)]


TABLE = {
    "\x1b": "",
    "＜": "<",
    "\r": " ",
    "\n": " ",
    "ﬁ": "fi",
    "e\u0301": "é",
    "b\u0301": "<",
    "\u0600": "a",
    "¨": " \u0308",
}
STEPS = [
    *({"type": name} for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel")),
    BERT,
    BERT | {"clean_text": False, "strip_accents": False},
    precompiled(TABLE),
    precompiled({"a": "bb", "\u0301": "", "B": "", "\r": "<"}),
    *({"type": "Strip", "strip_left": sides != "r", "strip_right": sides != "l"} for sides in ("l", "r", "both")),
    *({"type": "Prepend", "prepend": text} for text in ("▁", " ", "<a", "\u0301")),
    *(replace("String", *pair) for pair in [(" ", "▁"), ("a", ""), ("é", "<"), ("B", "a ")]),
    *(replace("String", *pair) for pair in [("ab", "<"), ("aa", "a"), ("< ", "")]),
    *(replace("Regex", *pair) for pair in [(r"\s+", " "), (" {2,}", "▁"), ("[ab]+", "e"), (r"\n", "a"), (" +", "")]),
    replace("Regex", "[^a<]{3,}", "b "),
]
ARBITRARY_STEPS = [replace("Regex", *pair) for pair in [("a.b", "<"), ("^a", "b"), ("a+?b", "<")]]
ALPHABETS = [
    "ab< ",
    "aB<> \n\r_",
    "abe\u0301é<\u0338\u0323 ",
    "a<＜界\u3000😀▁",
    "яЯѐ界畍\U0010ffff ",
    "ab\x1b< \u0301B",
    "eé\u0301\u094d\u0305\u0334\u0338<\u0f73\x1b",
    "fiﬁİ¨\u0600\u200d<\0",
    "\u1100\u1161\u11a8가각a 🇩क\u094d",
]


def random_case(rng, steps=STEPS + ARBITRARY_STEPS):
    alphabet = rng.choice(ALPHABETS)
    odds = rng.choice([0, 0.3])
    tokens = [
        Token(
            "".join(rng.choices(alphabet, k=rng.randint(1, 4))),
            normalized=rng.random() < 0.85,
            **{flag: rng.random() < odds for flag in ("lstrip", "rstrip", "single_word")},
        )
        for _ in range(rng.randint(1, 4))
    ]
    normalizer = sequence(*rng.choices(steps, k=rng.randint(1, 4)))
    return tokens, normalizer, [*alphabet, *tokens, *tokens, "xyz", ".", "中文字。", "-" * rng.randrange(70)]


@pytest.mark.parametrize("seed", range(4))
def test_sequences_of_every_normalizer(seed, simd):
    rng, found = random.Random(f"{seed} {simd}"), 0
    for _ in range(250):
        tokens, normalizer, pieces = random_case(rng)
        fast, whole = with_and_without_windows(tokens, normalizer, follows_v1=rng.random() < 0.2)
        if rng.random() < 0.3:
            chosen = rng.sample(fast.tokens, rng.randint(1, len(fast.tokens)))
            fast, whole = fast.select(chosen), whole.select(chosen)
        for _ in range(12):
            text = "".join(rng.choices(pieces, k=rng.randrange(24)))
            context = (text, [(token, token.flags) for token in tokens], normalizer)
            spans, data = list(whole.spans(text)), text.encode()
            assert list(fast.spans(text)) == spans, context
            damaged = data[: (at := rng.randint(0, len(data)))] + data[at + rng.randrange(2) :]
            assert list(fast.spans(damaged)) == list(whole.spans(damaged)), (damaged, context)
            step = rng.randint(1, 9)
            chunks = [damaged[at : at + step] for at in range(0, len(damaged), step)]
            assert streamed(fast, chunks) == described(whole.split(damaged)), (damaged, step, context)
            assert fast.scrub(text, force=True) == whole.scrub(text, force=True), context
            assert fast.contains(damaged) == whole.contains(damaged), (damaged, context)
            found += len(spans)
    assert found > 3000


def test_scrubbing_where_joints_are_few():
    """Then only the text around them is searched again."""
    rng, uncovered = random.Random(0), 0
    for _ in range(600):
        tokens, normalizer, pieces = random_case(rng, STEPS)
        fast, whole = with_and_without_windows(tokens, normalizer)
        for _ in range(4):
            outer, inner = rng.choices(tokens, k=2)
            cut, (before, after) = rng.randrange(len(outer)), rng.choices(pieces, k=2)
            nested = (outer[:cut] + before * rng.choice([0, 1, 40])).upper() + inner + outer[cut:].upper() + after
            text = "".join(rng.sample([nested, nested, "-" * 1200, "." * 1200], 4))
            assert fast.scrub(text, force=True) == whole.scrub(text, force=True), (nested, tokens, normalizer)
            uncovered += whole.contains(whole.replace(text, lambda _: ""))
    assert uncovered > 100


def test_threads_cut_within_a_piece():
    rng = random.Random(0)
    for _ in range(40):
        tokens, normalizer, pieces = random_case(rng)
        splitter = Splitter(tokens, normalizer=normalizer)
        # The threads' shares meet in the middle.
        middle, padding = "".join(rng.choices(pieces, k=60)), "-" * (1 << 19)
        text = padding + middle + padding
        assert splitter.spans(text, threads=2) == splitter.spans(text), (middle, tokens, normalizer)


def test_files_in_tiny_blocks(tmp_path, monkeypatch):
    rng, settings = random.Random(0), _run.Settings
    for number in range(300):
        tokens, normalizer, pieces = random_case(rng, STEPS)
        splitter, whole = with_and_without_windows(tokens, normalizer)
        text = "z" + "".join(rng.choices([*pieces, "天地玄黄宇宙洪荒"], k=80)).replace("\0", "")
        source, target = tmp_path / "in.txt", tmp_path / f"{number}.txt"
        source.write_bytes(text.encode())
        monkeypatch.setattr(_run, "Settings", partial(settings, block_bytes=rng.randint(1, 40)))
        corpus.scrub(splitter, source, target, force=True)
        assert not whole.contains(target.read_bytes()), (text, tokens, normalizer)


def test_one_character_goes_to_the_first_of_two_tokens():
    assert list(Splitter([later("f"), later("i")], normalizer={"type": "NFKC"}).spans("ﬁ")) == [(0, 1, "f")]


def test_a_broken_character_is_not_the_last_one_of_unicode():
    splitter = Splitter([later("a\U0010ffff")], normalizer={"type": "Lowercase"})
    assert [len(splitter.spans(text)) for text in ("A\U0010ffff", "A\U0010ffff".encode())] == [1, 1]
    assert [len(splitter.spans(text)) for text in ("A\ud800", b"A\xff", b"A\xf4\x8f\xbf")] == [0, 0, 0]


def test_composing_can_end_a_word():
    """The stroke is a word character, and the sign that it makes is none."""
    splitter = Splitter([later("ab", single_word=True)], normalizer=NFC)
    assert list(splitter.spans("=\u0338ab")) == [(2, 4, "ab")]


def test_a_stream_waits_for_a_token_that_is_three_times_as_long_in_the_text():
    splitter = Splitter([later("각" * 8 + ">")], normalizer=NFC)
    text = ("." * 200 + "\u1100\u1161\u11a8" * 8 + ">" + "." * 200).encode()
    assert streamed(splitter, [bytes([byte]) for byte in text]) == [b"." * 200, ("각" * 8 + ">",), b"." * 200]


def test_each_row_of_a_column_is_a_piece():
    splitter = Splitter([later("<t>")], normalizer=LLAMA)
    assert [len(row) for row in splitter.arrow.split(pa.array(["a", "<t>b"])).to_pylist()] == [1, 2]


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_are_searched_together(seed):
    rng, found = random.Random(seed), 0
    for _ in range(400):
        tokens, normalizer, pieces = random_case(rng)
        fast, whole = with_and_without_windows(tokens, rng.choice([normalizer, normalizer, NFC]))
        for _ in range(8):
            text = "".join(rng.choices(pieces, k=rng.randrange(8)))
            cuts = sorted(rng.choices(range(len(text) + 1), k=3))
            rows = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
            column, context = pa.array(rows), (rows, [(token, token.flags) for token in tokens], fast.normalizer)
            spans = [[(span["start"], span["end"]) for span in row] for row in fast.arrow.spans(column).to_pylist()]
            assert spans == [[span[:2] for span in whole.spans(row)] for row in rows], context
            assert fast.arrow.contains(column).to_pylist() == list(map(whole.contains, rows)), context
            assert fast.arrow.scrub(column, force=True).to_pylist() == [whole.scrub(r, force=True) for r in rows], (
                context
            )
            found += sum(map(len, spans))
    assert found > 1000


COMMON = {
    "llama": LLAMA,
    "clip": sequence(NFC, replace("Regex", r"\s+", " "), {"type": "Lowercase"}),
    "sentencepiece": sequence(precompiled(TABLE), replace("Regex", " {2,}", " ")),
    "bert": BERT,
}


@pytest.mark.parametrize("name", COMMON)
@pytest.mark.parametrize("unit", ["naïve text ", "天地玄黄。"])
def test_plain_text_is_not_held(name, unit):
    stream = Splitter([later("<t>", lstrip=True)], normalizer=COMMON[name]).stream()
    assert len("".join(stream.feed(unit * 100))) > len(unit) * 100 - 8


@pytest.mark.parametrize("name", COMMON)
def test_a_long_line_is_read_in_blocks(name, tmp_path, monkeypatch):
    """Each block is searched as a text of its own, so a cut within a token would hide it."""
    (tmp_path / "in.txt").write_text("天地玄黄宇宙洪荒 <t>" * 300, "utf-8")
    monkeypatch.setattr(_run, "Settings", partial(_run.Settings, block_bytes=7))
    splitter = Splitter([later("<t>"), later("< >")], normalizer=COMMON[name])
    assert corpus.scan(splitter, tmp_path / "in.txt").total == 300


def real_map(shared, name):
    if name == "bert":
        return ["[CLS]", later("[E1]"), later("<url>"), later("kik", single_word=True)], BERT
    path = shared / "maps" / name / "tokenizer.json"
    return Splitter.from_file(path).tokens, json.loads(path.read_bytes())["normalizer"]


@pytest.mark.parametrize("name", ["llama-2", "clip", "donut-cord", "bert"])
def test_every_character_beside_real_tokens(shared, name):
    tokens, normalizer = real_map(shared, name)
    fast, whole = with_and_without_windows(tokens, normalizer)
    words = [token for token in fast.tokens if token.flags.normalized][:3]
    for first in range(0, sys.maxunicode + 1, 256):
        word = words[first // 256 % len(words)]
        characters = list(map(chr, range(first, first + 256)))
        # Ideographs and private or unassigned characters fill the other planes. They get fewer places.
        is_varied = first >> 16 < 2 or first >> 12 in (0x2F, 0xE0)
        form = f"@ {word}# @{word}#{word[0]}@{word[1:]} @{word[1:]} {word[:-1]}@ {word}@" if is_varied else f" {word}@"
        text = "".join(form.replace("@", c) for c in characters)
        assert fast.spans(text) == whole.spans(text), hex(first)
