"""Where each input's output goes, and whether it is safe to write there."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from toksplit import _core
from toksplit.corpus._inputs import File, Group, Inputs, as_folder
from toksplit.corpus._settings import Settings
from toksplit.corpus._storage import LOCAL, STANDARD, Store


class Plan(NamedTuple):
    """The outputs of a run, as paths within one folder."""

    store: Store
    folder: str
    """With its separator, unless it is the working one."""
    outputs: list[str]
    """One for each input."""
    descriptions: list[tuple[File, str]]
    """A dataset's descriptions, each with its path."""

    def paths(self) -> list[str]:
        return [*self.outputs, *(path for _, path in self.descriptions)]

    @property
    def is_stream(self) -> bool:
        """Whether the output is standard output, a device or a pipe."""
        path = self.folder + self.outputs[0]
        return self.store is LOCAL and (path == STANDARD or _core.is_stream(path))


def plan_outputs(inputs: Inputs, output: File, is_named_as_folder: bool, settings: Settings) -> Plan:
    """`output` is the file for a lone input, or else a folder that mirrors the inputs."""
    store, path = output
    if path == STANDARD or (store is LOCAL and not store.is_folder(path) and _core.is_stream(path)):
        return _plan_stream(inputs, path, settings)
    is_folder = store.is_folder(path)
    if inputs.is_one_file and not (is_folder or is_named_as_folder):
        name = path.rpartition(store.separator)[2]
        return Plan(store, path.removesuffix(name), [name], [])
    if any(group.is_stdin for group in inputs.groups):
        raise ValueError("standard input has no name to take in a folder. Give it alone, with a file for the output")
    if not is_folder and (
        store.exists(path)
        or (any(_core.named_format(path)) and not is_named_as_folder and not _is_lone_folder(inputs, path))
    ):
        raise ValueError(f"{output.name}: with several inputs, the output must name a folder")

    plan = Plan(store, as_folder(store, path), [], [])
    for group, prefix in zip(inputs.groups, _prefixes(inputs.groups), strict=True):
        paths = [prefix + path for path in group.data]
        plan.outputs.extend(
            [_segments_name(path, settings) for path in paths] if settings.operation == "split" else paths
        )
        plan.descriptions.extend((File(group.store, group.folder + path), prefix + path) for path in group.descriptions)
    if store.separator != os.sep:
        plan.outputs[:] = (path.replace(os.sep, store.separator) for path in plan.outputs)
    if len(set(plan.outputs)) < len(plan.outputs):
        writers: dict[str, File] = {}
        for file, target in zip(inputs.files(), plan.outputs, strict=True):
            if (other := writers.setdefault(target, file)) is not file:
                raise ValueError(
                    f"{other.name} and {file.name} would both be written to {store.display(plan.folder + target)}"
                )
    return plan


def check_inputs_survive(inputs: Iterable[File], targets: Iterable[File]) -> None:
    """Compares the files themselves, whatever links or redirections lead to them."""

    def identity(file: File, descriptor: int) -> object:
        return LOCAL.same_file(descriptor) if file.path == STANDARD else file.store.same_file(file.path)

    existing = {identity(target, 1) for target in targets} - {None}
    for file in inputs if existing else ():
        if identity(file, 0) in existing:
            raise ValueError(f"{file.name}: the output would overwrite this input")


def _plan_stream(inputs: Inputs, path: str, settings: Settings) -> Plan:
    files = list(inputs.files())
    if len(files) > 1 and path != STANDARD:
        raise ValueError(f"{path}: with several inputs, the output must name a folder")
    if len(files) > 1 and settings.operation in ("scrub", "escape", "drop"):
        for format in (_format(file.path, settings) for file in files):
            if not format.is_joinable:
                raise ValueError(
                    f"{format.name} files cannot be joined on standard output. Name a folder for the output"
                )
    return Plan(LOCAL, "", [path] * len(files), [])


def _is_lone_folder(inputs: Inputs, path: str) -> bool:
    """Spark names its folders like files, as in `out.parquet`, and so may the mirror of one."""
    format, own = _core.named_format(path)[0], _core.named_format(inputs.groups[0].folder[:-1])[0]
    return len(inputs.groups) == 1 and format is not None and own is not None and format.name == own.name


def _prefixes(groups: list[Group]) -> list[str]:
    """For each group, the way to its folder from the deepest one that holds all the groups of its store."""

    def parts(group: Group) -> list[str]:
        whole = os.path.abspath(group.folder) if group.store is LOCAL else group.folder
        return [part for part in whole.split(group.store.separator) if part]

    ways = list(map(parts, groups))
    shared: dict[Store, list[str]] = {}
    for group, way in zip(groups, ways, strict=True):
        common = shared.setdefault(group.store, way.copy())
        while common != way[: len(common)]:
            common.pop()
    return [
        "".join(part + group.store.separator for part in way[len(shared[group.store]) :])
        for group, way in zip(groups, ways, strict=True)
    ]


def _format(path: str, settings: Settings) -> _core.Format:
    formats = _core.all_formats()
    return next((f for f in formats if f.name == settings.format), None) or _core.named_format(path)[0] or formats[0]


def _segments_name(path: str, settings: Settings) -> str:
    """Segments that their format cannot hold are JSON Lines, and their name says so."""
    if _format(path, settings).holds_segments:
        return path
    stem, ending = os.path.splitext(path) if _core.named_format(path)[1] else (path, "")
    return f"{stem}.jsonl{ending}"
