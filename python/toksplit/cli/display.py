"""Tables and reports as text. Whatever comes from a map or a corpus goes through `printable`."""

from __future__ import annotations

import json
import shutil
import unicodedata

from toksplit import Splitter
from toksplit._core import printable
from toksplit._corpus.report import Report

_MAX_BAR = 30
_MAX_ALIGNED = 44
_TOKENS_WITH_EXAMPLES = 10


def token_table(splitter: Splitter) -> str:
    roles: dict[str, list[str]] = {}
    for role, token in splitter.roles.items():
        roles.setdefault(token, []).append(printable(role))
    rows = [["id", "token", "flags", "roles"]]
    for token in splitter.tokens:
        flags = " ".join(name for name, is_set in token.flags._asdict().items() if is_set)
        rows.append(["-" if token.id is None else str(token.id), _name(token), flags, " ".join(roles.get(token, []))])
    footer = _counted(len(splitter.tokens), "token")
    if normalizer := splitter.normalizer:
        footer += f", normalizer {printable(str(normalizer.get('type', 'of no named type')))}"
    return f"{_table(rows, right=0)}\n{footer}\n"


def report_json(report: Report) -> str:
    counts = dict(_ranked(report))
    summary = {
        "files": report.files,
        "records": report.records,
        "records_affected": report.affected,
        "total": report.counts.total(),
        "counts": counts,
        "examples": [example._asdict() for token in counts for example in report.examples.get(token, [])],
    }
    return json.dumps(summary) + "\n"


def report_table(report: Report, is_styled: bool) -> str:
    def styled(code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if is_styled else text

    scope = f"{_counted(report.records, 'record')} in {_counted(report.files, 'file')}"
    ranked = _ranked(report)
    if not ranked:
        return f"No tokens in {scope}.\n"

    rows = [["token", "count"], *([_name(token), f"{count:,}"] for token, count in ranked)]
    header, *lines = _table(rows, right=1).split("\n")[:-1]
    room = max(5, min(_MAX_BAR, shutil.get_terminal_size().columns - _width(header) - 3))
    bars = [styled("36", _bar(count / ranked[0][1], room)) for _, count in ranked]
    share = report.affected / report.records
    percent = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    text = [styled("1", header), *(f"{line}  {bar}" for line, bar in zip(lines, bars, strict=True)), ""]
    text += [f"{_counted(report.counts.total(), 'token')}, in {report.affected:,} of {scope} ({percent}).", ""]
    text.append(styled("1", "Examples"))
    for token, _ in ranked[:_TOKENS_WITH_EXAMPLES]:
        for example in report.examples.get(token, []):
            place = styled("2", f"{printable(example.file)}:{example.line}:")
            context = printable(example.before) + styled("7", printable(example.text)) + printable(example.after)
            text.append(f"{place} {context}")
    return "\n".join(text) + "\n"


def written(files: int, skipped: int, output: str) -> str:
    resumed = f", and skipped {skipped:,} already complete" if skipped else ""
    return f"Wrote {_counted(files, 'file')} to {printable(output)}{resumed}"


def _ranked(report: Report) -> list[tuple[str, int]]:
    return sorted(report.counts.items(), key=lambda item: (-item[1], item[0]))


def _name(token: str) -> str:
    """Quotes show the whitespace at a token's edges."""
    return printable(token) if token == token.strip() else f'"{printable(token)}"'


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _bar(share: float, room: int) -> str:
    whole, eighths = divmod(max(1, round(share * room * 8)), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def _table(rows: list[list[str]], right: int) -> str:
    """Aligns the columns. That with the index `right` holds numbers."""
    widths = [min(_MAX_ALIGNED, max(map(_width, column))) for column in zip(*rows, strict=True)]

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - _width(cell))
        return padding + cell if index == right else cell + padding

    return "".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip(" ") + "\n" for row in rows)


def _width(text: str) -> int:
    """The columns that a terminal gives to `text`."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
