"""What a later cleanup, a sweep or a pruning did about the things that tasks left."""

import msgspec

from pacenote._core.records.ledger import Entry, Leftover
from pacenote._core.records.results import TaskResult


class TaskCleanup(msgspec.Struct, frozen=True, kw_only=True):
    task: TaskResult
    live: bool = False
    """The task is still running, so it was left alone."""
    deleted: tuple[Entry, ...] = ()
    leftovers: tuple[Leftover, ...] = ()
    no_ledger: bool = False
    """The task was imported and did not finish its cleanup, so what it left is unknown here."""


class SweptTask(msgspec.Struct, frozen=True, kw_only=True):
    uuid: str
    last_created_at: float
    """When it made the newest of the resources that were found."""
    spared: str = ""
    """Why it was left alone: it is "running" on this machine, or too "recent"."""
    deleted: tuple[Entry, ...] = ()
    leftovers: tuple[Leftover, ...] = ()


class Sweep(msgspec.Struct, frozen=True, kw_only=True):
    tasks: tuple[SweptTask, ...]
    unsearched: tuple[str, ...]
    """Why a part of a platform could not be searched, so that more may be left."""


class Pruned(msgspec.Struct, frozen=True, kw_only=True):
    deleted: tuple[str, ...]
    """The tasks' ids, oldest first. In a dry run, those that would be deleted."""
    unfinished: tuple[str, ...]
    """Those that are old enough, but are kept for the entries in their ledgers."""
    kept: int
    """How many of the tasks that were considered remain."""
    freed: int
    """The bytes by which the store shrank."""
