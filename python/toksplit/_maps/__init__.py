"""Reading token maps: from files, from the Hub, and from live tokenizers."""

from __future__ import annotations

from typing import Any, NamedTuple

from toksplit._token import Flags

Entry = dict[str, Any]
"""The arguments of one `Token`."""

FLAGS = Flags._fields


class Definition(NamedTuple):
    """All that a splitter is made from."""

    origin: str
    tokens: list[Entry]
    normalizer: object
    roles: dict[str, str]
    skips_special: bool = False
