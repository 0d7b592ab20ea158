"""From the names that a user gives to the files that are read."""

import errno
import os
import re
from collections.abc import Iterator
from itertools import filterfalse
from typing import NamedTuple

from toksplit.corpus._datasets import descriptions_among
from toksplit.corpus._record import RECORD_FOLDER
from toksplit.corpus._storage import STANDARD, Store, Stores

_WILDCARD = re.compile(r"[*?[]")


class File(NamedTuple):
    """One file in a store."""

    store: Store
    path: str

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == STANDARD else self.store.display(self.path)


class Group(NamedTuple):
    """The files that one name stands for."""

    store: Store
    folder: str
    """The folder that they are in, with its separator, unless it is the working one."""
    data: list[str]
    """Paths within that folder."""
    descriptions: list[str]
    """Likewise, for the files that describe a dataset."""

    @property
    def is_stdin(self) -> bool:
        return self.data == [STANDARD] and not self.folder

    def names(self) -> list[str]:
        if self.store.is_remote or self.is_stdin:
            return [File(self.store, self.folder + path).name for path in self.data]
        # An object for each would take longer than scanning a small file.
        return list(map(self.store.display(self.folder).__add__, self.data))


class Inputs:
    """What a run reads, and how much it leaves unread."""

    def __init__(self, names: list[str], stores: Stores, include: list[str], output: File | None) -> None:
        """The folder `output` is not read, even where it lies in an input."""
        self.groups: list[Group] = []
        self.skipped = 0
        self.is_one_file = len(names) == 1
        self.holds_output = False
        """Whether the output folder exists within an input, and was passed over."""
        self.is_filtered = False
        """Whether `include` left data out."""
        self._include = include
        self._output = output and output.store.resolved(output.path)
        for name in names:
            self._add(*stores.locate(name))
        if not self.groups:
            raise ValueError("there are no inputs")

    def files(self) -> Iterator[File]:
        return (File(store, folder + path) for store, folder, paths, _ in self.groups for path in paths)

    def could_hold_output(self) -> bool:
        """Whether a later run may find the output folder within an input."""
        folders = {as_folder(store, store.resolved(folder)) for store, folder, *_ in self.groups}
        return not self.is_one_file and (self.holds_output or f"{self._output}".startswith(tuple(folders)))

    def _add(self, store: Store, path: str) -> None:
        if store.is_folder(path):
            self._add_folder(store, as_folder(store, path))
        elif store.exists(path):
            folder = _folder_of(store, path)
            self.groups.append(Group(store, folder, [path.removeprefix(folder)], []))
        elif (wildcard := _WILDCARD.search(path)) and (matches := sorted(store.glob(path))):
            # The mirror starts where the pattern does, whichever files it happens to match.
            self.is_one_file = False
            self.groups.append(Group(store, _folder_of(store, path[: wildcard.start()]), [], []))
            done: set[str] = set()
            for match in matches:
                if done.isdisjoint(_parents(store, match)) and not self._is_in_output(store, match):
                    done.add(as_folder(store, match))
                    self._add(store, match)
        else:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), store.display(path))

    def _is_in_output(self, store: Store, match: str) -> bool:
        is_inside = f"{store.resolved(match)}{store.separator}".startswith(f"{self._output}{store.separator}")
        self.holds_output |= is_inside
        return is_inside

    def _add_folder(self, store: Store, folder: str) -> None:
        self.is_one_file = False
        paths: list[str] = []
        self._walk(store, folder, "", {store.resolved(folder)}, paths)
        descriptions = descriptions_among(paths, store.separator)
        data = list(filterfalse(set(descriptions).__contains__, paths))
        if self._include:
            from fnmatch import fnmatchcase

            def is_included(path: str) -> bool:
                forms = (path, path.rpartition(store.separator)[2], store.separator + path)
                return any(fnmatchcase(form, pattern) for form in forms for pattern in self._include)

            everything, data = data, list(filter(is_included, data))
            self.is_filtered |= len(data) < len(everything)
        if not data:
            cause = "no file in this folder matches the patterns to include" if paths else "this folder holds no files"
            raise ValueError(f"{store.display(folder)}: {cause}")
        self.skipped += len(paths) - len(data)
        self.groups.append(Group(store, folder, data, descriptions))

    def _walk(self, store: Store, root: str, within: str, above: set[str], paths: list[str]) -> None:
        """Adds the files in order, through links. A link may lead back to a folder in `above`."""
        for name, is_folder in sorted(store.children(root + within)):
            if name[0] == ".":
                self.skipped += name != RECORD_FOLDER
            elif not is_folder:
                paths.append(within + name)
            elif (resolved := store.resolved(root + within + name)) == self._output:
                self.holds_output = True
            elif resolved not in above:
                self._walk(store, root, within + name + store.separator, above | {resolved}, paths)


def files_in(store: Store, folder: str) -> Iterator[str]:
    """The paths within a folder of the files at any depth that are not hidden."""
    for name, is_folder in store.children(folder):
        if name[0] != "." and not is_folder:
            yield name
        elif name[0] != "." and not os.path.islink(folder + name):
            inner = name + store.separator
            yield from (inner + path for path in files_in(store, folder + inner))


def as_folder(store: Store, path: str) -> str:
    """The path with one separator at its end."""
    return path.rstrip(store.separator) + store.separator


def _folder_of(store: Store, path: str) -> str:
    return path[: max(path.rfind("/"), path.rfind(store.separator)) + 1]


def _parents(store: Store, path: str) -> Iterator[str]:
    return (path[: at + 1] for at, character in enumerate(path) if character == store.separator)
