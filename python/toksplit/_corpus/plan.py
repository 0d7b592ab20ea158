"""From the names on a command line to the files to read, and where each one's output goes."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_OTHER_ARCHIVES = (".7z", ".br", ".bz2", ".lz4", ".tar", ".tgz", ".xz", ".zip")
_FORMATS = {
    ".txt": "text",
    ".text": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
}


class Unit(NamedTuple):
    """One input. `None` stands for standard input or output, and for a format that nothing has named."""

    name: str
    source: Path | None
    size: int
    format: str | None
    target: Path | None = None


def compression(path: Path | None) -> str | None:
    return _COMPRESSIONS.get(path.suffix.lower()) if path else None


def named_format(path: Path) -> str | None:
    if compression(path):
        path = path.with_suffix("")
    if path.suffix.lower() in _OTHER_ARCHIVES:
        raise ValueError(f"{path}: of all archives, only gzip and zstd are supported")
    # Notepad adds .txt to any name.
    if path.suffix.lower() == ".txt" and Path(path.stem).suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return None
    return _FORMATS.get(path.suffix.lower())


def list_inputs(names: list[str], format: str | None, output: str | None) -> list[Unit]:
    if "" in names:
        raise ValueError("a FILE is an empty string")
    units = []
    for name in names:
        if name == "-":
            units.append(Unit("<stdin>", None, 0, format))
            continue
        paths = [Path(name)]
        if paths[0].is_dir():
            paths = list(_walk(paths[0], {os.path.realpath(output)} if output else set()))
            if not paths:
                raise ValueError(f"{name}: this folder holds no files")
        for path in paths:
            status = path.stat()
            if compression(path) and stat.S_ISREG(status.st_mode) and status.st_size < 4:
                raise ValueError(f"{path}:1: the archive is cut off")
            units.append(Unit(str(path), path.absolute(), status.st_size, format or named_format(path)))
    return units


def assign_targets(units: list[Unit], names: list[str], output: str, task: str) -> list[Unit]:
    """`output` is the file for a lone input, or else a folder that mirrors the inputs."""
    target = Path(output).absolute()
    if len(names) == 1 and not (os.path.isdir(names[0]) or target.is_dir() or output.endswith(("/", os.sep))):
        return [_with_target(units[0], target, task)]
    if "-" in names:
        raise ValueError("standard input has no name to take in a folder. Give it alone, with a file for -o")
    if not target.is_dir() and (target.exists() or compression(target) or named_format(target)):
        raise ValueError(f"{output}: with several inputs, -o must name a folder")
    root = os.path.commonpath([os.path.abspath(name if os.path.isdir(name) else Path(name).parent) for name in names])
    mirrored = [
        _with_target(unit, _renamed(unit, target / os.path.relpath(unit.name, root), task), task) for unit in units
    ]
    writers: dict[Path | None, Unit] = {}
    for unit in mirrored:
        if (other := writers.setdefault(unit.target, unit)) is not unit:
            raise ValueError(f"{other.name} and {unit.name} would both be written to {unit.target}")
    return mirrored


def check_inputs_survive(units: list[Unit], map_name: str, targets: list[Path | None]) -> None:
    """Compares the files themselves, whatever links or redirections lead to them."""
    inputs = {_identity(unit.source or 0): unit.name for unit in units}
    inputs |= {_identity(path): str(path) for path in (Path(map_name), *Path(map_name).glob("*token*.json"))}
    for target in targets:
        if (identity := _identity(target or 1)) and identity in inputs:
            raise ValueError(f"{inputs[identity]}: the output would overwrite this input")


def _identity(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _walk(folder: Path, barred: set[str]) -> Iterator[Path]:
    """The files in order, through links, and without hidden ones or the folders in `barred`."""
    barred = barred | {os.path.realpath(folder)}
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif os.path.realpath(path) not in barred:
            yield from _walk(path, barred)


def _renamed(unit: Unit, target: Path, task: str) -> Path:
    """The segments of a text are JSON Lines, and their name says so."""
    if task != "split" or unit.format not in ("text", None):
        return target
    if compression(target):
        return target.with_name(f"{target.stem}.jsonl{target.suffix}")
    return target.with_name(f"{target.name}.jsonl")


def _with_target(unit: Unit, target: Path, task: str) -> Unit:
    wanted = named_format(target)
    if wanted == "parquet" and unit.format != "parquet":
        raise ValueError(f"{target}: only Parquet input is written as Parquet")
    if unit.format == "parquet" and task == "scrub" and wanted not in ("parquet", None):
        raise ValueError(f"{target}: scrub writes Parquet input as Parquet")
    if unit.format == "parquet" and wanted in ("parquet", None) and compression(target):
        raise ValueError(f"{target}: Parquet is compressed inside, and cannot be put in an archive")
    return unit._replace(target=target)
