"""One run, from a request to its report. The Python calls and the command line both come here."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeAlias

from toksplit import Splitter, _core
from toksplit.corpus import _threads
from toksplit.corpus._errors import naming_files
from toksplit.corpus._inputs import File, Inputs
from toksplit.corpus._outputs import Outputs
from toksplit.corpus._plan import Plan, check_inputs_survive, plan_outputs
from toksplit.corpus._report import Report, report_of
from toksplit.corpus._settings import Finished, Settings, Task
from toksplit.corpus._storage import LOCAL, STANDARD, Stores

_Name: TypeAlias = str | os.PathLike[str]


class Request(NamedTuple):
    """What the user asked for, as it was given."""

    splitter: Splitter
    operation: str
    inputs: _Name | Iterable[_Name]
    output: _Name | None = None
    hits: _Name | None = None
    fields: str | Iterable[str] | None = None
    format: str | None = None
    include: str | Iterable[str] | None = None
    skip_broken: bool = False
    replacement: str = ""
    force: bool = False
    resume: bool = False
    jobs: int | None = None
    ray: str | None = None
    storage_options: Mapping[str, Any] | None = None
    progress: bool = False
    also_read: tuple[str, ...] = ()
    """Local files of the caller's that no output may overwrite."""
    also_written: tuple[str, ...] = ()
    """Outputs of the caller's that may overwrite no input."""

    @staticmethod
    def scrubbing(*, replacement: str, escape: bool, drop: bool) -> str:
        """The operation that these options ask for."""
        if bool(replacement) + bool(escape) + bool(drop) > 1:
            raise ValueError("a replacement, escaping and dropping do not go together. Choose one")
        return "escape" if escape else "drop" if drop else "scrub"


def execute(request: Request) -> Report:
    settings, stores = _settings(request), Stores(request.storage_options)
    output, hits = (
        None if name is None else File(*stores.locate(os.fspath(name))) for name in (request.output, request.hits)
    )
    if output is None and request.operation != "scan":
        raise TypeError("the output must be a path or a URL, not None")
    inputs = Inputs([os.fspath(name) for name in _listed(request.inputs)], stores, _listed(request.include), output)
    files = list(inputs.files())
    settings = settings._replace(is_lone=len(files) == 1)
    is_named_as_folder = os.fspath(request.output or "").endswith(("/", os.sep))
    plan = output and plan_outputs(inputs, output, is_named_as_folder, settings)
    _check(
        request, files, plan, [*filter(None, [hits]), *(File(*stores.locate(name)) for name in request.also_written)]
    )

    outputs = Outputs(plan, files, settings) if plan and not plan.is_stream else None
    skipped = inputs.skipped + (outputs.check_within_input() if outputs and inputs.holds_output else 0)
    if outputs and inputs.could_hold_output():
        outputs.claim()
    done = outputs.done() if outputs and request.resume else {}
    names = [file.name for file in files]
    tally = json.loads(_process(request, settings, files, names, plan, outputs, hits, done))

    met = tally["fields_met"]
    for fields in done.values():
        met |= fields
    if tally["records"] or met:
        with naming_files(lambda _: (None, None)):
            _core.check_fields_met(settings.fields, met, tally["fields_seen"])
    if outputs:
        outputs.finish(may_lose_rows=settings.operation == "drop" or settings.skip_broken or inputs.is_filtered)
    return report_of(tally, settings.splitter._map, names, skipped + len(done))


def _settings(request: Request) -> Settings:
    if not isinstance(request.splitter, Splitter):
        raise TypeError(f"the first argument must be a Splitter, not {type(request.splitter).__name__}")
    if request.jobs is not None and request.jobs < 1:
        raise ValueError(f"jobs must be at least 1, or None, not {request.jobs}")
    settings = Settings(
        request.splitter,
        request.operation,
        list(dict.fromkeys(_listed(request.fields))),
        request.replacement,
        bool(request.force),
        request.format,
        bool(request.skip_broken),
        is_terminal=request.output == STANDARD and os.isatty(1),
    )
    _core.Job(settings)  # refuses bad settings before anything is listed
    return settings


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if isinstance(given, str | os.PathLike) else list(given)


def _check(request: Request, files: list[File], plan: Plan | None, others: list[File]) -> None:
    """Refuses a run that would lose data, or report on data that it never had."""
    reads_stdin = File(LOCAL, STANDARD) in files
    if request.resume and plan and plan.is_stream:
        raise ValueError("only a run that writes files can be resumed")
    if request.ray and (reads_stdin or (plan and plan.is_stream)):
        raise ValueError("Ray works on shared files, not on pipes or standard input or output. Name files for both")
    # The core would take a closed one for empty, or for written.
    if reads_stdin and sys.__stdin__ is None:
        raise OSError("standard input is closed")
    if File(LOCAL, STANDARD) in others or (plan and plan.outputs[0] == STANDARD and not plan.folder):
        if sys.__stdout__ is None:
            raise OSError("standard output is closed")
        sys.__stdout__.flush()

    targets = others
    if plan and (not plan.folder or plan.store.is_remote or plan.store.exists(plan.folder)):
        targets = [*others, *(File(plan.store, plan.folder + path) for path in set(plan.paths()))]
    read = [
        *files,
        *(file for file, _ in (plan.descriptions if plan else ())),
        *(File(LOCAL, path) for path in request.also_read),
    ]
    check_inputs_survive(read, targets)


def _process(
    request: Request,
    settings: Settings,
    files: list[File],
    names: list[str],
    plan: Plan | None,
    outputs: Outputs | None,
    hits: File | None,
    done: dict[int, int],
) -> str:
    """Runs the files that are not done, and returns their tally."""

    def place(file: File) -> File:
        """Ray's workers have working folders of their own."""
        return File(file.store, file.store.absolute(file.path)) if request.ray else file

    def names_of(index: int | None) -> tuple[str | None, str | None]:
        if index is None:
            return None, hits and hits.name
        return names[index], plan and plan.store.display(plan.folder + plan.outputs[index])

    pending = [
        (index, file) for index, file in enumerate(map(place, files) if request.ray else files) if index not in done
    ]
    folder = plan and place(File(plan.store, plan.folder)).path
    tasks: list[Task] = [
        (at, names[at], store.source(path), plan and plan.store.target(f"{folder}{plan.outputs[at]}"))
        for at, (store, path) in pending
    ]
    is_remote = any(store.is_remote for store in {file.store for file in files}) or bool(plan and plan.store.is_remote)
    # Asking for the size of each takes as long as scanning a small file.
    sizes = [store.size(path) for _, (store, path) in pending] if is_remote or request.ray or request.progress else []
    hits_target = hits and hits.store.target(hits.path)

    with ExitStack() as stack:
        stack.enter_context(naming_files(names_of))
        if hits:
            hits.store.tidy([os.path.dirname(hits.path)])
        if outputs:
            outputs.tidy()
            if request.ray:  # a killed worker leaves its partial file
                stack.callback(outputs.tidy)
        show = None
        if request.progress:
            from toksplit.corpus._progress import progress_bar

            show = stack.enter_context(progress_bar(sum(sizes)))

        def watch(bytes_done: int, finished: list[Finished]) -> None:
            if outputs and finished:
                if request.ray:
                    outputs.check_arrived(finished)
                outputs.add(finished)
            if show:
                show(bytes_done)

        if request.ray and tasks:
            from toksplit.corpus import _cluster

            return _cluster.run(settings, tasks, hits_target, request.jobs or 1, sizes, is_remote, request.ray, watch)
        return _threads.run(settings, tasks, hits_target, request.jobs or _core.core_count(), sizes * is_remote, watch)
