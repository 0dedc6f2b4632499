"""Finishes the cleanup of stored runs, and shows how it went."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from pacenote._core.records.ledger import Entry, Leftover
from pacenote._core.records.results import TaskResult
from pacenote._core.reports.figures import counted
from pacenote._core.store import Store
from pacenote.cli import options
from pacenote.cli.outcome import entry_lines
from pacenote.cli.progress import Activity, Progress
from pacenote.cli.terminal import Line, Styled, program

if TYPE_CHECKING:
    from pacenote._core.records.cleanup import TaskCleanup


def clean_up(
    store: Store, tasks: Iterable[TaskResult], *, env: str | None = None, dry_run: bool = False
) -> list["TaskCleanup"]:
    from pacenote._core.engine import recovery

    options.load_plugins()
    done = []
    with Progress() as progress:
        for task in tasks:
            progress.activities = {task.uuid: Activity(f"Task {task.uuid[:8]}")}
            done.append(recovery.clean_up(store, task, env=env, dry_run=dry_run, observer=progress))
    return done


def cleanup_lines(cleanups: list["TaskCleanup"], *, dry_run: bool = False) -> Iterator[Line]:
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
            left = Styled(
                f"{len(each.leftovers):,} left", "bold red" if each.leftovers else "green"
            )
            yield lead, f"deleted {counted(len(each.deleted), 'resource')}, ", left, "."
        yield from entry_lines(each.leftovers)


def deleted_and_left(deleted: Iterable[Entry], leftovers: Iterable[Leftover]) -> dict[str, Any]:
    def brief(entry: Entry) -> dict[str, str]:
        return {"kind": entry.kind, "name": entry.name, "id": entry.id}

    return {
        "deleted": [brief(entry) for entry in deleted],
        "left": [{**brief(left.entry), "reason": left.reason} for left in leftovers],
    }


def cleanup_data(cleanups: list["TaskCleanup"]) -> list[dict[str, Any]]:
    return [
        {
            "task": each.task.uuid,
            "running": each.live,
            "no_ledger": each.no_ledger,
            **deleted_and_left(each.deleted, each.leftovers),
        }
        for each in cleanups
    ]
