"""The sources of a stream, as chunks."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeAlias

from toksplit import _core

Source: TypeAlias = IO[Any] | Iterable[Any] | os.PathLike[str]

_CHUNK = 1 << 16


def chunks(source: Source) -> Iterator[Any]:
    if isinstance(source, str | bytes | bytearray | memoryview):
        raise TypeError(
            "source must be an open file, an iterable of chunks or a pathlib.Path. For one text, call split(text)"
        )
    if isinstance(source, os.PathLike):
        return _core.TextFile(source)
    # `read1` returns what a pipe holds now, where `read` would wait for a full chunk.
    read = getattr(source, "read1", None) or getattr(source, "read", None)
    return _read_all(read) if read else iter(source)


def _read_all(read: Any) -> Iterator[Any]:
    while chunk := read(_CHUNK):
        yield chunk
