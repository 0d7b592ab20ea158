"""The files that describe a dataset, and what a mirror of it may say in them."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from toksplit import _core

_ANYWHERE = frozenset(
    {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"}
    | {"_SUCCESS", "_metadata", "_common_metadata"}
)
_ENDINGS = (*_ANYWHERE, "README.md", ".arrow")
# What `map` and `filter` leave in a folder from `save_to_disk`. No loader takes it for data.
_CACHE = re.compile(r"cache-[0-9a-f]{16}(_\d+_of_\d+)?\.arrow")
# `datasets` checks a load against these.
_SIZES = ("splits", "download_size", "dataset_size", "size_in_bytes", "download_checksums", "post_processing_size")
_FRONT_MATTER = re.compile(r"\A\ufeff?\s*---\r?\n(.*?\n)---", re.DOTALL)
_DATASET_INFO = re.compile(r"^dataset_info:(.*\n)((?:[ \t#-].*\n|\r?\n)*)", re.MULTILINE)


class Change(NamedTuple):
    """How a mirror differs from its dataset."""

    fingerprint: str
    """Stands for the map, the operation and its options."""
    may_lose_rows: bool
    adds_columns: bool


def descriptions_among(paths: list[str], separator: str) -> list[str]:
    """Takes the paths within a folder. It has no descriptions unless it is a dataset."""
    states = {path for path in paths if path.endswith("state.json")}

    def is_description(path: str) -> bool:
        folder, _, name = path.rpartition(separator)
        if _CACHE.fullmatch(name):
            return f"{path.removesuffix(name)}state.json" in states
        # A table of licences is data.
        is_licence = name.startswith("LICENSE") and not (
            (format := _core.named_format(name)[0]) and format.name != "text"
        )
        return name in _ANYWHERE or (not folder and (name == "README.md" or is_licence))

    found = [path for path in paths if (path.endswith(_ENDINGS) or path[0] == "L") and is_description(path)]
    formats = (_core.named_format(path)[0] for path in paths)
    return found if found and any(format and format.makes_dataset for format in formats) else []


def mirrored(name: str, read: Callable[[], bytes], change: Change) -> bytes | None:
    """A description without what the change makes untrue. `None` if nothing of it is left."""
    untrue = _SIZES + ("features",) * change.adds_columns
    # The first holds the place of every row group.
    if name == "_metadata" or _CACHE.fullmatch(name) or (name == "_common_metadata" and change.adds_columns):
        return None
    content = read()
    if name == "README.md" and (change.may_lose_rows or change.adds_columns):
        return _card_without(content.decode("utf-8", "surrogateescape"), untrue).encode("utf-8", "surrogateescape")
    if name not in ("dataset_info.json", "dataset_infos.json", "state.json") or not (state := _object(content)):
        return content
    if name != "state.json":
        for info in state.values() if name == "dataset_infos.json" else [state]:
            for key in untrue if isinstance(info, dict) else ():
                info.pop(key, None)
    elif "_fingerprint" in state:
        from hashlib import sha256

        # `datasets` would take the results that it has cached for the original.
        state["_fingerprint"] = sha256(f"{state['_fingerprint']} {change.fingerprint}".encode()).hexdigest()[:16]
        if change.adds_columns and state.get("_format_type") is None:
            state["_format_columns"] = None
    return json.dumps(state, indent=2).encode()


def _object(content: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(content)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _card_without(card: str, keys: tuple[str, ...]) -> str:
    """Takes keys out of the `dataset_info` in a card's YAML, line by line, so that all else stays as it was written."""

    def edit_info(match: re.Match[str]) -> str:
        if match[1].strip():  # all on one line
            return ""
        kept, depth = [], None
        for line in match[2].splitlines(keepends=True):
            indent = len(line) - len(line.lstrip(" "))
            if depth is not None and (indent > depth or (indent == depth and line[indent:].startswith("-"))):
                continue
            start = len(line) - len(line.lstrip(" -"))
            depth = start if line[start:].partition(":")[0] in keys else None
            # A list's dash may share the line of its first key.
            kept.append(line if depth is None else line[:start].rstrip() + "\n" * (start > indent))
        return f"dataset_info:{match[1]}{''.join(kept)}"

    front = _FRONT_MATTER.match(card)
    return card[: front.start(1)] + _DATASET_INFO.sub(edit_info, front[1]) + card[front.end(1) :] if front else card
