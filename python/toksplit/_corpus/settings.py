"""What to do to each file."""

from __future__ import annotations

from typing import NamedTuple

from toksplit import _core


class Settings(NamedTuple):
    """Unlike the job that it starts, this can be sent to another machine."""

    splitter: _core.Splitter
    task: str
    """One of scan, scrub and split, or for a terminal show or show-plain."""
    fields: list[str]
    replacement: str = ""
    force: bool = False

    def start(self) -> _core.Job:
        return _core.Job(*self)
