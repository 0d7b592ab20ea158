"""What each output was made from, so that a run can be resumed. `docs/design.md` has the format.

The record lies in the names of empty files. Making one is atomic and needs no lock in any store, and readers of the
folder pass over it: Polars refuses a folder with any other stray file.
"""

import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from toksplit._core import __version__

if TYPE_CHECKING:
    from toksplit.corpus._settings import Settings
    from toksplit.corpus._storage import Store

RECORD_FOLDER = ".toksplit"
_VERSION = "v1"
_OUTPUT_DIGITS, _PROOF_DIGITS = 12, 20
_ENTRY = re.compile(f"([0-9a-f]{{{_OUTPUT_DIGITS}}})([0-9a-f]{{{_PROOF_DIGITS}}})([0-9a-f]+)")
_MAX_NAME = 240
_CLAIM = "0" * _PROOF_DIGITS


def fingerprint(settings: Settings) -> str:
    """Stands for all that shapes an output, apart from its input."""
    from hashlib import sha256

    options = [
        __version__,
        settings.operation,
        settings.fields,
        settings.replacement,
        settings.format,
        settings.skip_broken,
    ]
    return sha256(settings.splitter._serialized() + json.dumps(options).encode()).hexdigest()


class Record:
    """The record of one output folder. Outputs are paths within it."""

    def __init__(self, store: Store, folder: str, fingerprint: str) -> None:
        from hashlib import sha256

        self._store, self._folder, self._fingerprint, self._hash = store, folder + RECORD_FOLDER, fingerprint, sha256
        self._old: dict[str, list[str]] = {}
        """The outputs in each file of the record as it was found."""
        self._proofs: dict[str, dict[str, int]] = {}
        self._replaced: set[str] = set()
        for name, _ in store.children(self._folder):
            version, *entries = name.split("-")
            matches = list(filter(None, map(_ENTRY.fullmatch, entries)))
            if version == _VERSION:
                self._old[name] = [match[1] for match in matches]
                for output, proof, fields in (match.groups() for match in matches):
                    self._proofs.setdefault(output, {})[proof] = int(fields, 16)

    def knows(self, output: str) -> bool:
        """Whether an earlier run wrote this output, or was about to."""
        return self._key(output) in self._proofs

    def fields_if_done(self, output: str, origin: str, stamp: str) -> int | None:
        """The bits of the fields that the input has, if the output with this stamp was made from it in this way."""
        return self._proofs.get(self._key(output), {}).get(self._proof(output, origin, stamp))

    def claim(self, outputs: Iterable[str]) -> None:
        """Notes outputs before they are written, for a run that is killed before it can `add` them."""
        self._write(f"{self._key(output)}{_CLAIM}0" for output in outputs if not self.knows(output))

    def add(self, outputs: Iterable[tuple[str, str, str, int]]) -> None:
        """Takes each output with its origin, its stamp and its input's fields."""
        entries = [
            f"{self._key(path)}{self._proof(path, origin, stamp)}{bits:x}" for path, origin, stamp, bits in outputs
        ]
        self._replaced.update(entry[:_OUTPUT_DIGITS] for entry in entries)
        self._write(entries)

    def prune(self) -> None:
        """Removes the files of the record whose outputs were all made again. A stale one is harmless, but slow."""
        if stale := [name for name, outputs in self._old.items() if self._replaced.issuperset(outputs)]:
            self._store.remove(self._folder, stale)

    def _write(self, entries: Iterable[str]) -> None:
        names: list[str] = []
        for entry in entries:
            if not names or len(names[-1]) + len(entry) >= _MAX_NAME:
                names.append(_VERSION)
            names[-1] += f"-{entry}"
        if names:
            self._store.touch(self._folder, names)
        for name in names:
            self._old.pop(name, None)

    def _key(self, output: str) -> str:
        return self._digest(output.replace(self._store.separator, "/"))[:_OUTPUT_DIGITS]

    def _proof(self, output: str, origin: str, stamp: str) -> str:
        return self._digest(f"{self._fingerprint}\0{origin}\0{stamp}\0{output}")[:_PROOF_DIGITS]

    def _digest(self, text: str) -> str:
        return self._hash(text.encode("utf-8", "surrogatepass")).hexdigest()
