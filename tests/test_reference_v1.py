"""Seeded comparisons with `tokenizers` 1.x. It gives no offsets, so these compare what it makes of each part."""

import json
import random

import pytest
import tokenizers
from map_files import summary
from random_maps import ALPHABETS, NORMALIZERS, random_text, random_tokens
from support import described, streamed
from tokenizers import AddedToken, Regex, Tokenizer, normalizers
from toksplit import Splitter, Token

pytestmark = pytest.mark.skipif(
    not tokenizers.__version__.startswith("1."), reason="needs tokenizers 1.x, with which `make test` runs it again"
)


def reference(tokens, normalizer=None):
    """A tokenizer that gives id 0 for each plain part."""
    tokenizer = Tokenizer(tokenizers.models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.normalizer = normalizer
    tokenizer.add_tokens([AddedToken(str(token), **token.flags._asdict()) for token in tokens])
    return tokenizer


class WithNormalizeStr:
    """Gives a normalizer the call that it had before 1.x."""

    def __init__(self, normalizer):
        self.normalizer = normalizer

    def normalize_str(self, text):
        return reference([Token(text, normalized=True)], self.normalizer).compile().id_to_token(1) or ""


def assert_agrees(splitter, tokenizer, texts, skips_special=False):
    compiled = tokenizer.compile()
    for text in texts:
        expected = compiled.encode(text, encode_special_tokens=skips_special).ids
        parts = splitter.split(text)
        found = [part.id if isinstance(part, Token) else 0 for part in parts]
        if tokenizer.normalizer is not None:
            # A normalizer can add or delete plain text.
            found, expected = (list(filter(None, ids)) for ids in (found, expected))
        assert found == expected, (text, summary(splitter))
        assert streamed(splitter, [text[at : at + 3] for at in range(0, len(text), 3)]) == described(parts)


@pytest.mark.parametrize("name", NORMALIZERS)
def test_random_maps(name, simd):
    rng, normalizer = random.Random(f"{name} {simd}"), NORMALIZERS[name]
    # BERT puts spaces around a Chinese character, which the reference can then give to two tokens.
    alphabets = [alphabet for alphabet in ALPHABETS if name != "bert" or "界" not in alphabet]
    for _ in range(300):
        alphabet, skips_special = rng.choice(alphabets), rng.random() < 0.2
        tokens = random_tokens(rng, alphabet, WithNormalizeStr(normalizer), strips_safely=True)
        tokenizer = reference(tokens, normalizer)
        splitter = Splitter.from_tokenizer(tokenizer)
        texts = [random_text(rng, [*alphabet, *tokens]) for _ in range(10)]
        assert_agrees(splitter.select(special=False) if skips_special else splitter, tokenizer, texts, skips_special)


def test_every_form_loads_alike(tmp_path):
    tokens = [Token("ab", single_word=True), Token("bc", normalized=True, special=False)]
    content = json.loads(reference(tokens, normalizers.Lowercase()).to_str())
    tokenizer = Tokenizer.from_str(json.dumps(content | {"role_to_token": {"eos_token": "ab"}}))
    tokenizer.save(tmp_path / "tokenizer.json")
    live = Splitter.from_tokenizer(tokenizer)
    assert live == Splitter.from_tokenizer(tokenizer.compile()) == Splitter.from_pretrained(tmp_path)
    assert (live.roles, live.normalizer) == ({"eos_token": "ab"}, {"type": "Lowercase"})
    assert summary(live) == {"ab": (1, "single_word", "special"), "bc": (2, "normalized")}
    assert summary(Splitter([AddedToken("a", lstrip=True, control=True)])) == {"a": (None, "lstrip", "normalized")}


@pytest.mark.parametrize("syntax", ["fancy_regex", "oniguruma"])
@pytest.mark.parametrize("pattern", [" +$", "(?m)^ +", "[a-f]", " {2}+", r"(?<=>) *"])
def test_regexes_follow_their_syntax(pattern, syntax):
    tokenizer = reference([Token("<1>\n2", normalized=True)], normalizers.Replace(Regex(pattern, syntax=syntax), ""))
    texts = ["<1>\n2", "<1>  \n2", "<1>\n    2", "<1>   \n2", "<é1>\n2", "<f1>\n2 \n"]
    assert_agrees(Splitter.from_tokenizer(tokenizer), tokenizer, texts)


def test_the_regex_engine_is_the_release_that_tokenizers_uses():
    """In that one, a flag outlasts its group."""
    deletion = normalizers.Replace(Regex("((?i)x)F", syntax="fancy_regex"), "")
    tokenizer = reference([Token("<1>", normalized=True)], deletion)
    splitter = Splitter.from_tokenizer(tokenizer)
    assert splitter.split("<xf1>") == ["<1>"]
    assert_agrees(splitter, tokenizer, ["<xf1>"])


@pytest.mark.parametrize("name", ["clip", "donut-cord", "modernbert", "phi-3-mini", "roberta-base", "t5-small"])
def test_shared_maps_saved_again(name, shared, tmp_path):
    tokenizer = Tokenizer.from_file(shared / "maps" / name / "tokenizer.json")
    tokenizer.save(tmp_path / "tokenizer.json")
    splitter, rng = Splitter.from_pretrained(tmp_path), random.Random(0)
    assert {t.id: t for t in splitter.tokens} == {id: t.content for id, t in tokenizer.compile().added_tokens.items()}
    pieces = [*rng.choices(splitter.tokens, k=8), splitter.tokens[-1].upper(), " ", "  ", "\n", "word", "e\u0301"]
    small = reference(splitter.tokens, tokenizer.normalizer)
    renumbered = Splitter.from_tokenizer(small)
    texts = [random_text(rng, pieces) for _ in range(300)]
    assert_agrees(renumbered, small, texts)
    assert splitter.split_batch(texts) == renumbered.split_batch(texts)
