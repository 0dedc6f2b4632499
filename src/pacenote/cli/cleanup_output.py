"""Shows what a cleanup or a sweep found, and what it deleted."""

from collections.abc import Iterator
from typing import Any

from pacenote import api
from pacenote._core.records.ledger import Entry, Leftover
from pacenote._core.reports.figures import counted, moment
from pacenote.cli.layout import paragraph
from pacenote.cli.outcome import entry_lines
from pacenote.cli.progress import Activity, ProgressDisplay
from pacenote.cli.terminal import Line, Styled, program, show

_SPARED = {"running": "it is running on this machine", "recent": "it is not old enough"}


class CleanupDisplay(ProgressDisplay):
    """Follows one task at a time, since they are not known beforehand."""

    def phase(self, workload: str, text: str, done: int = 0, total: int = 0) -> None:
        if workload not in self.activities:
            self.activities = {workload: Activity(f"Cleanup of {workload[:8]}")}
        super().phase(workload, text, done, total)


class DestroyDisplay(CleanupDisplay):
    """Prints each cleanup as it ends, since one that fails makes the command fail too."""

    def cleanup_finished(self, cleanup: api.TaskCleanup) -> None:
        self.activities = {}
        self.later(lambda: show(cleanup_lines([cleanup]), err=True))


def cleanup_lines(cleanups: list[api.TaskCleanup], *, dry_run: bool = False) -> Iterator[Line]:
    cleanups = [
        each for each in cleanups if each.live or each.no_ledger or each.deleted or each.leftovers
    ]
    if not cleanups:
        yield ("Nothing is left to clean up.",)
    for each in cleanups:
        lead = f"Task {each.task.uuid}: "
        if each.live:
            yield lead, "still running, so it was left alone."
        elif each.no_ledger:
            yield lead, "imported, so it has no ledger here, and what it left is unknown."
            yield ("  Run 'task cleanup' where it ran. If that machine is gone, ask the cloud:",)
            yield (f"    {program()} env sweep --task {each.task.imported_from}",)
        elif dry_run:
            yield lead, f"would delete {counted(len(each.leftovers), 'resource')}."
        else:
            yield lead, *_tally(each)
        yield from entry_lines(each.leftovers)


def cleanup_data(cleanups: list[api.TaskCleanup]) -> list[dict[str, Any]]:
    return [
        {
            "task": each.task.uuid,
            "running": each.live,
            "no_ledger": each.no_ledger,
            **_entries_data(each),
        }
        for each in cleanups
    ]


def sweep_lines(sweep: api.Sweep, *, deleting: bool, narrowed: bool) -> Iterator[Line]:
    for task in sweep.tasks:
        lead = f"Task {task.uuid}: "
        found = f"{counted(len(task.leftovers), 'resource')}, "
        found += f"the newest from {moment(task.last_created_at)} UTC."
        if task.spared:
            yield lead, f"left alone, as {_SPARED[task.spared]}. It has {found}"
            continue
        if deleting:
            yield lead, *_tally(task)
            yield from entry_lines([Leftover(entry, "") for entry in task.deleted])
            if task.leftovers:
                yield ("  Left:",)
        else:
            yield lead, found
        yield from entry_lines(task.leftovers)
    for reason in sweep.unsearched:
        yield from paragraph([], reason, "red")
    if sweep.unsearched:
        yield ("The search is incomplete, so more may be left.",)
    elif not sweep.tasks:
        yield ("Nothing was found.",)
    if not deleting and any(not task.spared for task in sweep.tasks):
        how = "--yes" if narrowed else "--yes with --task or --older-than"
        yield (f"Nothing was deleted. To delete, add {how}.",)


def sweep_data(sweep: api.Sweep) -> dict[str, Any]:
    tasks = [
        {
            "task": task.uuid,
            "last_created_at": moment(task.last_created_at, "T"),
            "spared": task.spared or None,
            **_entries_data(task),
        }
        for task in sweep.tasks
    ]
    return {"tasks": tasks, "unsearched": list(sweep.unsearched)}


def _tally(done: api.TaskCleanup | api.SweptTask) -> Line:
    left = Styled(f"{len(done.leftovers):,} left", "bold red" if done.leftovers else "green")
    return f"deleted {counted(len(done.deleted), 'resource')}, ", left, "."


def _entries_data(done: api.TaskCleanup | api.SweptTask) -> dict[str, Any]:
    def brief(entry: Entry) -> dict[str, str]:
        return {"kind": entry.kind, "name": entry.name, "id": entry.id}

    return {
        "deleted": [brief(entry) for entry in done.deleted],
        "left": [{**brief(left.entry), "reason": left.reason} for left in done.leftovers],
    }
