"""One map from what a model's files say."""

from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from toksplit._maps import FLAGS, Definition, Entry, MapFile, Vocabulary

# In the order in which `transformers` adds their tokens.
_STANDARD_ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
_ADDITIONAL, _EXTRA = "additional_special_tokens", "extra_special_tokens"
_T5_SENTINELS = 100

_content = itemgetter("content")


class Model(NamedTuple):
    """A model's files."""

    base: MapFile
    """A `tokenizer.json`, or another file with a whole vocabulary."""
    config: MapFile
    special_tokens: MapFile
    added_tokens: MapFile


class _Names(NamedTuple):
    """The names that count, where a model's files contradict each other."""

    roles: dict[str, Entry]
    listed: list[Entry] | None
    """The special tokens with no role, if there is a list of them."""
    spare: list[Entry]
    """What stands in if there is none."""

    @property
    def extras(self) -> list[Entry]:
        return self.spare if self.listed is None else self.listed


def merge(origin: str, model: Model) -> Definition:
    base, names = model.base, _names(model)
    roles = base.own_roles | {role: entry["content"] for role, entry in names.roles.items()}
    has_more = names.roles or model.config.settings or model.special_tokens.settings or model.added_tokens.numbered
    if base.vocabulary and has_more:
        tokens, named = _as_transformers(model, base.vocabulary, names), names.extras
    else:
        tokens, named = _united(model, names.roles), model.config.named + model.special_tokens.named
    tokens.pop("", None)
    roles = {role: content for role, content in roles.items() if content in tokens}

    # The tokenizer goes by a token's own flag here, whatever names the token.
    is_skipping = model.config.settings.get("split_special_tokens")
    skipped = [content for content, entry in tokens.items() if entry.get("special", True)] if is_skipping else []
    for content in (*roles.values(), *map(_content, named)):
        tokens.get(content, {})["special"] = True
    return Definition(origin, list(tokens.values()), base.normalizer, roles, skipped, base.follows_v1)


def assign_ids(entries: list[Entry], vocabulary: Vocabulary, first_free: int = 0) -> None:
    """Gives each token its id in the vocabulary, or else the next free one. `tokenizers` ignores a written one."""
    entries = list(filter(_content, entries))
    size, ids = vocabulary(list(map(_content, entries)))
    first_free = max(size, first_free)
    new: dict[str, int] = {}
    for entry, id in zip(entries, ids, strict=True):
        entry["id"] = new.setdefault(entry["content"], first_free + len(new)) if id is None else id


def _names(model: Model) -> _Names:
    """As in `transformers`, the older file overrules an older config, but not on a role of the model's own."""
    config, older = model.config, model.special_tokens
    by_key = model.base.default_roles | config.roles | older.roles
    if config.has_decoder:
        by_key |= {role: entry for role, entry in config.roles.items() if entry}
    firm = {role: entry for role, entry in config.roles.items() if isinstance(config.settings[role], str)}
    roles = dict.fromkeys(_STANDARD_ROLES) | {role: by_key[role] for role in by_key if role not in firm}
    roles |= {role: by_key[role] if role in _STANDARD_ROLES else firm[role] for role in firm}
    roles |= config.grouped_roles | older.grouped_roles

    listed, spare = config.lists.get(_EXTRA), config.lists.get(_ADDITIONAL)
    if spare is not None and not config.settings.get(_EXTRA):
        listed, spare = spare, None
    if _EXTRA in older.settings:
        listed = (listed or []) + older.lists[_EXTRA] if _EXTRA in older.lists else None
    spare = older.lists.get(_ADDITIONAL, spare or [])
    if model.base.is_sentencepiece:
        unknown = model.base.own_roles.get("unk_token")
        spare = spare + [entry for entry in model.base.defined if entry["special"] and entry["content"] != unknown]
    return _Names({role: entry for role, entry in roles.items() if entry}, listed, spare)


def _as_transformers(model: Model, vocabulary: Vocabulary, names: _Names) -> dict[str, Entry]:
    """The tokens of a whole tokenizer. As in `transformers`, the other files' tokens are added to it one by one."""
    base = model.base
    tokens = {entry["content"]: entry for entry in base.defined}
    written = {role for role in _STANDARD_ROLES if role in model.config.roles or role in model.special_tokens.roles}
    with_written_role = [entry for role, entry in names.roles.items() if role in written]
    numbered = _numbered(model, with_written_role + (names.listed or []))
    additions = _redefined(model, numbered.values())
    roles = [numbered.get(e["content"], e) if role in written else e for role, e in names.roles.items()]
    with_role = set(map(_content, roles))
    if base.is_sentencepiece:
        _fit_pieces(tokens, vocabulary, model.config, additions)
    if named := roles + names.extras:
        # A piece has no flags of its own to keep.
        settled = {*map(_content, additions), *(() if base.is_sentencepiece else tokens)}
        unsettled = _distinct(entry for entry in named if entry["content"] not in settled)
        additions += (_with_defaults(entry, entry["content"] in with_role) for entry in unsettled)

    new = []
    for entry in additions:
        content = entry["content"]
        entry["id"] = tokens[content].get("id") if content in tokens else None
        if content in with_role:
            entry["special"] = True
            entry["normalized"] &= content not in model.config.normalized_by_default
        tokens[content] = entry
        if entry["id"] is None:
            new.append(entry)
    if new:
        ids = (entry["id"] for entry in tokens.values() if entry["content"] and entry["id"] is not None)
        assign_ids(new, vocabulary, max(ids, default=-1) + 1)
    return tokens


def _numbered(model: Model, named: list[Entry]) -> dict[str, Entry]:
    """The tokens of `added_tokens.json`. Being `named` makes one special, but not as a saved `AddedToken`."""
    special = {entry["content"] for entry in named if "__type" not in entry}
    return {
        entry["content"]: entry | {"special": True, "normalized": False} if entry["content"] in special else entry
        for entry in model.added_tokens.numbered
    }


def _redefined(model: Model, numbered: Iterable[Entry]) -> list[Entry]:
    """The definitions that are laid over the base's, in the order of the ids that their files claim."""
    if model.config.has_decoder:
        return sorted(model.config.defined, key=itemgetter("id"))
    by_id = {entry["id"]: entry for entry in numbered}
    by_id.update(zip(model.base.claimed_ids, model.base.defined, strict=False))
    return [by_id[id] for id in sorted(id for id in by_id if id is not None)]


def _distinct(named: Iterable[Entry]) -> Iterable[Entry]:
    """The first of each that is named alike. A string is never like an object."""
    first: dict[object, Entry] = {}
    for entry in named:
        whole = _with_defaults(entry, has_role=False)
        first.setdefault((entry["content"], len(entry) == 1, *(whole.get(flag, False) for flag in FLAGS)), entry)
    return first.values()


def _with_defaults(named: Entry, has_role: bool) -> Entry:
    """A saved `AddedToken` has that class's defaults, and anything else that is named is special."""
    special = has_role or named.get("special", "__type" not in named)
    return {"special": special, "normalized": not special} | named


def _fit_pieces(tokens: dict[str, Entry], vocabulary: Vocabulary, config: MapFile, redefined: list[Entry]) -> None:
    """Applies what the other files change in a SentencePiece model: T5's sentinels, and new names for pieces."""
    size, _ = vocabulary([])
    count = config.settings.get("extra_ids", _T5_SENTINELS)
    if str(config.settings.get("tokenizer_class")).startswith("T5Tokenizer") and count in range(size + _T5_SENTINELS):
        sentinels = (f"<extra_id_{number}>" for number in reversed(range(int(count))))
        for id, content in enumerate(sentinels, size):
            tokens.setdefault(content, {"content": content, "id": id})
    claims = {entry["id"]: entry for entry in redefined if entry["id"] < size}
    for content in [content for content, entry in tokens.items() if entry["id"] in claims]:
        del tokens[content]
    tokens.update((entry["content"], entry) for entry in claims.values())


def _united(model: Model, roles: dict[str, Entry]) -> dict[str, Entry]:
    """All the tokens of some loose files. An earlier file wins over a later, and a definition over a name or an id."""
    # Of a file's own definitions the last wins, as in the constructor.
    first, second = ({entry["content"]: entry for entry in file.defined} for file in (model.config, model.base))
    tokens = first | second | first if first and second else first or second
    named: dict[str, Entry] = {}
    for entry in model.config.named + model.special_tokens.named:
        if (content := entry["content"]) not in tokens:
            named[content] = entry | named[content] if content in named else entry
    for entry in roles.values():
        if (content := entry["content"]) in tokens:
            tokens[content]["special"] = True
        else:
            named[content] = named.get(content, {}) | entry | {"special": True}
    tokens |= named
    for entry in model.added_tokens.numbered:
        known = tokens.setdefault(entry["content"], entry)
        if known.get("id") is None:
            known["id"] = entry["id"]
    return tokens
