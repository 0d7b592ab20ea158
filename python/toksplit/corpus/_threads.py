"""Files on this machine's cores."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from toksplit import _core
from toksplit.corpus._settings import Finished, Settings, Task

_POLL_SECONDS = 0.05
_CANCEL_SECONDS = 1
# Requests in flight hide a store's latency. Each open object holds a few of them in memory, so large ones get fewer.
_OBJECTS_AT_ONCE = 32
_BYTES_AT_ONCE = 64 << 20


def files_at_once(threads: int, remote_sizes: list[int]) -> int:
    """`remote_sizes` are those of the inputs, if they or their outputs are in a store."""
    if not remote_sizes:
        return threads
    return max(2 * threads, min(_OBJECTS_AT_ONCE, _BYTES_AT_ONCE * len(remote_sizes) // (1 + sum(remote_sizes))))


def run(
    settings: Settings,
    tasks: Iterable[Task],
    hits: object,
    threads: int,
    remote_sizes: list[int],
    watch: Callable[[int, list[Finished]], None],
) -> str:
    """Returns the tally. `watch` gets the bytes read so far, and the outputs that have appeared since its last call.

    The caller's thread only waits, so Ctrl-C reaches it at once.
    """
    job, is_done = _core.Job(settings), threading.Event()
    outcome: list[Any] = []

    def work() -> None:
        try:
            outcome.append(
                job.run(tasks, hits=hits, threads=threads, files_at_once=files_at_once(threads, remote_sizes))
            )
        except BaseException as error:
            outcome.append(error)
        finally:
            is_done.set()

    # A daemon, because after Ctrl-C it may be waiting for input that never comes.
    threading.Thread(target=work, daemon=True).start()
    try:
        while not is_done.wait(_POLL_SECONDS):
            watch(job.progress, job.take_finished())
    finally:
        job.cancel()
        # An upload is given up by its own thread. Local files are gone already.
        is_done.wait(_CANCEL_SECONDS if remote_sizes else _POLL_SECONDS)
        watch(job.progress, job.take_finished())
    if isinstance(outcome[0], BaseException):
        raise outcome.pop()
    return str(outcome[0])
