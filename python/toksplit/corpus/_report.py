"""What a run found."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from toksplit import _core

_SHOWN_COUNTS = 5


class Report(NamedTuple):
    """What a run found in its inputs, and what it did not read."""

    files: int
    records: int
    """Records, rows, or lines of text."""
    records_affected: int
    total: int
    counts: dict[str, int]
    """Occurrences by token, the most frequent first."""
    fields: dict[str, int]
    """Occurrences by field path. Paths past the first 1,000 are summed as `"*"`."""
    examples: list[dict[str, Any]]
    """Up to two for each token, with `token`, `file`, `line`, `before`, `text` and `after`."""
    records_without_field: int
    """Records with no text in any named field."""
    records_broken: int
    """Lines that `skip_broken` passed over."""
    files_skipped: int
    """Files and hidden folders that were not read as data, or that `resume` found done."""
    broken_lines: list[str]
    """The file, the line and the cause, for the first few broken lines."""

    def __repr__(self) -> str:
        counts = [f"{token!r}: {count}" for token, count in list(self.counts.items())[:_SHOWN_COUNTS]]
        counts += ["..."] * (len(self.counts) > _SHOWN_COUNTS)
        sums = [f"{name}={getattr(self, name)}" for name in ("files", "records", "records_affected", "total")]
        gaps = ("records_without_field", "records_broken", "files_skipped")
        unread = [f"{name}={getattr(self, name)}" for name in gaps if getattr(self, name)]
        return f"Report({', '.join([*sums, 'counts={' + ', '.join(counts) + '}', *unread])})"


def report_of(tally: dict[str, Any], tokens: _core.TokenMap, names: Sequence[str], files_skipped: int) -> Report:
    """The core knows tokens and files by their indices."""

    def content(index: int) -> str:
        return str(tokens.token(index))

    counts = sorted(((content(int(index)), count) for index, count in tally["counts"].items()), key=_by_count)
    ranks = {token: rank for rank, (token, _) in enumerate(counts)}
    examples = [e | {"token": content(e["token"]), "file": names[e["file"]]} for e in tally["examples"]]
    return Report(
        files=tally["files"],
        records=tally["records"],
        records_affected=tally["records_affected"],
        total=sum(tally["counts"].values()),
        counts=dict(counts),
        fields=dict(sorted(tally["fields"].items(), key=_by_count)),
        examples=sorted(examples, key=lambda example: ranks[example["token"]]),
        records_without_field=tally["records_without_field"],
        records_broken=tally["records_broken"],
        files_skipped=files_skipped,
        broken_lines=[f"{names[file]}:{line}: {cause}" for file, line, cause in tally["broken_lines"]],
    )


def report_json(report: Report) -> str:
    """One line."""
    return json.dumps({key: value for key, value in report._asdict().items() if key != "broken_lines"}) + "\n"


def _by_count(item: tuple[str, int]) -> tuple[int, str]:
    return -item[1], item[0]
