"""Narrows a task to the workloads that the user asked for."""

from collections.abc import Iterable

from msgspec.structs import replace

from pacenote._core.records.selection import Selection
from pacenote._core.records.task import Task


def select(task: Task, patterns: Iterable[str]) -> Task:
    """Keep the workloads whose scenario, subtask title or subtask tag matches a pattern."""
    selection = Selection(patterns)
    if not selection.patterns:
        return task
    subtasks, numbering, kept_numbers = [], task.numbering(), list[int]()
    for subtask in task.subtasks:
        kept = [
            (workload, origin, number)
            for workload, origin, number in zip(
                subtask.workloads, subtask.origins, numbering, strict=False
            )
            if selection.keeps(workload.names, subtask.title, subtask.tags)
        ]
        if kept:
            workloads, origins, numbers = zip(*kept, strict=True)
            subtasks.append(replace(subtask, workloads=workloads, origins=origins))
            kept_numbers += numbers
    if not task.problems:
        selection.refuse_unused()
    return replace(task, subtasks=tuple(subtasks), numbers=tuple(kept_numbers))
