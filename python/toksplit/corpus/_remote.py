"""Files behind fsspec URLs. Nothing is copied to this machine: the core asks for ranges, and hands over blocks."""

import errno
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from toksplit._extras import require

_SECRET_OPTION = re.compile("key|secret|token|password|passphrase|credential|auth|connection_string|sas", re.IGNORECASE)
_SECRET_IN_URL = re.compile(r"(?<=://)[^/@\s]*:[^/@\s]*@|\?[\w-]+=[^\s'\")]*")
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "sha", "LastModified", "last_modified", "mtime")
# These show an object only once it is committed. Elsewhere it is written under a hidden name, and moved.
_COMMITTING_PROTOCOLS = {"s3", "gs", "gcs"}
_HELD_BYTES, _PART_BYTES = 1 << 20, 16 << 20


def open_store(url: str, options: dict[str, Any], opened: list[RemoteStore]) -> tuple[RemoteStore, str]:
    """The store of a URL, which is added to `opened` unless it is there, and the path within it."""
    fsspec = require("fsspec.core", extra="remote")
    try:
        system, path = fsspec.url_to_fs(url, **options)
    except ImportError as error:
        raise ImportError(f"{_redacted(url, options)}: {error}. For S3: pip install 'toksplit[remote]'") from None
    except Exception as error:
        raise ValueError(_redacted(f"{url}: {error}", options)) from None
    store = next((store for store in opened if store.system is system), None)
    if store is None:
        # fsspec shares its instances within a process, with the listings that they have seen.
        system.invalidate_cache()
        opened.append(store := RemoteStore(system))
    return store, path


class RemoteStore:
    """A `Store` on an fsspec file system."""

    separator = "/"
    is_remote = True

    def __init__(self, system: Any) -> None:
        self.system = system
        self._listed: dict[str, dict[str, Any]] = {}
        """What listings said of each file, which saves a request for each."""

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteStore, (self.system,)

    def display(self, path: str) -> str:
        return _SECRET_IN_URL.sub("", self.system.unstrip_protocol(path))

    def is_folder(self, path: str) -> bool:
        return (self._info(path) or {}).get("type") == "directory"

    def exists(self, path: str) -> bool:
        return self._info(path) is not None

    def children(self, folder: str) -> list[tuple[str, bool]]:
        entries = []
        with suppress(FileNotFoundError), self.failing(folder):
            self.system.invalidate_cache(folder)
            entries = self.system.ls(folder, detail=True)
        # Some tools mark a folder with an empty object of its name.
        prefix = folder.rstrip("/") + "/"
        inside = [
            entry for entry in entries if entry["name"].removeprefix(prefix).strip("/") and entry["name"] != folder
        ]
        self._listed.update((entry["name"], entry) for entry in inside)
        return list({(entry["name"].rstrip("/").rpartition("/")[2], entry["type"] == "directory") for entry in inside})

    def glob(self, pattern: str) -> list[str]:
        with self.failing(pattern):
            found = self.system.glob(pattern, detail=True)
        self._listed.update(found)
        # As in a shell, only a dot in the pattern matches a hidden name.
        return [path for path in found if path.count("/.") <= pattern.count("/.")]

    def absolute(self, path: str) -> str:
        return path

    def resolved(self, path: str) -> str:
        return self.display(path).rstrip("/")

    def same_file(self, path: str) -> object:
        return self.display(path)

    def size(self, path: str) -> int:
        size = (self._info(path) or {}).get("size")
        if size is None:
            raise OSError(errno.ENOENT, "No such file, or the store does not tell its size", self.display(path))
        return int(size)

    def version(self, path: str) -> str | None:
        info = self._info(path)
        if info and _version(info) is None:
            # Some stores list only when a file was created, which overwriting it need not change.
            with self.failing(path), suppress(NotImplementedError):
                info = self._listed[path] = info | {"mtime": self.system.modified(path)}
        return _version(info or {})

    def stamp(self, path: str) -> str | None:
        return self.version(path)

    def fresh_stamp(self, path: str) -> str | None:
        """Asks the store itself."""
        self._listed.pop(path, None)
        self.system.invalidate_cache(path)
        return self.stamp(path)

    def sources(self, paths: Iterable[str]) -> Iterable[object]:
        return [_Source(self, path, self.size(path), self.version(path)) for path in paths]

    def target(self, path: str) -> object:
        return _Upload(self, path)

    def read(self, path: str) -> bytes:
        with self.failing(path):
            return bytes(self.system.cat_file(path))

    def touch(self, folder: str, names: list[str]) -> None:
        with self.failing(folder):
            self.make_folder(folder)
            self.system.pipe({f"{folder}/{name}": b"" for name in names})

    def remove(self, folder: str, names: list[str]) -> None:
        with suppress(FileNotFoundError), self.failing(folder):
            self.system.rm([f"{folder}/{name}" for name in names])

    def tidy(self, folders: Iterable[str]) -> None:
        """A store has no locks, so a dead run's upload cannot be told from a live one's."""

    @property
    def commits(self) -> bool:
        protocols = self.system.protocol
        return not _COMMITTING_PROTOCOLS.isdisjoint([protocols] if isinstance(protocols, str) else protocols)

    def make_folder(self, folder: str) -> None:
        # An object store needs none, and would make a bucket of a mistyped name.
        if not self.commits:
            self.system.makedirs(folder, exist_ok=True)

    @contextmanager
    def failing(self, path: str) -> Iterator[None]:
        """Turns whatever a client raises into an `OSError` that names the file, and no credentials."""
        try:
            yield
        except Exception as error:
            kinds = {FileNotFoundError: errno.ENOENT, PermissionError: errno.EACCES}
            code = next((code for kind, code in kinds.items() if isinstance(error, kind)), errno.EIO)
            cause = _redacted(f"{os.strerror(code)} ({type(error).__name__}: {error})", self.system.storage_options)
            failure = OSError(code, cause, self.display(path))
        else:
            return
        raise failure from None

    def _info(self, path: str) -> dict[str, Any] | None:
        if path not in self._listed:
            with suppress(FileNotFoundError), self.failing(path):
                self._listed[path] = self.system.info(path)
        return self._listed.get(path)


class _Source:
    def __init__(self, store: RemoteStore, path: str, size: int, version: str | None) -> None:
        self.store, self.path, self.size, self.version = store, path, size, version
        self._is_pieced = False

    def read(self, start: int, end: int) -> bytes:
        """The core checks the length. One byte too many shows at once whether a whole object has grown."""
        is_whole = (start, end) == (0, self.size)
        self._is_pieced |= not is_whole
        with self.store.failing(self.path):
            return bytes(self.store.system.cat_file(self.path, start=start, end=end + is_whole))

    def check_unchanged(self) -> None:
        if self._is_pieced and self.store.fresh_stamp(self.path) != self.version:
            raise OSError(errno.EIO, "the object changed while it was read")


class _Upload:
    """A target, and once it is opened its draft. A small output is held, and sent in one request."""

    def __init__(self, store: RemoteStore, path: str) -> None:
        self.store, self.path, self.name = store, path, store.display(path)
        self._held = bytearray()
        self._file: Any = None
        self._hidden = f"{path.rpartition('/')[0]}/.{os.urandom(8).hex()}.toksplit.partial"

    def open(self) -> _Upload:
        if not self.store.commits:
            with self.store.failing(self.path):
                self.store.make_folder(self.path.rpartition("/")[0])
                self._file = self.store.system.open(self._hidden, "wb")
        return self

    def write(self, data: bytes) -> None:
        with self.store.failing(self.path):
            if self._file is None and len(self._held) + len(data) > _HELD_BYTES:
                self._file = self.store.system.open(self.path, "wb", autocommit=False, block_size=_PART_BYTES)
                data, self._held = bytes(self._held) + data, bytearray()
            (self._held.extend if self._file is None else self._file.write)(data)

    def commit(self) -> str:
        store, answer, size = self.store, None, len(self._held)
        with store.failing(self.path):
            if self._file is None:
                answer = store.system.pipe_file(self.path, bytes(self._held))
            else:
                self._file.close()
                self._file.commit() if store.commits else store.system.mv(self._hidden, self.path)
        self._file, self._held = None, bytearray()
        if isinstance(answer, dict) and "ETag" in answer:
            return str(_version(answer | {"size": size}))
        return store.fresh_stamp(self.path) or ""

    def discard(self) -> None:
        file, self._file = self._file, None
        if file is not None and self.store.commits:
            # Else it would upload what it holds when it is collected.
            file.closed = True
            file.discard()
        elif file is not None:
            file.close()
            self.store.system.rm_file(self._hidden)


def _version(info: dict[str, Any]) -> str | None:
    """Listings and single requests spell a time differently."""
    version = next((info[key] for key in _VERSION_KEYS if info.get(key)), None)
    return version and f"{info.get('size')} {version.timestamp() if isinstance(version, datetime) else version}"


def _redacted(message: str, options: Mapping[str, Any], is_secret: bool = False) -> str:
    for name, value in options.items():
        holds_secret = is_secret or bool(_SECRET_OPTION.search(str(name)))
        if isinstance(value, Mapping):
            message = _redacted(message, value, holds_secret)
        elif holds_secret and isinstance(value, str) and value:
            message = message.replace(value, "***")
    return _SECRET_IN_URL.sub("", message)
