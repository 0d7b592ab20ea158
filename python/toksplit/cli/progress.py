"""The progress bar."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from toksplit._corpus.plan import Unit


@contextmanager
def progress_bar(units: list[Unit], writes_stdout: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the bytes done. The bar shows only on a terminal that is otherwise idle."""
    is_typed = any(unit.source is None for unit in units) and sys.stdin.isatty()
    if not sys.stderr.isatty() or is_typed or (writes_stdout and sys.stdout.isatty()):
        yield lambda done: None
        return
    from tqdm import tqdm

    total = sum(unit.size for unit in units) if all(unit.source for unit in units) else None
    # Some terminals report a size of 0, at which tqdm would draw nothing.
    columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    with tqdm(total=total, unit="B", unit_scale=True, leave=False, ncols=columns - 1, nrows=2) as bar:

        def show(done: int) -> None:
            bar.update(done - bar.n)

        yield show
