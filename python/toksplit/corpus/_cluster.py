"""Files as Ray tasks. Each task is a local run of some of them."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from toksplit import _core
from toksplit._extras import require
from toksplit.corpus._settings import Finished, Settings, Task
from toksplit.corpus._threads import files_at_once

_POLL_SECONDS = 0.1
# A task costs Ray some milliseconds, so small files go in groups. Several groups for each CPU even out the load.
_GROUP_BYTES = 256 << 20
_FILE_BYTES = 64 << 10
"""What opening a file costs, as if it were that much longer."""
_GROUPS_PER_SLOT = 4
_HITS_BYTES = 8 << 20


def run(
    settings: Settings,
    tasks: list[Task],
    hits: object,
    threads: int,
    sizes: list[int],
    remote_sizes: list[int],
    address: str,
    watch: Callable[[int, list[Finished]], None],
) -> str:
    """As `_threads.run`. Ray places the tasks, and runs those of a lost worker again."""
    with _connected(address, threads) as ray:
        groups = list(_grouped(sizes, _slots(ray, threads)))
        remote, shared = ray.remote(num_cpus=threads)(_process), ray.put(settings)
        references = [
            remote.remote(shared, tasks[group], hits is not None, threads, remote_sizes[group]) for group in groups
        ]
        pending: dict[Any, slice] = dict(zip(references, groups, strict=True))
        tallies, chunks, done = {}, {}, 0
        try:
            while pending:
                for reference in ray.wait(list(pending), timeout=_POLL_SECONDS)[0]:
                    tallies[reference], finished, chunks[reference] = ray.get(reference)
                    done += sum(sizes[pending.pop(reference)])
                    watch(done, finished)
                    if isinstance(fault := tallies[reference], tuple):
                        raise _core.FileFault(*fault)
        finally:
            for reference in pending:
                ray.cancel(reference, force=True)
        if hits is not None:
            _core.write_file(hits, (ray.get(chunk) for reference in references for chunk in chunks[reference]))
        return _core.merge_tallies([tallies[reference] for reference in references])


@contextmanager
def _connected(address: str, threads: int) -> Iterator[Any]:
    """A connection that the caller has made is used as it is, and left open."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = require("ray", extra="ray")
    is_own = not ray.is_initialized()
    try:
        if is_own:
            _check_reachable(address)
            handler = signal.getsignal(signal.SIGTERM)
            cpus = {"num_cpus": max(threads, _core.core_count())} if address == "local" else {}
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **cpus)
            finally:
                # Ray's own would print a native trace, and exit with the status that means "found".
                if handler is not None and threading.current_thread() is threading.main_thread():
                    signal.signal(signal.SIGTERM, handler)
        yield ray
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise OSError(f"Ray gave up: {error}") from error
    finally:
        if is_own:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if port.isdecimal() and host:
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from error


def _slots(ray: Any, threads: int) -> int:
    """How many tasks can run at once. A cluster with no CPUs at all is waiting for its workers."""
    cpus = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    if 0 < max(cpus, default=0) < threads:
        raise ValueError(f"each task would take {threads} CPUs, but no node of the cluster has more than {max(cpus)}")
    return max(1, sum(count // threads for count in cpus))


def _grouped(sizes: list[int], slots: int) -> Iterator[slice]:
    limit = min(_GROUP_BYTES, (sum(sizes) + _FILE_BYTES * len(sizes)) // (slots * _GROUPS_PER_SLOT))
    start = filled = 0
    for end, size in enumerate(sizes, 1):
        filled += size + _FILE_BYTES
        if filled >= limit or end == len(sizes):
            yield slice(start, end)
            start, filled = end, 0


def _process(
    settings: Settings, tasks: list[Task], wants_hits: bool, threads: int, remote_sizes: list[int]
) -> tuple[object, list[Finished], list[object]]:
    """Returns the tally or the arguments of the fault, the outputs that have appeared, and the chunks of the hits."""
    job, hits = _core.Job(settings), _Hits()
    try:
        at_once = files_at_once(threads, remote_sizes)
        outcome: object = job.run(tasks, hits=hits if wants_hits else None, threads=threads, files_at_once=at_once)
    except _core.FileFault as fault:
        outcome = fault.args
    return outcome, job.take_finished(), hits.chunks


class _Hits:
    """A target that puts its bytes in Ray's object store, which spills to disk."""

    name = ""

    def __init__(self) -> None:
        self.chunks: list[object] = []
        self._held = bytearray()

    def open(self) -> _Hits:
        return self

    def write(self, data: bytes) -> None:
        self._held += data
        if len(self._held) >= _HITS_BYTES:
            self.commit()

    def commit(self) -> None:
        if self._held:
            self.chunks.append(require("ray", extra="ray").put(bytes(self._held)))
            self._held.clear()

    def discard(self) -> None:
        self.chunks.clear()
