"""Seeded maps and texts, for the comparisons with either release of `tokenizers`."""

from tokenizers import Regex, normalizers
from toksplit import Token

NORMALIZERS = {
    "none": None,
    "nfc": normalizers.NFC(),
    "nfkc": normalizers.NFKC(),
    "bert": normalizers.BertNormalizer(),
    "llama": normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
    "regex": normalizers.Sequence([normalizers.Replace(Regex(r"\s+"), " "), normalizers.Lowercase()]),
    "strip": normalizers.Strip(),
}
ALPHABETS = ["ab ", "aB<> \n_", "ae\u0301é<\u0338 ", "a<＜界\u3000😀"]


def random_tokens(rng, alphabet, normalizer, strips_safely=False):
    """Leaves out the maps on which the reference is wrong or random. The docs list those."""
    tokens, forms = [], set()
    for _ in range(rng.randint(1, 6)):
        content = "".join(rng.choices(alphabet, k=rng.randint(1, 4)))
        flags = {flag: rng.random() < 0.3 for flag in ("lstrip", "rstrip", "single_word", "normalized", "special")}
        form = normalizer.normalize_str(content) if normalizer and flags["normalized"] else content
        if form and not {form, content} & forms:
            forms |= {form, content}
            tokens.append((Token(content, **flags), form))
    strips = {token.flags.normalized for token, _ in tokens if token.flags.rstrip and not strips_safely}
    return [token for token, form in tokens if not (form[0].isspace() and token.flags.normalized in strips)]


def random_text(rng, pieces):
    padding = "." * rng.choice([0, 0, rng.randrange(130)])
    return padding + "".join(rng.choices(pieces, k=rng.randrange(16)))
