"""What each of Hugging Face's JSON files, and a plain list, says about tokens."""

import json
from typing import Any

from toksplit import _core
from toksplit._core import TokenMapError
from toksplit._maps import ADDED_TOKENS, FLAGS, Entry, MapFile, Vocabulary
from toksplit._maps.merge import assign_ids
from toksplit._maps.source import Source

_KNOWN_KEYS = frozenset(("content", "id", "__type", *FLAGS))
_NAMED_GROUPS = ("additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens")
_SMALLEST_VOCABULARY = 1000


def is_list(source: Source) -> bool:
    return isinstance(source.content, list)


def read_list(source: Source) -> MapFile:
    file = MapFile()
    for index, entry in enumerate(source.content):
        file.defined.append(checked(entry if isinstance(entry, dict) else {"content": entry}, "", index))
    return file


def is_tokenizer(source: Source) -> bool:
    return not isinstance(top_object(source).get("added_tokens", 0), int)


def read_tokenizer(source: Source) -> MapFile:
    file, content = MapFile(), top_object(source)
    entries = expect(content.get("added_tokens") or [], list, "added_tokens")
    file.defined = [_added(file, entry, "added_tokens", index) for index, entry in enumerate(entries)]
    file.normalizer, file.follows_v1 = content.get("normalizer"), content.get("version") == "2.0"
    for role, token in expect(content.get("role_to_token") or {}, dict, "role_to_token").items():
        file.own_roles[role] = checked({"content": token}, "role_to_token", role)["content"]
    if isinstance(padding := content.get("padding"), dict) and "pad_token" in padding:
        file.default_roles["pad_token"] = checked({"content": padding["pad_token"]}, "padding", "pad_token")

    pieces = _model_pieces(content.get("model")) if source.pieces is None else source.pieces
    # A file with no vocabulary is an excerpt, and its ids are all that there is to go by.
    if len(pieces) or file.follows_v1:
        file.vocabulary = vocabulary_of(pieces)
        file.claimed_ids = [entry.get("id") for entry in file.defined]
        assign_ids(file.defined, file.vocabulary)
    return file


def vocabulary_of(pieces: _core.Pieces) -> Vocabulary:
    return lambda contents: (len(pieces), pieces.ids(contents))


def _model_pieces(model: object) -> _core.Pieces:
    try:
        return _core.outline_json(json.dumps({"model": model}).encode())[2]
    except TokenMapError as error:
        raise TokenMapError(f"the model's vocab is broken: {error}") from None


def is_ids(source: Source) -> bool:
    """Tells a map from content to id, even one with a bad entry, from a file of settings."""
    content = top_object(source)
    numbers = [type(id) is int for id in content.values()]
    if len(content) < _SMALLEST_VOCABULARY and any(key.endswith(("_token_id", "_size")) for key in content):
        return False
    return all(numbers) or (any(numbers) and not any(map(str.isidentifier, content)))


def read_ids(source: Source) -> MapFile:
    file, content = MapFile(), top_object(source)
    if source.name != ADDED_TOKENS:
        first_ids = {id for id in content.values() if isinstance(id, int) and 0 <= id < _SMALLEST_VOCABULARY}
        if len(first_ids) == _SMALLEST_VOCABULARY:
            raise TokenMapError(
                "this is a whole vocabulary, not a map of added tokens. Pass tokenizer.json, or its folder"
            )
    file.numbered = [
        checked({"content": token, "id": id, "normalized": True, "special": False}, "", token)
        for token, id in content.items()
    ]
    return file


def read_config(source: Source) -> MapFile:
    file = MapFile()
    file.settings = top_object(source)
    for id, entry in expect(file.settings.get("added_tokens_decoder") or {}, dict, "added_tokens_decoder").items():
        if isinstance(entry, dict):
            entry["id"] = int(id) if id.isdecimal() and len(id) < 20 else id
        file.defined.append(_added(file, entry, "added_tokens_decoder", id))
    for key, value in file.settings.items():
        if key.endswith("_token") and isinstance(value, str | dict | None):
            file.roles[key] = _named(file, value, key)
        elif key in _NAMED_GROUPS and isinstance(value, dict):
            file.grouped_roles |= {role: _named(file, entry, key, role) for role, entry in value.items()}
        elif key in _NAMED_GROUPS and value is not None:
            entries = (_named(file, entry, key, index) for index, entry in enumerate(expect(value, list, key)))
            file.lists[key] = list(filter(None, entries))
    return file


def _added(file: MapFile, entry: Any, key: str, index: int | str) -> Entry:
    if not isinstance(entry, dict):
        expect(entry, dict, _place(key, index))
    special = entry.setdefault("special", False)
    if "normalized" not in entry:
        entry["normalized"] = not special
        file.normalized_by_default.add(str(entry.get("content")))
    return checked(_known_keys(entry), key, index)


def _named(file: MapFile, value: Any, key: str, index: int | str | None = None) -> Entry | None:
    if value is None:
        return None
    entry = checked(_known_keys(value) if isinstance(value, dict) else {"content": value}, key, index)
    if not entry["content"]:
        return None
    file.named.append(entry)
    return entry


def _known_keys(entry: Entry) -> Entry:
    return entry if _KNOWN_KEYS.issuperset(entry) else {key: entry[key] for key in entry if key in _KNOWN_KEYS}


def checked(entry: Entry, key: str, index: int | str | None = None) -> Entry:
    """`entry`, if it makes a token. It stands at `key[index]` in its file."""
    try:
        _core.check_definition(entry)
    except TokenMapError as error:
        raise TokenMapError(f"at {_place(key, index)}: {error}") from None
    return entry


def top_object(source: Source) -> dict[str, Any]:
    return expect(source.content, dict, "the file")


def expect[Container: (dict[str, Any], list[Any])](value: Any, kind: type[Container], key: str) -> Container:
    if not isinstance(value, kind):
        raise TokenMapError(f"{key} must be {'an object' if kind is dict else 'a list'}, not {value!r:.40}")
    return value


def _place(key: str, index: int | str | None) -> str:
    return key if index is None else f"{key}[{index!r:.80}]"
