"""Chooses the old tasks, and deletes them."""

from collections.abc import Iterable

from pacenote._core.records.cleanup import Pruned
from pacenote._core.records.results import LIVE_STATUSES, TaskResult
from pacenote._core.store.results import Store


def prune(
    store: Store, tasks: Iterable[TaskResult], keep: int, before: float, dry_run: bool
) -> Pruned:
    """Delete those of ``tasks`` that started before that time, and are not among the latest.

    :param keep: how many of those that have ended are the latest
    """
    ended, total = [], 0
    for task in tasks:
        total += 1
        if task.status not in LIVE_STATUSES:
            ended.append((task.created_at, total, task.uuid))
    # Only now, since a task may have ended and left something while the others were read.
    unfinished = store.ledger.counts()
    surplus = sorted(ended)[: max(len(ended) - keep, 0)]
    old = [uuid for created_at, _, uuid in surplus if created_at < before]
    chosen = [uuid for uuid in old if uuid not in unfinished]
    size = store.database.size()
    if not dry_run:
        store.delete_ended(chosen)
    return Pruned(
        deleted=tuple(chosen),
        unfinished=tuple(uuid for uuid in old if uuid in unfinished),
        kept=total - len(chosen),
        freed=0 if dry_run or not chosen else max(size - store.database.size(), 0),
    )
