"""Turns a stored run back into the task that it ran."""

import itertools
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec.structs import replace

from pacenote._core.masking import MASK
from pacenote._core.records.results import Skipped, WorkloadResult
from pacenote._core.records.task import Origin, Subtask, Task, Workload, paths_where
from pacenote._core.store import Run
from pacenote.errors import KeyPath, PacenoteError, format_path, suggest


class _StoredOrigin(Origin):
    def __init__(self, workload: Workload) -> None:
        self._scenario = workload.scenario

    def locate(self, path: KeyPath) -> str:
        return f"{self._scenario}: {format_path(path)}".removesuffix(": ")


class Restart(msgspec.Struct, frozen=True):
    run: Run
    scenarios: Collection[str]
    """Only their workloads are run again, if any are named."""
    keeps_tags: bool


def task_of(restart: Restart) -> Task:
    run, scenarios = restart.run, restart.scenarios
    if not run.workloads:
        raise PacenoteError(
            f"Task {run.uuid} has no workloads to run again.",
            hint="It never started. Run its file with 'task start'.",
        )
    written: list[WorkloadResult | Skipped] = [*run.workloads, *run.task.skipped]
    written.sort(key=lambda each: (each.subtask, each.position))
    written = [replace(each, number=each.number or n) for n, each in enumerate(written, 1)]
    known = {name for result in written for name in result.workload.names}
    for name in scenarios:
        if name not in known:
            message = f"Task {run.uuid} has no scenario {name!r}."
            raise PacenoteError(message, hint=suggest(name, known))
    chosen = [each for each in written if set(each.workload.names) & set(scenarios or known)]
    for result in chosen:
        masked = paths_where(_is_masked, msgspec.to_builtins(result.workload))
        if path := next((each for each in masked if not _is_description(each)), None):
            where = _StoredOrigin(result.workload).locate(path)
            raise PacenoteError(
                f"Task {run.uuid} cannot be restarted: {where} "
                "held a secret, and secrets are not stored.",
                hint=f"Run {run.task.source or 'its file'} again with 'task start'.",
            )
    subtasks = []
    for index, results in itertools.groupby(chosen, key=lambda result: result.subtask):
        info, workloads = run.task.subtasks[index], tuple(each.workload for each in results)
        origins = tuple(map(_StoredOrigin, workloads))
        subtasks.append(Subtask(workloads=workloads, origins=origins, **info.heading()))
    return Task(
        subtasks=tuple(subtasks),
        title=run.task.title,
        description=run.task.description,
        tags=run.task.tags if restart.keeps_tags else (),
        source=run.task.source,
        folder=run.task.folder,
        numbers=tuple(each.number for each in chosen),
    )


def _is_masked(value: Any) -> bool:
    return isinstance(value, str) and MASK in value


def _is_description(path: KeyPath) -> bool:
    """A workload's or a hook's, or an entry's name, which changes nothing in how it runs."""
    inner = (path[0], *path[2:])
    return path == ("description",) or inner in (("hooks", "description"), ("mix", "name"))
