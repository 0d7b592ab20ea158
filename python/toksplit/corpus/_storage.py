"""Where files are: on this machine, or behind a URL."""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from toksplit import _core

STANDARD = "-"
"""The path of standard input or output."""

_URL = re.compile(r"[A-Za-z][\w+.-]+(::[\w+.-]+)*://")


class Store(Protocol):
    """A place with files in folders. Its paths are strings, with `separator` between their parts."""

    separator: str
    is_remote: bool

    def display(self, path: str) -> str:
        """The name for reports and messages. It holds no credentials."""

    def is_folder(self, path: str) -> bool: ...

    def exists(self, path: str) -> bool: ...

    def children(self, folder: str) -> list[tuple[str, bool]]:
        """Each name in a folder, and whether it is a folder. Empty if there is no such folder."""

    def glob(self, pattern: str) -> list[str]: ...

    def absolute(self, path: str) -> str:
        """The same path, as any process would name it."""

    def resolved(self, path: str) -> str:
        """Equal for two paths that lead to one folder."""

    def same_file(self, path: str) -> object:
        """Equal for two paths that lead to one file. `None` if there is none."""

    def size(self, path: str) -> int: ...

    def version(self, path: str) -> str | None:
        """Changes whenever an input does. `None` if the store cannot tell."""

    def stamp(self, path: str) -> str | None:
        """What writing an output returned, if it is unchanged since."""

    def sources(self, paths: Iterable[str]) -> Iterable[object]:
        """What the core reads."""

    def target(self, path: str) -> object:
        """What the core writes."""

    def read(self, path: str) -> bytes: ...

    def touch(self, folder: str, names: list[str]) -> None:
        """Makes empty files."""

    def remove(self, folder: str, names: list[str]) -> None: ...

    def tidy(self, folders: Iterable[str]) -> None:
        """Removes what killed runs left of their outputs."""


class Stores:
    """Finds the store of each name, and opens each store once."""

    def __init__(self, options: Mapping[str, Any] | None) -> None:
        self._options = dict(options or {})
        self._remote: list[Any] = []

    def locate(self, name: str) -> tuple[Store, str]:
        if not name:
            raise ValueError("a file's name is an empty string")
        if name.startswith("file://"):
            return LOCAL, name.removeprefix("file://")
        if not _URL.match(name):
            return LOCAL, os.path.expanduser(name)
        from toksplit.corpus._remote import open_store

        return open_store(name, self._options, self._remote)


class LocalStore:
    """This machine's files, and its standard input and output. The core opens them itself."""

    separator = os.sep
    is_remote = False

    def display(self, path: str) -> str:
        return path.removeprefix(os.curdir + os.sep)

    def is_folder(self, path: str) -> bool:
        return path != STANDARD and os.path.isdir(path)

    def exists(self, path: str) -> bool:
        return path == STANDARD or os.path.lexists(path)

    def children(self, folder: str) -> list[tuple[str, bool]]:
        try:
            with os.scandir(folder) as entries:
                return [(entry.name, entry.is_dir()) for entry in entries]
        except FileNotFoundError, NotADirectoryError:
            return []

    def glob(self, pattern: str) -> list[str]:
        import glob

        return glob.glob(pattern, recursive=True)

    def absolute(self, path: str) -> str:
        # Unlike `abspath`, this leaves `link/..` to the system.
        return os.path.join(os.getcwd(), path)

    def resolved(self, path: str) -> str:
        return os.path.realpath(path)

    def same_file(self, path: str | int) -> object:
        status = _regular(path)
        return status and (status.st_dev, status.st_ino)

    def size(self, path: str) -> int:
        return 0 if path == STANDARD else os.stat(path).st_size

    def version(self, path: str) -> str | None:
        # A copy or an archive can bring the old modification time, but not the old time of change.
        status = None if path == STANDARD else _regular(path)
        return status and f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def stamp(self, path: str) -> str | None:
        return _core.stamp_of(path)

    def sources(self, paths: Iterable[str]) -> Iterable[object]:
        return paths

    def target(self, path: str) -> object:
        return path

    def read(self, path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()

    def touch(self, folder: str, names: list[str]) -> None:
        os.makedirs(folder, exist_ok=True)
        for name in names:
            os.close(os.open(os.path.join(folder, name), os.O_CREAT | os.O_WRONLY, 0o666))

    def remove(self, folder: str, names: list[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.remove(os.path.join(folder, name))

    def tidy(self, folders: Iterable[str]) -> None:
        for folder in folders:
            _core.remove_abandoned(folder or os.curdir)


LOCAL = LocalStore()


def _regular(path: str | int) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None
