"""The progress bar."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int], object]]:
    """Gives a function that takes the bytes done. A `total` of 0 is unknown."""
    from tqdm import tqdm

    # Some terminals report a size of 0, at which tqdm would draw nothing.
    columns = shutil.get_terminal_size().columns or 80
    with tqdm(total=total or None, unit="B", unit_scale=True, leave=False, ncols=columns - 1, nrows=2) as bar:
        yield lambda done: bar.update(min(done, total or done) - bar.n)
