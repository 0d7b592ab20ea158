"""The tokens of a live tokenizer. Each library is known by its attributes, so that none is imported."""

import json
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from toksplit._core import TokenMapError
from toksplit._maps import FLAGS, TOKENIZER, Definition, Entry, MapFile
from toksplit._maps.merge import Model, merge
from toksplit._maps.shapes import read_tokenizer as read_tokenizer_file
from toksplit._maps.source import Source


def read_tokenizer(tokenizer: Any) -> Definition:
    origin = type(tokenizer).__name__
    if hasattr(tokenizer, "special_tokens_set"):  # tiktoken, whose public calls mistake one token for another
        return Definition(origin, _numbered(tokenizer._special_tokens), None, {})

    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    definition = _read_backend(origin, backend)
    tokens = {token["content"]: token for token in definition.tokens}
    skipped = []
    if getattr(tokenizer, "split_special_tokens", getattr(backend, "encode_special_tokens", False)):
        # The tokenizers that are written in Python then split on no token at all.
        skips_all = backend is tokenizer and hasattr(tokenizer, "added_tokens_decoder")
        skipped = [content for content, token in tokens.items() if skips_all or token.get("special", True)]
    for content in tokens.keys() & getattr(tokenizer, "all_special_tokens", ()):
        tokens[content]["special"] = True
    named = getattr(tokenizer, "special_tokens_map", {})
    roles = {role: content for role, content in named.items() if isinstance(content, str) and content in tokens}
    return definition._replace(roles=definition.roles | roles, skipped=skipped)


def _read_backend(origin: str, backend: Any) -> Definition:
    if hasattr(backend, "compile") and hasattr(backend, "to_str"):  # tokenizers 1.x
        return _read_saved(origin, backend.to_str().encode())
    if hasattr(backend, "decode_tokens") and hasattr(backend, "added_tokens"):
        # Its CompiledTokenizer, which shows its normalizer and its roles only in its pickle.
        return _read_saved(origin, backend.__reduce__()[1][0])
    if hasattr(backend, "get_added_tokens_decoder"):  # tokenizers 0.x
        tokens = _entries(backend.get_added_tokens_decoder())
        return Definition(origin, tokens, _normalizer(origin, backend.normalizer, tokens), {})
    if isinstance(decoder := getattr(backend, "added_tokens_decoder", None), Mapping):  # transformers, in Python
        return Definition(origin, _entries(decoder), None, {})
    if hasattr(backend, "all_special_ids"):  # transformers, on mistral-common
        ids = backend.all_special_ids
        return Definition(origin, _numbered(dict(zip(backend.convert_ids_to_tokens(ids), ids, strict=True))), None, {})
    raise TypeError(f"expected a tokenizer from tokenizers, transformers or tiktoken, not {origin}")


def _read_saved(origin: str, data: bytes) -> Definition:
    file = read_tokenizer_file(Source(TOKENIZER, BytesIO(data)))
    file.default_roles, file.follows_v1 = {}, True
    return merge(origin, Model(file, MapFile(), MapFile(), MapFile()))


def _numbered(ids: Mapping[str, int]) -> list[Entry]:
    return [{"content": content, "id": ids[content]} for content in sorted(ids)]


def _entries(added: Mapping[int, Any]) -> list[Entry]:
    return [{"id": id} | {key: getattr(token, key) for key in ("content", *FLAGS)} for id, token in added.items()]


def _normalizer(origin: str, normalizer: Any, tokens: list[Entry]) -> object:
    try:
        return None if normalizer is None else json.loads(normalizer.__getstate__())
    except Exception as error:  # tokenizers raises no narrower class
        if any(token["normalized"] for token in tokens):
            raise TokenMapError(f"{origin}: its normalizer is custom Python code, which cannot be copied") from error
        return None
