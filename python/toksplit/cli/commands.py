"""What each command does. Each returns its exit status and the text to print."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from toksplit import Splitter, _core
from toksplit._corpus import atomic, local, plan
from toksplit._corpus.plan import Unit
from toksplit._corpus.report import Report
from toksplit._corpus.settings import Settings
from toksplit.cli import display
from toksplit.cli.progress import progress_bar


def tokens(arguments: Namespace) -> tuple[int, str]:
    return 0, display.token_table(Splitter.from_pretrained(arguments.map))


def scan(arguments: Namespace) -> tuple[int, str]:
    settings = _settings(arguments, "scan")
    units = _inputs(arguments)
    target = Path(arguments.output) if _output(arguments) else None
    if target:
        plan.check_inputs_survive(units, arguments.map, [target])
        if plan.compression(target) or target.is_dir():
            raise ValueError(f"{target}: the report goes to a plain file")
    report = _run(arguments, settings, units)
    is_styled = not target and sys.stdout.isatty() and _wants_color()
    text = display.report_json(report) if arguments.json else display.report_table(report, is_styled)
    if target:
        with atomic.writing(target) as partial:
            partial.write_text(text, "utf-8", "backslashreplace")
    return int(arguments.check and bool(report.counts)), "" if target else text


def split(arguments: Namespace) -> tuple[int, str]:
    is_shown = _output(arguments) is None and sys.stdout.isatty()
    return _write(
        arguments, _settings(arguments, ("show" if _wants_color() else "show-plain") if is_shown else "split")
    )


def scrub(arguments: Namespace) -> tuple[int, str]:
    force = bool(arguments.only or arguments.all)
    settings = _settings(arguments, "scrub")._replace(replacement=arguments.replacement, force=force)
    try:
        settings.start()
    except _core.OrdinaryTokensError as error:
        cause = str(error).splitlines()[0]
        hint = "\nScrub fewer with --special or --only TOKEN, or scrub them too with --all"
        raise ValueError(cause + hint) from None
    return _write(arguments, settings)


COMMANDS: dict[str, Callable[[Namespace], tuple[int, str]]] = {
    command.__name__: command for command in (tokens, scan, split, scrub)
}


def _settings(arguments: Namespace, task: str) -> Settings:
    if arguments.all and (arguments.only or arguments.special):
        raise ValueError("--all does not go with --only or --special")
    splitter = Splitter.from_pretrained(arguments.map)
    if arguments.only or arguments.special:
        splitter = splitter.select(arguments.only, special=arguments.special or None)
        if task == "scan" and len(splitter._unselected) == len(splitter._map):
            raise ValueError("no token is selected, so there is nothing to scan for")
    return Settings(splitter, task, list(dict.fromkeys(arguments.field or ["text"])))


def _inputs(arguments: Namespace) -> list[Unit]:
    units = plan.list_inputs(arguments.files, arguments.format, _output(arguments))
    if arguments.field and not arguments.format:
        # Records are expected, so a .txt file that starts with one must not pass as text.
        return [unit._replace(format=None) if unit.format == "text" else unit for unit in units]
    return units


def _output(arguments: Namespace) -> str | None:
    return None if arguments.output == "-" else arguments.output or None


def _write(arguments: Namespace, settings: Settings) -> tuple[int, str]:
    output = _output(arguments)
    units = _inputs(arguments)
    if output:
        units = plan.assign_targets(units, arguments.files, output, settings.task)
    elif arguments.resume:
        raise ValueError("--resume needs -o")
    elif settings.task == "scrub" and len(units) > 1 and any(unit.format == "parquet" for unit in units):
        raise ValueError("Parquet files cannot be joined on standard output. Pass -o with a folder")
    plan.check_inputs_survive(units, arguments.map, [unit.target for unit in units])

    targets = [unit.target for unit in units if unit.target]
    pending = [unit for unit in units if not (arguments.resume and unit.target and unit.target.is_file())]
    atomic.remove_partial(targets)
    try:
        _run(arguments, settings, pending)
    finally:
        atomic.remove_partial(targets)
    if output and sys.stderr.isatty():
        print(display.written(len(pending), len(units) - len(pending), output), file=sys.stderr)
    return 0, ""


def _run(arguments: Namespace, settings: Settings, units: list[Unit]) -> Report:
    total = Report()
    with progress_bar(units, writes_stdout=settings.task != "scan" and not _output(arguments)) as show:
        if arguments.ray:
            from toksplit._corpus import cluster

            reports = cluster.run(settings, units, arguments.ray, arguments.jobs or 1, show)
        else:
            reports = local.run(settings, units, arguments.jobs or _core.core_count(), show)
        with closing(reports):
            for report in reports:
                total.add(report)
    return total


def _wants_color() -> bool:
    return not os.environ.get("NO_COLOR")
