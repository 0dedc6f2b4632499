"""Shows what a sweep found, and what it deleted."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pacenote._core.records.ledger import Leftover
from pacenote._core.reports.figures import counted, moment
from pacenote.cli.cleanups import deleted_and_left
from pacenote.cli.layout import paragraph
from pacenote.cli.outcome import entry_lines
from pacenote.cli.progress import Activity, Progress
from pacenote.cli.terminal import Line, Styled

if TYPE_CHECKING:
    from pacenote._core.records.cleanup import Sweep

_SPARED = {"running": "it is running on this machine", "recent": "it is not old enough"}


class SweepProgress(Progress):
    """Follows one task at a time, since they are not known beforehand."""

    def phase(self, workload: str, text: str, done: int = 0, total: int = 0) -> None:
        if workload not in self.activities:
            self.activities = {workload: Activity(f"Task {workload[:8]}")}
        super().phase(workload, text, done, total)


def sweep_lines(sweep: "Sweep", *, deleting: bool, narrowed: bool) -> Iterator[Line]:
    for task in sweep.tasks:
        lead = f"Task {task.uuid}: "
        found = f"{counted(len(task.leftovers), 'resource')}, "
        found += f"the newest from {moment(task.last_created_at)} UTC."
        if task.spared:
            yield lead, f"left alone, as {_SPARED[task.spared]}. It has {found}"
            continue
        if deleting:
            left = Styled(
                f"{len(task.leftovers):,} left", "bold red" if task.leftovers else "green"
            )
            yield lead, f"deleted {counted(len(task.deleted), 'resource')}, ", left, "."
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


def sweep_data(sweep: "Sweep") -> dict[str, Any]:
    tasks = [
        {
            "task": task.uuid,
            "last_created_at": moment(task.last_created_at, "T"),
            "spared": task.spared or None,
            **deleted_and_left(task.deleted, task.leftovers),
        }
        for task in sweep.tasks
    ]
    return {"tasks": tasks, "unsearched": list(sweep.unsearched)}
