"""Files on this machine's cores."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait

from toksplit._corpus.plan import Unit
from toksplit._corpus.process import process
from toksplit._corpus.report import Report
from toksplit._corpus.settings import Settings

_POLL_SECONDS = 0.1
_BYTES_PER_THREAD = 1 << 16


def run(
    settings: Settings, units: list[Unit], jobs: int, show_progress: Callable[[int], None]
) -> Generator[Report, None, None]:
    """Yields each file's report, in order. The caller's thread only waits, so Ctrl-C reaches it at once."""
    job = settings.start()
    shares_stdout = settings.task != "scan" and any(unit.target is None for unit in units)
    total = sum(unit.size for unit in units)
    errors: list[Exception] = []

    def work(unit: Unit) -> Report:
        # Files side by side share the cores by size. A pipe has no size, and may be long.
        fair = jobs if shares_stdout or not unit.size else math.ceil(jobs * unit.size / total)
        threads = min(fair, math.ceil(unit.size / _BYTES_PER_THREAD) or jobs)
        try:
            job.advance(0)
            report = process(settings, job, unit, threads)
            # Else the end of this file and the start of the next could make a token.
            if shares_stdout and report.ends_within_line and unit is not units[-1]:
                print(flush=True)
            return report
        except Exception as error:
            errors.append(error)
            job.cancel()
            raise

    pool = ThreadPoolExecutor(1 if shares_stdout else jobs)
    futures = [pool.submit(work, unit) for unit in units]
    futures.reverse()
    try:
        while futures:
            while not wait(futures[-1:], _POLL_SECONDS).done:
                show_progress(job.progress)
            if futures[-1].exception():
                raise errors[0]  # the others were only cancelled
            show_progress(job.progress)
            yield futures.pop().result()
    finally:
        job.cancel()
        # After Ctrl-C, a thread may be waiting for input that never comes.
        pool.shutdown(wait=bool(errors), cancel_futures=True)
