"""From a map file's bytes to its JSON, or to the reason why it holds none."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from toksplit import _core
from toksplit._core import TokenMapError

_MAX_BYTES = 512 << 20
_READ_BYTES = 16 << 20
_PASTED_LINE = re.compile(r"\s*\|(.*)\| \|\s*")


class Document(NamedTuple):
    content: Any
    model: Callable[[], Any]
    """Parses the `model` of a `tokenizer.json`, which is nearly all of that file and is seldom needed."""


def read_document(path: Path) -> Document:
    data = _read_bytes(path)
    start, end = _core.json_member(data, "model") or (0, 0)
    if end - start > 1 << 12:
        # The line breaks stay, so that an error names the right line.
        content = _parse(path, data[:start] + b"{}" + b"\n" * data.count(b"\n", start, end) + data[end:])
        return Document(content, lambda: _parse(path, data[start:end]))
    content = _parse(path, data)
    return Document(content, lambda: content.get("model"))


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        blocks = [file.read(1024)]
        if b"\0" in blocks[0].decode(json.detect_encoding(blocks[0]), "replace").encode():
            raise TokenMapError(f"{path}: this is a binary file. Pass the model's tokenizer.json, or its folder")
        size = len(blocks[0])
        while max(size, os.fstat(file.fileno()).st_size) <= _MAX_BYTES:
            blocks.append(file.read(_READ_BYTES))
            if not blocks[-1]:
                return b"".join(blocks)
            size += len(blocks[-1])
    raise TokenMapError(f"{path}: the file is past the limit of 512 MiB for a map")


def _parse(path: Path, data: bytes) -> Any:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = "this is not UTF-8 text, but binary or in another encoding"
        raise TokenMapError(f"{path}: line {line}: {cause}") from None
    try:
        return json.loads(_unwrap_pasted(text))
    except json.JSONDecodeError as error:
        cause = _other_kind(text) or f"line {error.lineno}, column {error.colno}: broken JSON: {error.msg}"
    except RecursionError:
        cause = "the JSON is nested too deeply"
    except ValueError:
        cause = "the JSON holds a number with too many digits"
    raise TokenMapError(f"{path}: {cause}")


def _unwrap_pasted(text: str) -> str:
    """A copy from a web page's source view has every line wrapped as `| … | |`."""
    if not text.lstrip().startswith("|"):
        return text
    return "\n".join(match[1] if (match := _PASTED_LINE.fullmatch(line)) else line for line in text.split("\n"))


def _other_kind(text: str) -> str | None:
    start = text.lstrip()[:100].lower()
    if not start:
        return "the file is empty"
    if start.startswith("version https://git-lfs"):
        return "this is a Git LFS pointer. Run `git lfs pull` to get the file itself"
    if start.startswith(("<!doctype html", "<html", "<head")):
        return "this is an HTML page. Download the raw file, not the page that shows it"
    return None
