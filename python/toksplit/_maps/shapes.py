"""What each kind of map file says about tokens."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from toksplit import _core
from toksplit._core import TokenMapError
from toksplit._maps import FLAGS, Entry
from toksplit._maps.document import read_document

TOKENIZER = "tokenizer.json"
CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"

_NAMED_GROUPS = ("additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens")
_SMALLEST_VOCABULARY = 1000


class MapFile:
    """One file's tokens, kept apart by how much it says about them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.defined: list[Entry] = []
        """Tokens with their flags."""
        self.named: list[Entry] = []
        """Tokens that are special by being named."""
        self.numbered: list[Entry] = []
        """Tokens of which only the id is given."""
        self.roles: dict[str, str] = {}
        self.normalizer: object = None

        content, self._model = read_document(path)
        if path.name in (TOKENIZER, CONFIG, SPECIAL_TOKENS, ADDED_TOKENS):
            self._expect(content, dict, "the file")
        self._reader(content)(content)

    def vocabulary(self) -> dict[str, Any]:
        """The ids in a `tokenizer.json`'s own vocabulary."""
        model = self._model()
        vocabulary = model.get("vocab") if isinstance(model, dict) else None
        if isinstance(vocabulary, list):
            return {row[0]: id for id, row in enumerate(vocabulary) if isinstance(row, list) and _starts_with_str(row)}
        return vocabulary if isinstance(vocabulary, dict) else {}

    def _reader(self, content: Any) -> Callable[[Any], None]:
        by_name = {
            TOKENIZER: self._read_tokenizer,
            CONFIG: self._read_config,
            SPECIAL_TOKENS: self._read_config,
            ADDED_TOKENS: self._read_ids,
        }
        if self.path.name in by_name:
            return by_name[self.path.name]
        if isinstance(content, list):
            return self._read_list
        self._expect(content, dict, "the file")
        if not isinstance(content.get("added_tokens", 0), int):
            return self._read_tokenizer
        if not _holds_ids(content):
            return self._read_config
        ids = {id for id in content.values() if isinstance(id, int)}
        if ids.issuperset(range(_SMALLEST_VOCABULARY)):
            self._fail("this is a whole vocabulary, not a map of added tokens. Pass tokenizer.json, or its folder")
        return self._read_ids

    def _read_tokenizer(self, content: dict[str, Any]) -> None:
        entries = self._expect(content.get("added_tokens") or [], list, "added_tokens")
        self.defined = [self._added(entry, f"added_tokens[{i}]") for i, entry in enumerate(entries)]
        self.normalizer = content.get("normalizer")

    def _read_config(self, content: dict[str, Any]) -> None:
        for id, entry in self._expect(content.get("added_tokens_decoder") or {}, dict, "added_tokens_decoder").items():
            number = int(id) if id.isdecimal() and len(id) < 20 else id
            self.defined.append(self._added(entry, f"added_tokens_decoder[{id!r}]", id=number))
        for key, value in content.items():
            if key.endswith("_token") and isinstance(value, str | dict):
                self._name(value, key, role=key)
            elif key in _NAMED_GROUPS and isinstance(value, dict):
                for role, entry in value.items():
                    self._name(entry, f"{key}[{role!r}]", role=role)
            elif key in _NAMED_GROUPS and value is not None:
                for index, entry in enumerate(self._expect(value, list, key)):
                    self._name(entry, f"{key}[{index}]")

    def _read_ids(self, content: dict[str, Any]) -> None:
        self.numbered = [
            self._checked({"content": token, "id": id, "normalized": True, "special": False}, token)
            for token, id in content.items()
        ]

    def _read_list(self, content: list[Any]) -> None:
        for index, entry in enumerate(content):
            self.defined.append(self._checked(entry if isinstance(entry, dict) else {"content": entry}, f"[{index}]"))

    def _added(self, entry: Any, key: str, **given: Any) -> Entry:
        special = self._expect(entry, dict, key).get("special", False)
        return self._checked({"special": special, "normalized": not special, **_known_keys(entry), **given}, key)

    def _name(self, entry: Any, key: str, role: str | None = None) -> None:
        if entry is None:
            return
        entry = self._checked(_known_keys(entry) if isinstance(entry, dict) else {"content": entry}, key)
        self.named.append(entry)
        if role and entry["content"]:
            self.roles.setdefault(role, entry["content"])

    def _checked(self, entry: Entry, key: str) -> Entry:
        try:
            _core.check_definition(entry)
        except TokenMapError as error:
            self._fail(f"at {key[:80]}: {error}")
        return entry

    def _expect(self, value: Any, kind: type, key: str) -> Any:
        if not isinstance(value, kind):
            self._fail(f"{key} must be {'an object' if kind is dict else 'a list'}, not {value!r:.40}")
        return value

    def _fail(self, cause: str) -> NoReturn:
        raise TokenMapError(f"{self.path}: {cause}") from None


def _known_keys(entry: Entry) -> Entry:
    return {key: entry[key] for key in ("content", "id", *FLAGS) if key in entry}


def _starts_with_str(row: list[Any]) -> bool:
    return bool(row) and isinstance(row[0], str)


def _holds_ids(content: dict[str, Any]) -> bool:
    """Tells a map from content to id, even one with a bad entry, from a file of settings."""
    numbers = [type(id) is int for id in content.values()]
    if len(content) < _SMALLEST_VOCABULARY and any(key.endswith(("_token_id", "_size")) for key in content):
        return False
    return all(numbers) or (any(numbers) and not any(map(str.isidentifier, content)))
