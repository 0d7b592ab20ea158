"""One map from one file, or from the files of a model."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from toksplit._core import TokenMapError
from toksplit._maps import Definition, Entry
from toksplit._maps.shapes import ADDED_TOKENS, CONFIG, SPECIAL_TOKENS, TOKENIZER, MapFile


def read_file(path: str | os.PathLike[str]) -> Definition:
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Load it with Splitter.from_pretrained")
    return _merge(str(path), [MapFile(path)], None)


def read_model(origin: str, find: Callable[[str], Path | None]) -> Definition:
    """Merges a model's files. `find` gives the path of the file with a name, if the model has it."""

    def read(name: str) -> MapFile | None:
        path = find(name)
        return MapFile(path) if path else None

    config, tokenizer = read(CONFIG), read(TOKENIZER)
    # As in `transformers`, the two newer files together replace the older ones.
    older = [] if config and config.defined and tokenizer else [read(SPECIAL_TOKENS), read(ADDED_TOKENS)]
    files = [file for file in (config, tokenizer, *older) if file]
    if not files:
        raise TokenMapError(f"{origin}: no tokens: it has no {TOKENIZER}, {CONFIG}, {SPECIAL_TOKENS} or {ADDED_TOKENS}")
    return _merge(origin, files, tokenizer)


def _merge(origin: str, files: list[MapFile], tokenizer: MapFile | None) -> Definition:
    """An earlier file wins over a later one, and a definition over a mere name or id."""
    tokens: dict[str, Entry] = {}
    # Of a file's own definitions the last wins, as in the constructor.
    defined = [entry for file in files for entry in {e["content"]: e for e in file.defined}.values()]
    named = [entry for file in files for entry in file.named]
    for entry in defined:
        tokens.setdefault(entry["content"], entry)
    described = set(tokens)
    for entry in named:
        if entry["content"] not in described:
            tokens[entry["content"]] = entry | tokens.get(entry["content"], {})
    for entry in (entry for file in files for entry in file.numbered):
        known = tokens.setdefault(entry["content"], entry)
        if known.get("id") is None:
            known["id"] = entry["id"]
    tokens.pop("", None)
    if not tokens:
        raise TokenMapError(f"{origin}: no tokens are defined here. Pass a {TOKENIZER}, a {CONFIG}, or their folder")

    roles: dict[str, str] = {}
    for file in files:
        roles = file.roles | roles
    for content in roles.values():
        tokens[content]["special"] = True
    if tokenizer and (unnumbered := [entry for entry in tokens.values() if entry.get("id") is None]):
        vocabulary = tokenizer.vocabulary()
        for entry in unnumbered:
            entry["id"] = vocabulary.get(entry["content"])
    normalizer = next((file.normalizer for file in files if file.normalizer is not None), None)
    return Definition(origin, list(tokens.values()), normalizer, roles)
