"""Files as Ray tasks, over storage that every node sees under the same paths."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Callable, Generator

from toksplit._corpus.plan import Unit
from toksplit._corpus.process import process
from toksplit._corpus.report import Report
from toksplit._corpus.settings import Settings
from toksplit._extras import require


def run(
    settings: Settings, units: list[Unit], address: str, threads: int, show_progress: Callable[[int], None]
) -> Generator[Report, None, None]:
    """Yields each file's report, in order. Ray places the tasks, and runs those of a lost worker again."""
    if any(unit.source is None or (unit.target is None and settings.task != "scan") for unit in units):
        raise ValueError("--ray works on shared files, not on standard input or output. Name the inputs, and pass -o")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = require("ray", extra="ray")
    _check_reachable(address)
    ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    try:
        task, shared = ray.remote(_process), ray.put(settings)
        results = [task.remote(shared, unit, threads) for unit in units]
        done = 0
        for unit, result in zip(units, results, strict=True):
            yield ray.get(result)
            done += unit.size
            show_progress(done)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise OSError(f"Ray gave up: {error}") from error
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if port.isdecimal() and host:
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from error


def _process(settings: Settings, unit: Unit, threads: int) -> Report:
    return process(settings, settings.start(), unit, threads)
