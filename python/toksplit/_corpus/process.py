"""One file, from start to finish. Local threads and Ray tasks both run this."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from pathlib import Path

from toksplit import _core
from toksplit._corpus import atomic
from toksplit._corpus.plan import Unit, compression
from toksplit._corpus.report import Report
from toksplit._corpus.settings import Settings


def process(settings: Settings, job: _core.Job, unit: Unit, threads: int) -> Report:
    is_raw_on_terminal = unit.target is None and settings.task == "scrub" and sys.stdout.isatty()
    encoding = compression(unit.target) or ("printable" if is_raw_on_terminal else "plain")
    try:
        with atomic.writing(unit.target) if unit.target else nullcontext() as partial:
            report = _run(settings, job, unit, partial, encoding, threads)
    except (BrokenPipeError, InterruptedError):
        raise
    except OSError as error:
        raise OSError(f"{unit.target or '<stdout>'}: cannot write: {error.strerror or error}") from error
    report.files = 1
    return report


def _run(settings: Settings, job: _core.Job, unit: Unit, partial: Path | None, encoding: str, threads: int) -> Report:
    if unit.format == "parquet":
        from toksplit._corpus.parquet import ParquetRun

        return ParquetRun(settings, job, unit, threads).run(partial, encoding)
    return Report.of(unit.name, job.run(unit.name, unit.source, unit.format, partial, encoding, threads))
