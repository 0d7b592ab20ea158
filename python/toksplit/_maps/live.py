"""The tokens of a live tokenizer. Each library is known by its attributes, so that none is imported."""

from __future__ import annotations

import json
from typing import Any

from toksplit._core import TokenMapError
from toksplit._maps import FLAGS, Definition, Entry


def read_tokenizer(tokenizer: Any) -> Definition:
    origin = type(tokenizer).__name__
    if hasattr(tokenizer, "special_tokens_set"):  # tiktoken
        contents = sorted(tokenizer.special_tokens_set)
        ids = (tokenizer.encode(content, allowed_special="all")[0] for content in contents)
        return Definition(origin, [{"content": c, "id": id} for c, id in zip(contents, ids, strict=True)], None, {})

    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(backend, "get_added_tokens_decoder"):  # tokenizers, alone or inside transformers
        tokens = _entries(backend.get_added_tokens_decoder())
        normalizer = _normalizer(origin, backend.normalizer, tokens)
    elif hasattr(tokenizer, "added_tokens_decoder"):  # transformers, written in Python
        tokens, normalizer = _entries(tokenizer.added_tokens_decoder), None
    else:
        raise TypeError(f"expected a tokenizer from tokenizers, transformers or tiktoken, not {origin}")

    known = {token["content"] for token in tokens}
    named = getattr(tokenizer, "special_tokens_map", {})
    roles = {role: content for role, content in named.items() if isinstance(content, str) and content in known}
    skips_special = getattr(tokenizer, "split_special_tokens", getattr(backend, "encode_special_tokens", False))
    return Definition(origin, tokens, normalizer, roles, bool(skips_special))


def _entries(added: dict[int, Any]) -> list[Entry]:
    return [{"id": id} | {key: getattr(token, key) for key in ("content", *FLAGS)} for id, token in added.items()]


def _normalizer(origin: str, normalizer: Any, tokens: list[Entry]) -> object:
    try:
        return None if normalizer is None else json.loads(normalizer.__getstate__())
    except Exception as error:  # tokenizers raises no narrower class
        if any(token["normalized"] for token in tokens):
            raise TokenMapError(f"{origin}: its normalizer is custom Python code, which cannot be copied") from error
        return None
