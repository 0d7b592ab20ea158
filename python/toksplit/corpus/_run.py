"""One run, from a request to its report. The Python calls and the command line both come here."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, count, repeat
from typing import Any, NamedTuple

from toksplit import Splitter, _core
from toksplit.corpus import _threads
from toksplit.corpus._errors import naming_files
from toksplit.corpus._inputs import File, Inputs
from toksplit.corpus._outputs import Outputs
from toksplit.corpus._plan import Plan, check_inputs_survive, plan_outputs
from toksplit.corpus._report import Report, report_of
from toksplit.corpus._settings import Finished, Settings, Task
from toksplit.corpus._storage import LOCAL, STANDARD, Store, Stores

type _Name = str | os.PathLike[str]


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
    names = [name for group in inputs.groups for name in group.names()]
    settings = settings._replace(is_lone=len(names) == 1)
    is_named_as_folder = os.fspath(request.output or "").endswith(("/", os.sep))
    plan = output and plan_outputs(inputs, output, is_named_as_folder, settings)
    _check(
        request, inputs, plan, [*filter(None, [hits]), *(File(*stores.locate(name)) for name in request.also_written)]
    )

    outputs = Outputs(plan, inputs, settings) if plan and not plan.is_stream else None
    skipped = inputs.skipped + (outputs.check_within_input() if outputs and inputs.holds_output else 0)
    if outputs and inputs.could_hold_output():
        outputs.claim()
    done = outputs.done() if outputs and request.resume else {}
    tally = json.loads(_process(request, settings, inputs, names, plan, outputs, hits, done))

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


def _check(request: Request, inputs: Inputs, plan: Plan | None, others: list[File]) -> None:
    """Refuses a run that would lose data, or report on data that it never had."""
    reads_stdin = any(group.is_stdin for group in inputs.groups)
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
    descriptions = (file for file, _ in (plan.descriptions if plan else ()))
    check_inputs_survive(
        chain(inputs.files(), descriptions, (File(LOCAL, path) for path in request.also_read)), targets
    )


def _process(
    request: Request,
    settings: Settings,
    inputs: Inputs,
    names: list[str],
    plan: Plan | None,
    outputs: Outputs | None,
    hits: File | None,
    done: dict[int, int],
) -> str:
    """Runs the files that are not done, and returns their tally."""

    def names_of(index: int | None) -> tuple[str | None, str | None]:
        if index is None:
            return None, hits and hits.name
        return names[index], plan and plan.store.display(plan.folder + plan.outputs[index])

    tasks = (task for task in _tasks(inputs, names, plan, is_absolute=bool(request.ray)) if task[0] not in done)
    is_remote = any(group.store.is_remote for group in inputs.groups) or bool(plan and plan.store.is_remote)
    # Asking for the size of each takes as long as scanning a small file.
    sized = enumerate(inputs.files()) if is_remote or request.ray or request.progress else ()
    sizes = [store.size(path) for index, (store, path) in sized if index not in done]
    remote_sizes = sizes if is_remote else []
    hits_target = hits and hits.store.target(hits.path)

    with naming_files(names_of), ExitStack() as stack:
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

        if request.ray and sizes:
            from toksplit.corpus import _cluster

            return _cluster.run(
                settings, list(tasks), hits_target, request.jobs or 1, sizes, remote_sizes, request.ray, watch
            )
        return _threads.run(settings, tasks, hits_target, request.jobs or _core.core_count(), remote_sizes, watch)


def _tasks(inputs: Inputs, names: list[str], plan: Plan | None, *, is_absolute: bool) -> Iterator[Task]:
    """Ray's workers have working folders of their own, so they need absolute paths."""

    def joined(store: Store, folder: str, paths: list[str]) -> Iterator[str]:
        return map((store.absolute(folder) if is_absolute else folder).__add__, paths)

    sources = chain.from_iterable(
        store.sources(joined(store, folder, paths)) for store, folder, paths, _ in inputs.groups
    )
    targets = map(plan.store.target, joined(plan.store, plan.folder, plan.outputs)) if plan else repeat(None)
    return zip(count(), names, sources, targets, strict=False)
