"""From a map file's bytes to its JSON, or to the reason why it holds none."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BufferedIOBase
from typing import Any

from toksplit import _core
from toksplit._core import TokenMapError

_MAX_BYTES = 512 << 20
_HEAD_BYTES = 1024
_READ_BYTES = 16 << 20
_BULK_BYTES = 4096
_PASTED_LINE = r"\s*\|(.*)\| \|\s*"


class Source:
    """An open map file. It is read once and only as far as needed, so it may be a pipe or many gigabytes."""

    def __init__(self, name: str, file: BufferedIOBase, least_size: int = 0) -> None:
        self.name, self.file, self._least_size = name, file, least_size
        self.head = file.read(_HEAD_BYTES)
        self.bulk: slice | None = None
        """Where `data` holds the vocabulary that `content` leaves out."""
        self.pieces: _core.Pieces | None = None
        """The vocabulary of its `model`, if `content` came by it."""

    @cached_property
    def data(self) -> bytes:
        blocks, size = [self.head], len(self.head)
        while max(size, self._least_size) <= _MAX_BYTES:
            blocks.append(self.file.read(_READ_BYTES))
            if not blocks[-1]:
                return b"".join(blocks)
            size += len(blocks[-1])
        raise TokenMapError("the file is past the limit of 512 MiB for a map")

    @cached_property
    def content(self) -> Any:
        """The JSON. A large `model` or `vocab` is left empty, because it is nearly all of its file."""
        if "\0" in self.head.decode(json.detect_encoding(self.head), "replace"):
            raise TokenMapError("this is a binary file of no known format. Pass the model's tokenizer.json or folder")
        data = self.data
        # This fails for what is no object in plain UTF-8. Parsing it whole then works, or names the right line.
        with suppress(TokenMapError):
            start, end, self.pieces = _core.outline_json(data)
            if end - start > _BULK_BYTES:
                self.bulk = slice(start, end)
                return _parse(data[:start] + b"{}" + data[end:])
        return _parse(data)


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    """Opens a file, or what it holds if it is gzipped. An error in reading it gains its path."""
    try:
        with _unzipped(path) as source:
            yield source
    except TokenMapError as error:
        raise type(error)(f"{path}: {error}") from None


@contextmanager
def _unzipped(path: str) -> Iterator[Source]:
    name = os.path.basename(path)
    with open(path, "rb") as file:
        if not file.peek(2).startswith(b"\x1f\x8b"):
            yield Source(name, file, os.fstat(file.fileno()).st_size)
            return
        import gzip
        import zlib

        try:
            yield Source(name.removesuffix(".gz"), gzip.GzipFile(fileobj=file))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise TokenMapError(f"the gzip data is cut off or damaged: {error}") from None


def _parse(data: bytes) -> Any:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = "this is not UTF-8 text, but binary or in another encoding"
        raise TokenMapError(f"line {line}: {cause}") from None
    try:
        return json.loads(_unwrap_pasted(text))
    except json.JSONDecodeError as error:
        cause = _other_kind(text) or f"line {error.lineno}, column {error.colno}: broken JSON: {error.msg}"
    except RecursionError:
        cause = "the JSON is nested too deeply"
    except ValueError:
        cause = "the JSON holds a number with too many digits"
    raise TokenMapError(cause)


def _unwrap_pasted(text: str) -> str:
    """A copy from a web page's source view has every line wrapped as `| … | |`."""
    if not text.lstrip().startswith("|"):
        return text
    return "\n".join(match[1] if (match := re.fullmatch(_PASTED_LINE, line)) else line for line in text.split("\n"))


def _other_kind(text: str) -> str | None:
    start = text.lstrip()[:100].lower()
    if not start:
        return "the file is empty"
    if start.startswith("version https://git-lfs"):
        return "this is a Git LFS pointer. Run `git lfs pull` to get the file itself"
    if start.startswith(("<!doctype html", "<html", "<head")):
        return "this is an HTML page. Download the raw file, not the page that shows it"
    return None
