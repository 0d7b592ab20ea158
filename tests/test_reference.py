"""Seeded comparisons with Hugging Face `tokenizers`, `transformers` and `tiktoken`."""

import json
import random
from pathlib import Path

import pytest
import tokenizers
from random_maps import ALPHABETS, NORMALIZERS, random_text, random_tokens
from support import described, in_bytes, reference, reference_spans, streamed
from tokenizers import Regex, normalizers
from toksplit import Splitter, Token, TokenMapError

HUB_MODELS = ["FacebookAI/roberta-base", "google-bert/bert-base-uncased", "google-t5/t5-small", "openai-community/gpt2"]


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
    expected = {
        id: (t, flags | {"special": True}) for id, (t, flags) in added_tokens(in_python.added_tokens_decoder).items()
    }
    assert not in_python.added_tokens_decoder[0].special
    assert definitions(Splitter.from_tokenizer(in_python)) == expected
    in_python.add_tokens(["<a>"])
    in_python.split_special_tokens = True
    assert (in_python.tokenize("<a>"), Splitter.from_tokenizer(in_python).selected) == (["<", "a", ">"], ())


def test_special_tokens_that_are_split_as_text():
    import transformers

    backend = reference([Token(content, special=False) for content in ("<listed>", "<plain>")])
    fast = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<e>", extra_special_tokens=["<listed>"], split_special_tokens=True
    )
    text = "<listed><e><plain>"
    found = [token.id for _, _, token in Splitter.from_tokenizer(fast).spans(text)]
    assert found == [id for id in fast.encode(text) if id] == [1, 2]


@pytest.mark.integration
def test_mistral_common():
    import mistral_common
    import transformers

    path = Path(mistral_common.__file__).parent / "data/tekken_240911.json"
    live = Splitter.from_tokenizer(transformers.MistralCommonBackend(path))
    assert (live, len(live.tokens)) == (Splitter.from_file(path), 1000)


def test_tiktoken():
    import tiktoken

    ids = {"<a>": 300, "<a>x": 301, "<a>xy": 302, "b": 303}
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("t", pat_str=".", mergeable_ranks=ranks, special_tokens=ids)
    assert {token: token.id for token in Splitter.from_tokenizer(encoding).tokens} == ids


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
