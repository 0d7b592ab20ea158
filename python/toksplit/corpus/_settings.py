"""What to do to each file."""

from typing import NamedTuple

from toksplit import Splitter

type Task = tuple[int, str, object, object]
"""A file for the core: its index, its name, its source and its target."""

type Finished = tuple[int, str, int]
"""An output that has appeared: its task's index, its stamp, and a bit for each field that its input has."""


class Settings(NamedTuple):
    """What `_core.Job` is made from. Unlike the job, it can be sent to another machine."""

    splitter: Splitter
    operation: str
    """scan, scrub, escape, drop or split, or for a terminal show or show-plain."""
    fields: list[str]
    replacement: str
    force: bool
    format: str | None
    skip_broken: bool
    is_terminal: bool = False
    is_lone: bool = False
    """Whether the run has only one file."""
    block_bytes: int | None = None
    """Tests set this, so that small files take many blocks."""
