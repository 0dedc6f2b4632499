"""Narrows a task to the workloads that the user asked for."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec.structs import replace

from pacenote.errors import PacenoteError, suggest
from pacenote.records.task import Task


def select(task: Task, patterns: Iterable[str]) -> Task:
    """Keep the workloads whose scenario, subtask title or subtask tag matches a pattern.

    A pattern may have shell wildcards, matches anywhere, and ignores case.
    """
    patterns = list(patterns)
    if not patterns:
        return task
    unused = dict.fromkeys(patterns)
    subtasks = []
    for subtask in task.subtasks:
        kept = []
        for workload, origin in zip(subtask.workloads, subtask.origins, strict=True):
            names = [name.casefold() for name in (workload.scenario, subtask.title, *subtask.tags)]
            hits = [p for p in patterns if any(fnmatchcase(n, f"*{p.casefold()}*") for n in names)]
            for pattern in hits:
                unused.pop(pattern, None)
            if hits:
                kept.append((workload, origin))
        if kept:
            workloads, origins = zip(*kept, strict=True)
            subtasks.append(replace(subtask, workloads=workloads, origins=origins))
    if unused and not task.problems:
        pattern = next(iter(unused))
        known = (workload.scenario for subtask in task.subtasks for workload in subtask.workloads)
        raise PacenoteError(f"No workload matches {pattern!r}.", hint=suggest(pattern, known))
    return replace(task, subtasks=tuple(subtasks))
