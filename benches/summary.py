"""From timings to ratios, and to a chart."""

from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

OURS = "toksplit"
CHARTED = {"split": "split(text)", "spans_bytes": "spans(bytes)", "arrow_spans": "arrow.spans(column)"}


class Result(NamedTuple):
    contest: str
    case: str
    contender: str
    best: float
    target: float
    size: int = 0
    """The bytes of text that one run took."""
    setup: float = 0
    """Time within a run that is not counted."""

    @property
    def seconds(self) -> float:
        return max(self.best - self.setup, self.best / 4)

    def __str__(self) -> str:
        return f"{self.contender} " + (
            f"{self.size / self.seconds / 1e6:,.0f} MB/s" if self.size else f"{self.seconds:.3g} s"
        )


def grouped(results: list[Result], key: str) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(getattr(result, key), []).append(result)
    return groups


def summary_lines(results: list[Result]) -> Iterator[str]:
    for contest, entries in grouped(results, "contest").items():
        ratios, details = [], []
        for case, runs in grouped(entries, "case").items():
            ours, peers = ([run for run in runs if (run.contender == OURS) == side] for side in (True, False))
            if ours and peers:
                fastest = min(peers, key=lambda run: run.seconds)
                ratios.append(fastest.seconds / ours[0].seconds)
                details.append(f"    {case:24} {ratios[-1]:6.2f}x  {ours[0]}, {fastest}")
        if ratios:
            mean, target = geometric_mean(ratios), entries[0].target
            verdict = "" if mean >= target else "  MISSED"
            yield f"{contest}: {mean:.2f}x (target {target:.3g}x), worst {min(ratios):.2f}x{verdict}"
            yield from details


def draw_chart(results: list[Result], path: Path, level: str) -> bool:
    contests = {title: runs for name, title in CHARTED.items() if (runs := grouped(results, "contest").get(name))}
    if not contests:
        return False
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.7 * len(contests), 2.7), layout="constrained", facecolor="white")
    for axes, (title, runs) in zip(figure.subplots(1, len(contests), squeeze=False)[0], contests.items(), strict=True):
        # A mean over fewer workloads would not be comparable.
        complete = (own for own in grouped(runs, "contender").values() if len(own) == len(grouped(runs, "case")))
        speeds = sorted((geometric_mean(r.size / r.seconds / 1e6 for r in own), own[0].contender) for own in complete)
        colors = ["#d9480f" if name == OURS else "#adb5bd" for _, name in speeds]
        bars = axes.barh([name for _, name in speeds], [speed for speed, _ in speeds], color=colors)
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        axes.set(title=title, xticks=[], xmargin=0.25, ylim=(len(speeds) - 5.5, len(speeds) - 0.5))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    cases = len(grouped(next(iter(contests.values())), "case"))
    figure.supxlabel(f"MB/s on one thread ({level}), geometric mean of {cases} workloads", fontsize=10)
    path.parent.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(path, metadata={"Date": None})
    return True
