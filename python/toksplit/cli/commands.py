"""What each command does. Each returns its exit status and the text to print."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from toksplit import Splitter, TokenMapError, _core
from toksplit.cli import display
from toksplit.corpus._inputs import File
from toksplit.corpus._outputs import write
from toksplit.corpus._report import Report, report_json
from toksplit.corpus._run import Request, execute
from toksplit.corpus._storage import STANDARD, Stores


def tokens(arguments: Namespace) -> tuple[int, str]:
    splitter = _read_map(arguments.map)
    return 0, display.token_json(splitter) if arguments.json else display.token_table(splitter)


def scan(arguments: Namespace) -> tuple[int, str]:
    splitter, left_out = _load(arguments, is_guard=True), 0
    if not (arguments.all or arguments.only or arguments.special or arguments.markers):
        arguments.markers, left_out = True, len(splitter.select(markers=False).selected)
    output = None if arguments.output == STANDARD else arguments.output
    target = output and File(*Stores(None).locate(output))
    if target and (_core.named_format(target.path)[1] or target.store.is_folder(target.path)):
        raise ValueError(f"{target.name}: the report goes to a plain file")
    if output and output == arguments.hits:
        raise ValueError("the report and the hits cannot go to one file")
    report = _execute(
        arguments, _selected(splitter, arguments), "scan", hits=arguments.hits, also_written=(output,) * bool(output)
    )

    is_styled = not target and _is_terminal(sys.stdout) and _wants_color()
    text = report_json(report) if arguments.json else display.report_table(report, left_out, is_styled)
    if arguments.json:
        _note(report.broken_lines)
    if target:
        write(target, text.encode("utf-8", "backslashreplace"))
    elif arguments.hits == STANDARD:  # the hits have standard output to themselves
        print(text, end="", file=sys.stderr)
    return int(arguments.check and report.total > 0), "" if target or arguments.hits == STANDARD else text


def split(arguments: Namespace) -> tuple[int, str]:
    is_shown = arguments.output == STANDARD and _is_terminal(sys.stdout)
    operation = ("show" if _wants_color() else "show-plain") if is_shown else "split"
    return _write(arguments, _selected(_load(arguments, is_guard=False), arguments), operation)


def scrub(arguments: Namespace) -> tuple[int, str]:
    operation = Request.scrubbing(replacement=arguments.replacement, escape=arguments.escape, drop=arguments.drop)
    splitter = _selected(_load(arguments, is_guard=True), arguments)
    # Ordinary text goes only where the user has named it.
    force = arguments.all or {*arguments.only, *arguments.token}.issuperset(splitter.select(markers=False).selected)
    return _write(arguments, splitter, operation, replacement=arguments.replacement, force=force)


COMMANDS: dict[str, Callable[[Namespace], tuple[int, str]]] = {
    command.__name__: command for command in (tokens, scan, split, scrub)
}


def _read_map(name: str) -> Splitter:
    try:
        return Splitter.from_pretrained(name)
    except TokenMapError as error:
        format = _core.named_format(name)[0]
        if format and format.name not in ("json", "text"):
            raise TokenMapError(f"{error}\nThis was read as the token map, which comes before the files") from None
        raise


def _load(arguments: Namespace, *, is_guard: bool) -> Splitter:
    """A guard looks for special tokens even where the map tells the tokenizer to split them."""
    splitter, *others = map(_read_map, [arguments.map, *arguments.other_maps])
    for other in others:
        splitter = splitter.extend(other)
    return splitter._selecting(set(range(len(splitter._map)))) if is_guard and splitter._unselected else splitter


def _selected(splitter: Splitter, arguments: Namespace) -> Splitter:
    if arguments.all and (arguments.only or arguments.special or arguments.markers):
        raise ValueError("--all does not go with --only, --special or --markers")
    whole = splitter.extend(arguments.token) if arguments.token else splitter
    chosen = whole.select(arguments.only or None, special=arguments.special or None, markers=arguments.markers or None)
    return (chosen.extend(arguments.token) if arguments.token else chosen).select(exclude=arguments.excepted)


def _write(arguments: Namespace, splitter: Splitter, operation: str, **options: Any) -> tuple[int, str]:
    for option in ("resume", "json"):
        if getattr(arguments, option, False) and arguments.output == STANDARD:
            raise ValueError(f"--{option} needs -o")
    report = _execute(arguments, splitter, operation, output=arguments.output, resume=arguments.resume, **options)
    if arguments.output != STANDARD and _is_terminal(sys.stderr):
        _note(
            [
                display.written(report, operation, File(*Stores(None).locate(arguments.output)).name),
                *display.unread(report),
            ]
        )
    else:
        # Records that were lost or not cleaned are worth a word even in a log.
        not_cleaned = 0 if operation == "split" else report.records_without_field
        _note(display.unread(report._replace(files_skipped=0, records_without_field=not_cleaned)))
        if operation == "drop" and 0 < report.records == report.records_affected:
            _note(["Every record held a token, so none is left."])
    return 0, report_json(report) if getattr(arguments, "json", False) else ""


def _execute(arguments: Namespace, splitter: Splitter, operation: str, **options: Any) -> Report:
    is_typed = STANDARD in arguments.files and _is_terminal(sys.stdin)
    shares_terminal = STANDARD in (options.get("output"), options.get("hits")) and _is_terminal(sys.stdout)
    request = Request(
        splitter,
        operation,
        arguments.files,
        fields=arguments.field,
        format=arguments.format,
        include=arguments.include,
        skip_broken=arguments.skip_broken,
        jobs=arguments.jobs,
        ray=arguments.ray,
        progress=_is_terminal(sys.stderr) and not is_typed and not shares_terminal,
        also_read=tuple(
            path for name in (arguments.map, *arguments.other_maps) for path in _map_files(os.path.expanduser(name))
        ),
        **options,
    )
    return execute(request)


def _map_files(name: str) -> list[str]:
    return [os.path.join(name, file) for file in os.listdir(name) if "token" in file] if os.path.isdir(name) else [name]


def _note(lines: list[str]) -> None:
    for line in lines:
        print(_core.printable(line), file=sys.stderr)


def _is_terminal(stream: Any) -> bool:
    return stream is not None and bool(stream.isatty())


def _wants_color() -> bool:
    return not os.environ.get("NO_COLOR")
