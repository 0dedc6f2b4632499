"""Deleting what tasks have left behind."""

import os
from contextlib import ExitStack

from pacenote._core import masking
from pacenote._core.engine.observer import Observer
from pacenote._core.records.ages import Age
from pacenote._core.records.cleanup import Sweep, TaskCleanup
from pacenote._core.store import Envs, Store
from pacenote._core.store.naming import named
from pacenote.api._installation import load_plugins
from pacenote.api._running import EnvSource
from pacenote.api._unknown_settings import warn_of_unknown_settings
from pacenote.errors import PacenoteError


@masking.new_run()
def clean_up(
    uuid: str | None = None,
    *more: str,
    env: EnvSource = None,
    dry_run: bool = False,
    forget: bool = False,
    observer: Observer | None = None,
) -> list[TaskCleanup]:
    """Delete what those tasks, or all that have ended, left in their ledgers.

    :param env: the credentials to use, in place of those that each task ran with
    :param forget: drop from the ledger what still cannot be deleted
    """
    from pacenote._core.engine import recovery

    uuids = more if uuid is None else (uuid, *more)
    if forget and (dry_run or not uuids):
        raise PacenoteError("To forget what is left, name the tasks, and make it no dry run.")
    _prepare()
    observer, done = observer or Observer(), []
    with Store() as store:
        if env and isinstance(env, str):
            env = Envs().get(env).uuid  # an unknown name is an error, and no reason for leftovers
        stored_env = env if isinstance(env, str) else None
        tasks = [named(store, each, env=stored_env, strict=True) for each in uuids]
        for task in tasks or recovery.unfinished(store):
            done.append(recovery.clean_up(store, task, env=env, dry_run=dry_run, observer=observer))
            observer.cleanup_finished(done[-1])
        if forget:
            store.ledger.erase_all(left.entry.key for each in done for left in each.leftovers)
    return done


@masking.new_run()
def sweep(
    *,
    task: str | None = None,
    older_than: Age | None = None,
    env: EnvSource = None,
    delete: bool = False,
    observer: Observer | None = None,
) -> Sweep:
    """Find what tasks have left on an env's platforms, without their ledgers.

    :param task: only this one, by a tag, its id, or at least eight characters of that
    :param older_than: spare tasks that have made anything since; in seconds, or as in "6h"
    :param delete: needs ``task`` or ``older_than``, since other machines may have runs under way
    """
    from pacenote._core.engine import sweeping

    _prepare()
    with Store() as store, ExitStack() as undo:
        return sweeping.sweep(
            store,
            sweeping.env_to_sweep(store, env, undo),
            task=task,
            older_than=older_than,
            delete=delete,
            observer=observer or Observer(),
        )


def _prepare() -> None:
    masking.collect_variables(os.environ)
    load_plugins()
    warn_of_unknown_settings()
