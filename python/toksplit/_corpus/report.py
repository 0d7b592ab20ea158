"""What a run found, summed over its files."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

_EXAMPLES_PER_TOKEN = 2


class Example(NamedTuple):
    token: str
    file: str
    line: int
    before: str
    text: str
    after: str


class Report:
    def __init__(self) -> None:
        self.files = 0
        self.records = 0
        self.affected = 0
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[Example]] = {}
        self.ends_within_line = False
        """Whether a file's output has no line break at its end."""

    @classmethod
    def of(cls, file: str, found: dict[str, Any]) -> Report:
        """The report for what the core found in a file, or in a part of one."""
        report = cls()
        report.records, report.affected = found["records"], found["affected"]
        report.counts.update(found["counts"])
        report.ends_within_line = found["ends_within_line"]
        for token, *place in found["examples"]:
            report.examples.setdefault(token, []).append(Example(token, file, *place))
        return report

    def add(self, later: Report) -> None:
        self.files += later.files
        self.records += later.records
        self.affected += later.affected
        self.counts.update(later.counts)
        for token, examples in later.examples.items():
            self.examples[token] = (self.examples.get(token, []) + examples)[:_EXAMPLES_PER_TOKEN]
