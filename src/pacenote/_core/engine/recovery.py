"""Finishes the cleanup of runs that could not, from the ledger and the env's credentials."""

import itertools
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pacenote._core import discovery, masking
from pacenote._core.engine.control import Control
from pacenote._core.engine.environment import choose_env, env_from_environ
from pacenote._core.engine.observer import Observer
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.records.cleanup import TaskCleanup
from pacenote._core.records.env import Env
from pacenote._core.records.ledger import Entry, Leftover
from pacenote._core.records.results import TaskResult
from pacenote._core.store import Envs, Run, Store
from pacenote._core.store.redaction import masked_entry
from pacenote._core.store.results import UnreadableTask
from pacenote.errors import PacenoteError, PluginError
from pacenote.ledger import ResourceKind


def unfinished(store: Store) -> list[TaskResult]:
    """The tasks, live or not, whose ledgers have entries or stayed on another machine."""
    counts = store.ledger.counts()
    return [task for task in store.tasks() if task.uuid in counts or _lost_ledger(store, task)]


def clean_up(
    store: Store,
    task: TaskResult,
    *,
    env: Env | str | Mapping[str, Any] | None = None,
    dry_run: bool = False,
    observer: Observer | None = None,
) -> TaskCleanup:
    """Delete what the task left. ``env`` defaults to the one that it ran in."""
    if store.is_live(task.uuid):
        return TaskCleanup(task=task, live=True)
    if _lost_ledger(store, task):
        return TaskCleanup(task=task, no_ledger=True)
    entries = store.ledger.of_task(task.uuid)
    if dry_run or not entries:
        return _all_left(task, entries, "")
    with ExitStack() as undo:
        try:
            platforms = _platforms(task, entries)
            if task.unreadable and not env and Envs(store.home).all():
                # In another env, "not found" would prove nothing.
                raise PacenoteError(
                    "The task's record cannot be read, so its env is unknown.",
                    hint="Name it with --env.",
                )
            if isinstance(env, Env):
                chosen = env
            elif given := env or task.env_uuid:
                chosen = choose_env(Envs(store.home), given, (), undo)
            else:
                chosen = env_from_environ(platforms, undo)
        except PacenoteError as error:
            return _all_left(task, entries, masking.mask(str(error)))
        return _delete_entries(store, task, entries, chosen, observer)


def _delete_entries(
    store: Store, task: TaskResult, entries: list[Entry], env: Env, observer: Observer | None
) -> TaskCleanup:
    display = observer or Observer()
    open_ledger = OpenLedger(
        store.ledger,
        env.as_context(),
        Control(),
        lambda text, done, total: display.phase(task.uuid, text, done, total),
        entries,
    )
    # As in a normal teardown: the scenario's resources, then each context's, latest first.
    makers = dict.fromkeys(entry.made_by for entry in entries)
    for made_by in itertools.chain([""], (maker for maker in reversed(makers) if maker)):
        open_ledger.delete_resources(made_by)
    open_ledger.delete_resources()
    leftovers = [*open_ledger.leftovers(), *open_ledger.unerased()]
    left = {leftover.entry.key for leftover in leftovers}
    deleted = tuple(masked_entry(entry) for entry in entries if entry.key not in left)
    return TaskCleanup(task=task, deleted=deleted, leftovers=tuple(leftovers))


def _lost_ledger(store: Store, task: TaskResult) -> bool:
    if not task.imported_from or task.passed:
        return False
    try:
        return task.status == "crashed" or any(w.leftovers for w in Run(store, task).workloads)
    except UnreadableTask:
        return True


def _all_left(task: TaskResult, entries: list[Entry], reason: str) -> TaskCleanup:
    leftovers = tuple(Leftover(masked_entry(entry), reason) for entry in entries)
    return TaskCleanup(task=task, leftovers=leftovers)


def _platforms(task: TaskResult, entries: list[Entry]) -> set[str]:
    """The platforms of the entries' kinds. A kind that is missing may be in the task's files."""
    platforms = set()
    for name, platform in {(entry.kind, entry.platform or None) for entry in entries}:
        for files in ((), [file for file in task.plugin_files if Path(file).is_file()]):
            discovery.load_paths(files)
            try:
                platforms.add(ResourceKind.get(name, platform, allow_hidden=True).get_platform())
                break
            except PluginError:
                continue  # the cleanup reports it against each entry
    return platforms | set(task.platforms)
