"""Scanning, scrubbing and splitting whole datasets: files, folders, globs and URLs, in any supported format."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, Unpack

from toksplit import Splitter
from toksplit.corpus._errors import CorpusError
from toksplit.corpus._report import Report
from toksplit.corpus._run import Request, execute

__all__ = ["CorpusError", "Report", "scan", "scrub", "split"]

type _Name = str | os.PathLike[str]


class _Options(TypedDict, total=False):
    fields: str | Iterable[str] | None
    format: str | None
    include: str | Iterable[str] | None
    skip_broken: bool
    jobs: int | None
    ray: str | None
    storage_options: Mapping[str, Any] | None
    progress: bool


def scan(
    splitter: Splitter, inputs: _Name | Iterable[_Name], *, hits: _Name | None = None, **options: Unpack[_Options]
) -> Report:
    """Counts the occurrences of the selected tokens, in every string of each record or in the given `fields`.

    `hits` gets a line of JSON for each. The other options are `format`, `include`, `skip_broken`, `jobs`, `ray`,
    `storage_options` and `progress`.

    >>> corpus.scan(Splitter(["<|im_end|>"]), "examples/chats.jsonl").fields
    {'messages[].content': 1}
    """
    return execute(Request(splitter, "scan", inputs, hits=hits, **options))


def scrub(
    splitter: Splitter,
    inputs: _Name | Iterable[_Name],
    output: _Name,
    *,
    replacement: str = "",
    escape: bool = False,
    drop: bool = False,
    force: bool = False,
    resume: bool = False,
    **options: Unpack[_Options],
) -> Report:
    """Writes the inputs again without the selected tokens, and reports what they held.

    `output` is a file for one input, or else a folder that mirrors them. A token gives way to `replacement`, or with
    `escape` is disarmed, or with `drop` takes its record with it. The other options are those of `scan`.

    >>> corpus.scrub(Splitter(["<|im_end|>"]), "examples/chats.jsonl", "clean.jsonl", drop=True)
    Report(files=1, records=3, records_affected=1, total=1, counts={'<|im_end|>': 1})
    """
    operation = Request.scrubbing(replacement=replacement, escape=escape, drop=drop)
    return execute(
        Request(splitter, operation, inputs, output, replacement=replacement, force=force, resume=resume, **options)
    )


def split(
    splitter: Splitter,
    inputs: _Name | Iterable[_Name],
    output: _Name,
    *,
    resume: bool = False,
    **options: Unpack[_Options],
) -> Report:
    """Writes each record with the segments of its `fields`, which is `text` unless given. Otherwise like `scrub`."""
    return execute(Request(splitter, "split", inputs, output, resume=resume, **options))
