"""The sources of a stream, as chunks."""

import os
from collections.abc import Buffer, Iterable, Iterator
from io import Reader
from typing import Any

from toksplit import _core

type _TextSource = os.PathLike[str] | Reader[str] | Iterable[str]
type _BinarySource = Reader[bytes] | Iterable[Buffer]

_CHUNK = 1 << 16
_HEAD = 64


def chunks(source: _TextSource | _BinarySource) -> Iterator[Any]:
    if isinstance(source, str | bytes | bytearray | memoryview):
        raise TypeError(
            "source must be an open file, an iterable of chunks or a pathlib.Path. For one text, call split(text)"
        )
    if isinstance(source, os.PathLike):
        return _core.TextFile(source)
    # `read1` returns what a pipe holds now, where `read` would wait for a full chunk.
    read = getattr(source, "read1", None) or getattr(source, "read", None)
    return _read_all(read) if read else iter(source)  # type: ignore[arg-type]


def _read_all(read: Any) -> Iterator[Any]:
    """Refuses the bytes of a file that is no plain UTF-8, in which no token would be found."""
    head = b""
    while chunk := read(_CHUNK):
        if len(head) < _HEAD and not isinstance(chunk, str):
            head += chunk[:_HEAD]
            is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff")) and b"\0" in head
            if kind := _core.compression_of(head) or (is_utf16 and "UTF-16"):
                raise ValueError(f"this file holds {kind}. Pass its pathlib.Path, or open it with a reader for that")
        yield chunk
