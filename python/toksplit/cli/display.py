"""Tables and reports as text. Whatever comes from a map or a corpus goes through `printable`."""

import json
import os
import unicodedata

from toksplit import Splitter
from toksplit._core import printable
from toksplit.corpus import Report

_DEFAULT_COLUMNS = 80
_MAX_BAR = 30
_MAX_ALIGNED = 44
_TOKENS_WITH_EXAMPLES = 10
_SHOWN_FIELDS = 10


def terminal_columns() -> int:
    """Importing `shutil` takes as long as scanning 20 MB, so it is asked only where its answer can differ."""
    if not os.isatty(1) and "COLUMNS" not in os.environ:
        return _DEFAULT_COLUMNS
    import shutil

    return shutil.get_terminal_size().columns or _DEFAULT_COLUMNS


def token_table(splitter: Splitter) -> str:
    roles: dict[str, list[str]] = {}
    for role, token in splitter.roles.items():
        roles.setdefault(token, []).append(printable(role))
    rows, markers = [["id", "token", "kind", "flags", "roles"]], set(splitter._map.having(markers=True))
    for index, token in enumerate(splitter.tokens):
        flags = " ".join(name for name, is_set in token.flags._asdict().items() if is_set)
        id, kind = "-" if token.id is None else str(token.id), "marker" if index in markers else "text"
        rows.append([id, _name(token), kind, flags, " ".join(roles.get(token, []))])
    footer = _counted(len(splitter.tokens), "token")
    if normalizer := splitter.normalizer:
        footer += f", normalizer {printable(str(normalizer.get('type', 'of no named type')))}"
    return f"{_table(rows, right=0)}\n{footer}\n"


def token_json(splitter: Splitter) -> str:
    """A token on each line."""
    entries = (json.dumps({"content": token, "id": token.id, **token.flags._asdict()}) for token in splitter.tokens)
    return "[\n  " + ",\n  ".join(entries) + "\n]\n"


def report_table(report: Report, tokens_left_out: int, is_styled: bool) -> str:
    def styled(code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if is_styled else text

    def chart(title: str, counts: list[tuple[str, int]]) -> list[str]:
        rows = [[title, "count"], *([_name(name), f"{count:,}"] for name, count in counts)]
        header, *lines = _table(rows, right=1).split("\n")[:-1]
        room = max(5, min(_MAX_BAR, terminal_columns() - _width(header) - 3))
        bars = [styled("36", _bar(count / counts[0][1], room)) for _, count in counts]
        return [styled("1", header), *(f"{line}  {bar}" for line, bar in zip(lines, bars, strict=True)), ""]

    scope = f"{_counted(report.records, 'record')} in {_counted(report.files, 'file')}"
    gaps = list(map(printable, unread(report)))
    if tokens_left_out:
        gaps.append(f"Not looked for: {_counted(tokens_left_out, 'token')} of ordinary text. --all counts those too.")
    if not report.total:
        return "\n".join([f"No tokens in {scope}.", *gaps]) + "\n"

    text = chart("token", list(report.counts.items()))
    if report.fields:
        fields = list(report.fields.items())
        text += chart("field", fields[:_SHOWN_FIELDS])
        if len(fields) > _SHOWN_FIELDS:
            text.insert(-1, f"and {len(fields) - _SHOWN_FIELDS:,} more, which --json lists")
    share = report.records_affected / max(report.records, 1)
    percent = "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
    text += [f"{_counted(report.total, 'token')}, in {report.records_affected:,} of {scope} ({percent}).", *gaps, ""]
    text.append(styled("1", "Examples"))
    shown = list(report.counts)[:_TOKENS_WITH_EXAMPLES]
    for example in (example for example in report.examples if example["token"] in shown):
        before, written, after = (printable(example[key]) for key in ("before", "text", "after"))
        place = styled("2", f"{printable(example['file'])}:{example['line']}:")
        text.append(f"{place} {before}{styled('7', written)}{after}")
    return "\n".join(text) + "\n"


def unread(report: Report) -> list[str]:
    """A line for each kind of thing that the run did not read."""
    gaps = [
        (report.files_skipped, "file", "(no data, hidden, not included, or done already)"),
        (report.records_without_field, "record", "with no text in the fields"),
        (report.records_broken, "broken line", ""),
    ]
    lines = [f"Not read: {_counted(count, noun)} {why}".rstrip() + "." for count, noun, why in gaps if count]
    return lines + [f"  {line}" for line in report.broken_lines]


def written(report: Report, operation: str, output: str) -> str:
    records = f"{report.records_affected:,} of {_counted(report.records, 'record')}"
    changes = {
        "scrub": f", with {records} scrubbed",
        "escape": f", with {records} escaped",
        "drop": f", with {records} dropped",
    }
    return f"Wrote {_counted(report.files, 'file')} to {output}{changes.get(operation, '')}"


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
