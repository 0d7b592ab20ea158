"""Seeded comparisons with Hugging Face `tokenizers`, `transformers` and `tiktoken`."""

import json
import random

import pytest
import tokenizers
from support import described, in_bytes, reference, reference_spans, streamed
from tokenizers import Regex, normalizers
from toksplit import Splitter, Token, TokenMapError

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
HUB_MODELS = ["FacebookAI/roberta-base", "google-bert/bert-base-uncased", "google-t5/t5-small", "openai-community/gpt2"]


def random_tokens(rng, alphabet, normalizer):
    """Leaves out the maps on which the reference is wrong or random. The docs list those."""
    tokens, forms = [], set()
    for _ in range(rng.randint(1, 6)):
        content = "".join(rng.choices(alphabet, k=rng.randint(1, 4)))
        flags = {flag: rng.random() < 0.3 for flag in ("lstrip", "rstrip", "single_word", "normalized", "special")}
        form = normalizer.normalize_str(content) if normalizer and flags["normalized"] else content
        if form and not {form, content} & forms:
            forms |= {form, content}
            tokens.append((Token(content, **flags), form))
    strips = {token.flags.normalized for token, _ in tokens if token.flags.rstrip}
    return [token for token, form in tokens if not (form[0].isspace() and token.flags.normalized in strips)]


def random_text(rng, pieces):
    padding = "." * rng.choice([0, 0, rng.randrange(130)])
    return padding + "".join(rng.choices(pieces, k=rng.randrange(16)))


def without_overlaps(spans):
    """Where one character normalizes to parts of two tokens, the reference gives it to both."""
    kept = []
    for start, end, token in spans:
        start = max(start, kept[-1][1]) if kept else start
        kept += [(start, end, token)] * (start < end)
    return kept


def assert_agrees(splitter, tokenizer, texts):
    for text, spans in zip(texts, reference_spans(tokenizer, texts), strict=True):
        assert list(splitter.spans(text)) == without_overlaps(spans), (text, splitter.tokens)
        assert list(splitter.spans(text.encode())) == in_bytes(text, without_overlaps(spans))
        assert streamed(splitter, [text[at : at + 3] for at in range(0, len(text), 3)]) == described(
            splitter.split(text)
        )


@pytest.mark.parametrize("name", NORMALIZERS)
def test_random_maps(name, simd):
    rng = random.Random(f"{name} {simd}")
    for _ in range(300):
        alphabet = rng.choice(ALPHABETS)
        tokens = random_tokens(rng, alphabet, NORMALIZERS[name])
        tokenizer = reference(tokens, NORMALIZERS[name])
        tokenizer.encode_special_tokens = rng.random() < 0.2
        texts = [random_text(rng, [*alphabet, *tokens]) for _ in range(10)]
        assert_agrees(Splitter.from_tokenizer(tokenizer), tokenizer, texts)


@pytest.mark.parametrize("pattern", [" +$", "^ +", "[[:space:]]+", "[[:alpha:]]", r"\h"])
def test_regexes_follow_oniguruma(pattern):
    tokenizer = reference([Token("<1>\n2", normalized=True)], normalizers.Replace(Regex(pattern), ""))
    texts = ["<1>  \n2", "<1>\n  2", "<1>\u3000\n2", "<é1>\n2", "<f1>\n2 \n"]
    assert any(reference_spans(tokenizer, texts))
    assert_agrees(Splitter.from_tokenizer(tokenizer), tokenizer, texts)


def assert_agrees_on_real_map(splitter, normalizer):
    rng = random.Random(0)
    texts = []
    for _ in range(500):
        tokens = rng.choices(splitter.tokens, k=4)
        changed = [tokens[0].upper(), tokens[1].lower(), tokens[2][:-1], tokens[3].replace("<", "＜")]
        texts.append(random_text(rng, [*tokens, *changed, *" \n\t_a界", "  ", "word", "e\u0301", "\u0338", "😀"]))
    assert_agrees(splitter, reference(splitter.tokens, normalizer), texts)


def definitions(splitter):
    return {token.id: (str(token), token.flags._asdict()) for token in splitter.tokens}


def added_tokens(decoder):
    flags = Token("").flags._fields
    return {id: (token.content, {flag: getattr(token, flag) for flag in flags}) for id, token in decoder.items()}


def test_shared_tokenizer_files(shared):
    for path in sorted(shared.glob("maps/*/tokenizer.json")):
        content = json.loads(path.read_bytes())
        content["model"]["merges"] = []
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(content))
        assert definitions(Splitter.from_file(path)) == added_tokens(tokenizer.get_added_tokens_decoder())
        assert_agrees_on_real_map(Splitter.from_file(path), tokenizer.normalizer)
        assert_agrees_on_real_map(Splitter.from_pretrained(path.parent), tokenizer.normalizer)


def test_shared_maps_with_no_normalizer(shared):
    for folder in sorted(shared.glob("maps/*/tokenizer_config.json")):
        if not (folder.parent / "tokenizer.json").exists():
            assert_agrees_on_real_map(Splitter.from_pretrained(folder.parent), None)


@pytest.mark.parametrize("name", HUB_MODELS)
def test_hub_models(name, hub):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    saved = tokenizers.Tokenizer.from_file(hub.hf_hub_download(name, "tokenizer.json"))
    assert definitions(Splitter.from_pretrained(name)) == added_tokens(saved.get_added_tokens_decoder())
    assert_agrees_on_real_map(Splitter.from_pretrained(name), saved.normalizer)
    assert Splitter.from_pretrained(name, local_files_only=True) == Splitter.from_pretrained(name)

    tokenizer.add_tokens(["[E1]", "Zürichsee", tokenizers.AddedToken("covid", single_word=True)])
    splitter = Splitter.from_tokenizer(tokenizer)
    assert definitions(splitter) == added_tokens(tokenizer.added_tokens_decoder)
    assert splitter.roles == {role: v for role, v in tokenizer.special_tokens_map.items() if isinstance(v, str)}
    assert_agrees_on_real_map(splitter, tokenizer.backend_tokenizer.normalizer)


def test_transformers_tokenizers():
    import transformers

    fast = transformers.PreTrainedTokenizerFast(
        tokenizer_object=reference([Token("<a>", special=False)]), eos_token="<e>"
    )
    splitter = Splitter.from_tokenizer(fast)
    assert (splitter.roles, described(splitter.split("<a><e>"))) == ({"eos_token": "<e>"}, [("<a>",), ("<e>",)])
    fast.split_special_tokens = True
    assert described(Splitter.from_tokenizer(fast).split("<a><e>")) == [("<a>",), "<e>"]

    in_python = transformers.ByT5Tokenizer()
    assert definitions(Splitter.from_tokenizer(in_python)) == added_tokens(in_python.added_tokens_decoder)


def test_tiktoken():
    import tiktoken

    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("t", pat_str=".", mergeable_ranks=ranks, special_tokens={"<b>": 301, "<c>": 300})
    assert [(token, token.id) for token in Splitter.from_tokenizer(encoding).tokens] == [("<c>", 300), ("<b>", 301)]


def test_a_custom_normalizer_is_refused_only_if_needed():
    class Custom:
        def normalize(self, text):
            text.lowercase()

    custom = normalizers.Normalizer.custom(Custom())
    assert Splitter.from_tokenizer(reference([Token("A")], custom)).split("aA") == ["a", "A"]
    with pytest.raises(TokenMapError, match="custom"):
        Splitter.from_tokenizer(reference([Token("A", normalized=True)], custom))


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="not str"):
        Splitter.from_tokenizer("gpt2")
