"""The formats of map files: how each is recognised, and how it is read."""

from collections.abc import Callable
from typing import NamedTuple

from toksplit._maps import ADDED_TOKENS, CONFIG, SPECIAL_TOKENS, TOKENIZER, MapFile, gguf, shapes, vocabularies
from toksplit._maps.source import Source, open_source


class Format(NamedTuple):
    names: tuple[str, ...]
    """What a model's folder calls such a file, as glob patterns. An exact `.json` name settles a file's format."""
    recognises: Callable[[Source], bool]
    read: Callable[[Source], MapFile]
    rank: int | None = None
    """For a format that holds a whole vocabulary: of a model's files, only the one of the lowest rank is read."""


# Tried in this order. Those that are known by their first bytes come first, so that no large file is read whole.
FORMATS = (
    Format(("*.gguf",), gguf.is_gguf, gguf.read_gguf, rank=4),
    Format(
        ("tokenizer.model", "spiece.model", "tokenizer.model.v*"),
        vocabularies.is_sentencepiece,
        vocabularies.read_sentencepiece,
        rank=2,
    ),
    Format(("*.tiktoken", "tiktoken.model"), vocabularies.is_tiktoken, vocabularies.refuse_tiktoken, rank=3),
    Format((), shapes.is_list, shapes.read_list),
    Format((TOKENIZER,), shapes.is_tokenizer, shapes.read_tokenizer, rank=0),
    Format(("tekken.json", "*tekken*.json"), vocabularies.is_tekken, vocabularies.read_tekken, rank=1),
    Format((ADDED_TOKENS,), shapes.is_ids, shapes.read_ids),
    Format((CONFIG, SPECIAL_TOKENS), lambda source: True, shapes.read_config),
)

VOCABULARY_NAMES = [
    name for _, names in sorted((row.rank, row.names) for row in FORMATS if row.rank is not None) for name in names
]

WORD_LISTS = ("vocab.json", "vocab.txt")
"""Vocabularies that give ids, but do not say which of their words are tokens."""


def read_map(path: str) -> MapFile:
    with open_source(path) as source:
        by_name = (row for row in FORMATS if source.name.endswith(".json") and source.name in row.names)
        row = next(by_name, None) or next(row for row in FORMATS if row.recognises(source))
        return row.read(source)


def read_word_list(path: str) -> dict[str, int]:
    with open_source(path) as source:
        if source.name.endswith(".json"):
            return {word: id for word, id in shapes.top_object(source).items() if type(id) is int}
        return {line.decode(errors="replace").rstrip(): id for id, line in enumerate(source.data.splitlines())}
