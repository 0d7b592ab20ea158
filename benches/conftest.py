"""Options, the `race` fixture, and the summary. `docs/benchmarks.md` explains how to run this."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
# Polars reads this once, on import. The commands' processes get every core.
os.environ["POLARS_MAX_THREADS"] = "1"

import pytest
from peers import Workload
from summary import Result, draw_chart, summary_lines
from toksplit import Splitter
from workloads import WORKLOADS

RESULTS: list[Result] = []
NOTES: list[str] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--map", help="a token map to use in place of the generated workloads")
    parser.addoption("--text", type=Path, help="the UTF-8 file to split with it; each line is a row")
    parser.addoption("--chart", type=Path, default=Path(".benchmarks/chart.svg"), help="where to draw the chart")
    parser.addoption("--corpus-mb", type=int, default=1000, help="the size of the files for whole commands")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    own_map, own_text = metafunc.config.getoption("map"), metafunc.config.getoption("text")
    if bool(own_map) != bool(own_text):
        raise pytest.UsageError("--map and --text go together")
    if "workload" in metafunc.fixturenames:
        metafunc.parametrize("workload", [own_text.name] if own_map else WORKLOADS, indirect=True, scope="session")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    if config.getoption("map"):
        items[:] = [item for item in items if "workload" in item.fixturenames]


@pytest.fixture(scope="session")
def workload(request: pytest.FixtureRequest) -> Workload:
    if own_map := request.config.getoption("map"):
        rows = request.config.getoption("text").read_text("utf-8-sig").splitlines(keepends=True)
        return Workload(Splitter.from_pretrained(own_map), rows)
    tokens, rows = WORKLOADS[request.param]()
    return Workload(Splitter(tokens), rows)


@pytest.fixture
def race(benchmark: Any, request: pytest.FixtureRequest) -> Callable[..., Any]:
    """Times one contender, and returns its answer. `target` is the ratio that toksplit aims for."""
    parameters = dict(request.node.callspec.params)
    contender, contest = parameters.pop("contender"), request.node.originalname.removeprefix("test_")
    case = " ".join(map(str, parameters.values()))
    benchmark.group = f"{contest} {case}"

    def run(
        call: Callable[[Any], Any], make: Callable[[], Any], *, target: float, rounds: int = 9, **notes: Any
    ) -> Any:
        # The answers are kept, so that freeing one is not timed.
        answers: list[Any] = []

        def setup() -> tuple[tuple[Any], dict[str, Any]]:
            answers.clear()
            return (make(),), {}

        benchmark.pedantic(lambda value: answers.append(call(value)), setup=setup, rounds=rounds)
        if benchmark.stats:
            RESULTS.append(Result(contest, case, contender, benchmark.stats.stats.min, target, **notes))
        return answers[0]

    return run


@pytest.fixture
def note(request: pytest.FixtureRequest) -> Callable[[float, str], float]:
    """Puts a figure that has no peer in the summary, and returns it."""

    def record(value: float, unit: str) -> float:
        NOTES.append(f"{request.node.name.removeprefix('test_')}: {value:.1f} {unit}")
        return value

    return record


@pytest.fixture
def peak_memory() -> Callable[..., float]:
    """Runs a command, and returns its peak resident memory in MiB."""
    # A child starts with its parent's peak, so a small process stands between.
    code = """if True:
        import resource, subprocess, sys
        subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1024))
    """
    return lambda *command, **options: float(subprocess.check_output([sys.executable, "-c", code, *command], **options))


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    terminalreporter.section(f"toksplit ({Splitter([]).simd}) over the fastest peer")
    for line in [*summary_lines(RESULTS), *NOTES]:
        terminalreporter.line(line)
    if draw_chart(RESULTS, config.getoption("chart"), Splitter([]).simd):
        terminalreporter.line(f"chart: {config.getoption('chart')}")
