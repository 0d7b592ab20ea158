"""An output has its real name only once it is complete."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PARTIAL = re.compile(r"\.(.*)\.[0-9a-f]{12}\.partial", re.DOTALL)
_NAME_CHARS = 55  # keeps a partial file's name within 255 bytes


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Gives an empty file beside `target`, and renames it if the block succeeds."""
    if target.exists() and not target.is_file():  # a device or a pipe
        yield target
        return
    target = _resolved(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    # Unique, because a task that Ray took for lost may still be writing.
    partial = target.with_name(f".{target.name[:_NAME_CHARS]}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield partial
            # Else a power cut could leave a short file that --resume takes for complete.
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial(targets: Iterable[Path]) -> None:
    """Removes what killed runs left of these outputs."""
    folders: dict[Path, set[str]] = {}
    for target in map(_resolved, targets):
        folders.setdefault(target.parent, set()).add(target.name[:_NAME_CHARS])
    for folder, names in folders.items():
        with suppress(OSError):
            for path in folder.iterdir():
                if (match := _PARTIAL.fullmatch(path.name)) and match[1] in names:
                    path.unlink(missing_ok=True)


def _resolved(target: Path) -> Path:
    """Unlike `Path.resolve`, this takes a link that leads to itself."""
    return Path(os.path.realpath(target))
