"""The output folder of a run: what is done there already, and what the run adds besides its outputs."""

from collections.abc import Iterable, Iterator
from functools import partial

from toksplit import _core
from toksplit.corpus._datasets import Change, mirrored
from toksplit.corpus._errors import naming_files
from toksplit.corpus._inputs import File, Inputs, files_in
from toksplit.corpus._plan import Plan
from toksplit.corpus._record import Record, fingerprint
from toksplit.corpus._settings import Finished, Settings
from toksplit.corpus._storage import LOCAL


class Outputs:
    """Files are known by their indices in the plan."""

    def __init__(self, plan: Plan, inputs: Inputs, settings: Settings) -> None:
        self._plan, self._settings, self._fingerprint = plan, settings, fingerprint(settings)
        self._record = Record(plan.store, plan.folder, self._fingerprint)
        # Taken before an input is read, so that a change during the run shows in the next.
        self._origins = list(_origins(inputs))

    def check_within_input(self) -> int:
        """Refuses to overwrite what no run wrote, because that is data. Returns how many other such files there are."""
        store, folder, paths = self._plan.store, self._plan.folder, self._plan.paths()
        foreign = {path for path in files_in(store, folder) if not self._record.knows(path)}
        if taken := sorted(foreign.intersection(paths)):
            name = store.display(folder + taken[0])
            raise ValueError(
                f"{name}: the output would overwrite this file, which lies in an input and is no run's output"
            )
        return len(foreign)

    def claim(self) -> None:
        """Lets a later `check_within_input` know the outputs, however this run ends."""
        self._record.claim(self._plan.paths())

    def done(self) -> dict[int, int]:
        """The outputs that were made from these inputs in this way, each with the bits of its input's fields."""
        store, folder, outputs, _ = self._plan
        self._fetch_stamps()
        found = {}
        for index, (path, origin) in enumerate(zip(outputs, self._origins, strict=True)):
            stamp = origin and self._record.knows(path) and store.stamp(folder + path)
            if origin and stamp and (fields := self._record.fields_if_done(path, origin, stamp)) is not None:
                found[index] = fields
        return found

    def add(self, finished: list[Finished]) -> None:
        paths, origins = self._plan.outputs, self._origins
        self._record.add((paths[at], origin, stamp, bits) for at, stamp, bits in finished if (origin := origins[at]))

    def check_arrived(self, finished: list[Finished]) -> None:
        """For outputs that another machine wrote."""
        store, folder, outputs, _ = self._plan
        self._fetch_stamps(outputs[index] for index, _, _ in finished)
        for index, stamp, _ in finished:
            if (store.stamp(folder + outputs[index]) or "") != stamp or not store.exists(folder + outputs[index]):
                name = store.display(folder + outputs[index])
                raise OSError(
                    f"{name}: a Ray worker wrote this, but it is not here. Write to storage that all nodes share"
                )

    def tidy(self) -> None:
        self._plan.store.tidy(self._folders())

    def finish(self, may_lose_rows: bool) -> None:
        """Describes a dataset only once it is complete."""
        store, folder, _, descriptions = self._plan
        change = Change(self._fingerprint, may_lose_rows, self._settings.operation == "split")
        for source, path in descriptions:
            name = path.rpartition(source.store.separator)[2]
            content = mirrored(name, partial(source.store.read, source.path), change)
            if content is not None:
                write(File(store, folder + path), content, like=source.path if source.store is LOCAL else None)
        self._record.prune()

    def _fetch_stamps(self, paths: Iterable[str] | None = None) -> None:
        """In a remote store, one listing tells the stamps of a whole folder."""
        if self._plan.store.is_remote:
            for folder in self._folders(paths):
                self._plan.store.children(folder)

    def _folders(self, paths: Iterable[str] | None = None) -> set[str]:
        store, folder, outputs, _ = self._plan
        return {folder + inner for inner in {path.rpartition(store.separator)[0] for path in paths or outputs}}


def write(target: File, content: bytes, like: str | None = None) -> None:
    """Writes a small file, whole or not at all."""
    with naming_files(lambda _: (None, target.name)):
        _core.write_file(target.store.target(target.path), [content], like=like)


def _origins(inputs: Inputs) -> Iterator[str | None]:
    """What each input is. `None` for one that cannot be known again, such as a pipe."""
    for store, folder, paths, _ in inputs.groups:
        place = store.resolved(folder)
        for path in paths:
            yield (version := store.version(folder + path)) and f"{place}/{path} {version}"
