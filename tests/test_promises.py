"""What the guards promise, on seeded maps with colliding tokens and on the real maps, with `tokenizers` as judge."""

import json
import random
from collections import Counter

import pytest
import tokenizers
from support import reference
from test_reference import ALPHABETS, NORMALIZERS, random_tokens
from test_rules import NO_ESCAPES
from toksplit import Splitter

# No token holds these, and no normalizer here makes anything else of them.
FILLER = "789"
SEPARATOR = "~"


def normalizer_from(definition):
    state = json.loads(reference([]).to_str()) | {"normalizer": definition}
    return tokenizers.Tokenizer.from_str(json.dumps(state)).normalizer


def is_subsequence(short, long):
    rest = iter(long)
    return all(character in rest for character in short)


class Judge:
    """Checks the guards of one selection."""

    def __init__(self, whole, splitter, normalizer):
        self.whole, self.splitter, self.tokenizer = whole, splitter, reference(whole.tokens, normalizer)
        self.names = {id: token.content for id, token in self.tokenizer.get_added_tokens_decoder().items()}
        self.selected, self.markers = set(splitter.selected), set(splitter.select(markers=True).selected)
        self.outcomes = Counter()

    def seen(self, text):
        """The tokens that anyone finds in `text`."""
        theirs = {self.names[id] for id in self.tokenizer.encode(text).ids if id}
        literal = {token for token in self.selected if token in text}
        return {*theirs, *literal, *self.whole.count(text), *self.splitter.count(text)}

    def check(self, text, filler):
        splitter, context = self.splitter, (text, [(token, token.flags) for token in self.whole.tokens[:8]])
        clean = splitter.scrub(text, force=True)
        assert not self.seen(clean) & self.selected, context
        assert splitter.contains(text) == splitter.contains(text.encode()) == (clean != text), context
        assert splitter.scrub(text.encode(), force=True) == clean.encode(), context
        assert is_subsequence(clean, text), context
        assert [c for c in clean if c in filler] == [c for c in text if c in filler], context
        self.outcomes["scrubbed"] += clean != text

        try:
            escaped = splitter.escape(text, SEPARATOR)
        except ValueError as error:
            assert "one character" in str(error), context  # noqa: PT017
            return
        assert not self.seen(escaped) & self.markers, context
        assert escaped.replace(SEPARATOR, "") == text, context
        assert splitter.escape(text.encode(), SEPARATOR) == escaped.encode(), context
        self.outcomes["escaped"] += escaped != text


@pytest.mark.parametrize("name", [*NORMALIZERS, "precompiled"])
def test_colliding_tokens(name):
    rng, outcomes = random.Random(name), Counter()
    normalizer = normalizer_from(NO_ESCAPES) if name == "precompiled" else NORMALIZERS[name]
    for _ in range(600):
        alphabet = rng.choice([*ALPHABETS, "aA<|\x1b"])
        tokens = random_tokens(rng, alphabet, normalizer)
        whole = Splitter.from_tokenizer(reference(tokens, normalizer))
        if not tokens:
            continue
        judge = Judge(whole, whole.select(rng.sample(tokens, rng.randint(1, len(tokens)))), normalizer)
        pieces = [*alphabet, *tokens, *(token.upper() for token in tokens), *FILLER]
        for _ in range(10):
            judge.check("".join(rng.choices(pieces, k=rng.randrange(14))), FILLER)
        outcomes += judge.outcomes
    assert min(outcomes["scrubbed"], outcomes["escaped"]) > 500


def test_real_maps(shared):
    rng = random.Random(0)
    for config in sorted(shared.glob("maps/*/tokenizer_config.json")):
        whole = Splitter.from_pretrained(config.parent)
        markers = whole.select(markers=True)
        judge, tokens = Judge(whole, markers, normalizer_from(whole.normalizer)), markers.selected
        for _ in range(150):
            outer, inner, other = rng.choices(tokens, k=3)
            cut = rng.randrange(len(outer))
            disguised = [other.upper(), other.replace("<", "＜"), "\x1b".join(other), outer[:cut] + inner + outer[cut:]]
            pieces = [outer, *disguised, *" \n\x1b\u0338界", "word", "$", "$"]
            judge.check("".join(rng.choices(pieces, k=rng.randrange(9))), "$")
        assert min(judge.outcomes["scrubbed"], judge.outcomes["escaped"]) > 30, config
