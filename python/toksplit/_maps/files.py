"""One map from one file, or from the files of a model."""

import os
from collections.abc import Callable
from contextlib import suppress

from toksplit._core import TokenMapError
from toksplit._maps import (
    ADDED_TOKENS,
    ASK_THE_TOKENIZER,
    CONFIG,
    SPECIAL_TOKENS,
    TOKENIZER,
    Definition,
    Entry,
    MapFile,
    TokensElsewhereError,
)
from toksplit._maps.formats import VOCABULARY_NAMES, WORD_LISTS, read_map, read_word_list
from toksplit._maps.merge import Model, merge

_CLASSES_THAT_ADD_PIECES = ("CodeLlama", "Lasr", "Pegasus", "VideoPrism")

Find = Callable[[str], list[str]]
"""Gives a model's files that match a name or a glob pattern."""


class NotCachedError(TokenMapError):
    """A model may have a file, but that cannot be known offline."""


def read_file(path: str | os.PathLike[str]) -> Definition:
    path = os.path.expanduser(os.fsdecode(path))
    if os.path.isdir(path):
        raise IsADirectoryError(f"{path} is a folder. Load it with Splitter.from_pretrained")
    return define_alone(path, read_map(path))


def define_alone(origin: str, file: MapFile) -> Definition:
    """The map of a file that stands for a whole model."""
    # Only `transformers` makes a token of what a `tokenizer.json` pads with.
    file.default_roles = {}
    place = "config" if file.settings else "added_tokens" if file.numbered else "base"
    return _define(origin, Model(*(file if field == place else MapFile() for field in Model._fields)))


def read_folder(folder: str) -> Definition:
    def find(name: str) -> list[str]:
        if "*" in name:
            from glob import glob

            return [os.path.join(folder, match) for match in sorted(glob(name, root_dir=folder))]
        path = os.path.join(folder, name)
        # A link that leads nowhere must fail, and not pass for a file that the model lacks.
        return list(filter(os.path.lexists, [path, f"{path}.gz"]))[:1]

    return read_model(folder, find)


def read_model(origin: str, find: Find) -> Definition:
    def read(name: str) -> MapFile:
        return next(map(read_map, find(name)), None) or MapFile()

    config = read(CONFIG)
    try:
        base = _read_base(origin, find)
    except TokensElsewhereError:
        if not config.defined:
            raise
        base = None
    # As in `transformers`, a newer config beside a vocabulary replaces the older files.
    is_whole = config.has_decoder and base
    older = (MapFile() if is_whole else read(name) for name in (SPECIAL_TOKENS, ADDED_TOKENS))
    definition = _define(origin, Model(base or MapFile(), config, *older))
    if not base:
        _look_up_ids([entry for entry in definition.tokens if entry.get("id") is None], find)
    return definition


def _look_up_ids(entries: list[Entry], find: Find) -> None:
    """Takes ids from a bare list of words. The map is whole without one, so it need not be cached."""
    for name in WORD_LISTS if entries else ():
        with suppress(NotCachedError):
            for ids in map(read_word_list, find(name)):
                for entry in entries:
                    entry["id"] = ids.get(entry["content"])
                return


def _read_base(origin: str, find: Find) -> MapFile | None:
    """The first kind of file with a whole vocabulary that the model has."""
    reasons: list[TokenMapError] = []
    for name in VOCABULARY_NAMES:
        try:
            paths = find(name)
        except NotCachedError as error:
            if name == TOKENIZER:
                raise
            # `transformers` asks only for the one kind that the model has, so its cache knows nothing of the others.
            reasons.append(error)
            continue
        files = {}
        for path in paths:
            try:
                files[os.path.basename(path)] = read_map(path)
            except TokensElsewhereError as error:
                reasons.insert(0, error)
        if files:
            first, *others = files.values()
            if any(other.defined != first.defined for other in others):
                raise TokenMapError(f"{origin}: {', '.join(files)} have different tokens. Pass one of them")
            return first
    if reasons:
        raise reasons[0]
    return None


def _define(origin: str, model: Model) -> Definition:
    if _has_tokens_in_code(model):
        raise TokenMapError(f"{origin}: this model's tokens live in its custom code: {ASK_THE_TOKENIZER}")
    try:
        definition = merge(origin, model)
    except TokenMapError as error:
        raise TokenMapError(f"{origin}: {error}") from None
    if not definition.tokens:
        raise TokenMapError(
            f"{origin}: no tokens are defined here. Pass a {TOKENIZER}, a {CONFIG}, or their folder. "
            f"If the model has none with tokens, they live in code: {ASK_THE_TOKENIZER}"
        )
    return definition


def _has_tokens_in_code(model: Model) -> bool:
    if model.config.defined or (model.base.defined and not model.base.is_sentencepiece):
        return False
    code, name = model.config.settings.get("auto_map"), str(model.config.settings.get("tokenizer_class"))
    is_custom = isinstance(code, list) or (isinstance(code, dict) and "AutoTokenizer" in code)
    return is_custom or (model.base.is_sentencepiece and name.startswith(_CLASSES_THAT_ADD_PIECES))
