"""Normalizing only windows gives what normalizing whole pieces gives."""

import json
import random
import struct
import sys
from base64 import b64encode

import pytest
from support import described, streamed
from test_rules import BERT, LLAMA, NFC, later
from toksplit import Splitter, Token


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


def with_and_without_windows(tokens, normalizer):
    """A regex that looks around has no shortcut, and this one never matches."""
    whole = sequence(normalizer, replace("Regex", "(?!)", ""))
    return Splitter(tokens, normalizer=normalizer), Splitter(tokens, normalizer=whole)


TABLE = {"\x1b": "", "＜": "<", "\r": " ", "\n": " ", "ﬁ": "fi", "e\u0301": "é", "b\u0301": "<", "\u0600": "a", "¨": " \u0308"}
STEPS = [
    *({"type": name} for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel")),
    BERT,
    BERT | {"clean_text": False, "strip_accents": False},
    precompiled(TABLE),
    precompiled({"a": "bb", "\u0301": "", "B": "", "\r": "<"}),
    *({"type": "Strip", "strip_left": left, "strip_right": right} for left, right in [(1 > 0, False), (False, True), (True, True)]),
    *({"type": "Prepend", "prepend": text} for text in ("▁", " ", "<a", "\u0301")),
    *(replace("String", *pair) for pair in [(" ", "▁"), ("a", ""), ("é", "<"), ("B", "a "), ("ab", "<"), ("aa", "a"), ("< ", "")]),
    *(replace("Regex", *pair) for pair in [(r"\s+", " "), (" {2,}", "▁"), ("[ab]+", "e"), (r"\n", "a"), ("[^a<]{3,}", "b ")]),
    *(replace("Regex", *pair) for pair in [(" +", ""), ("a.b", "<"), ("^a", "b"), ("a+?b", "<")]),
]  # fmt: skip
ALPHABETS = [
    "ab< ",
    "aB<> \n\r_",
    "abe\u0301é<\u0338\u0323 ",
    "a<＜界\u3000😀▁",
    "ab\x1b< \u0301B",
    "fiﬁİ¨\u0600\u200d<\0",
    "\u1100\u1161\u11a8가각a 🇩क\u094d",
]


def random_case(rng):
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
    normalizer = sequence(*rng.choices(STEPS, k=rng.randint(1, 4)))
    return tokens, normalizer, [*alphabet, *tokens, *tokens, "xyz", ".", "中文字。", "-" * rng.randrange(70)]


@pytest.mark.parametrize("seed", range(4))
def test_sequences_of_every_normalizer(seed, simd):
    rng, found = random.Random(f"{seed} {simd}"), 0
    for _ in range(250):
        tokens, normalizer, pieces = random_case(rng)
        fast, whole = with_and_without_windows(tokens, normalizer)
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
            found += len(spans)
    assert found > 3000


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
        # Planes 4 to 13 are empty, and 15 and 16 are private, so they get one place and not all.
        is_used = first >> 16 in (0, 1) or first >> 12 in (0x2F, 0xE0)
        form = f"@ {word}# @{word}#{word[0]}@{word[1:]} @{word[1:]} {word[:-1]}@ {word}@" if is_used else ""
        characters = list(map(chr, range(first, first + 256)))
        text = "".join(form.replace("@", c) for c in characters) + f" {word}".join(characters[:: 1 if ALL else 16])
        assert fast.spans(text) == whole.spans(text), hex(first)


ALL = True
