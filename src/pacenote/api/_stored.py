"""Reading and changing stored tasks."""

import math
import os
import time
from collections.abc import Iterable

from pacenote._core.records.ages import Age, Since, moment_of, seconds_of
from pacenote._core.records.cleanup import Pruned
from pacenote._core.records.results import STATUSES, TaskResult
from pacenote._core.store import Envs, Run, Store
from pacenote._core.store.naming import named
from pacenote._core.store.pruning import prune
from pacenote.api._installation import PathLike, several
from pacenote.errors import NotFound, PacenoteError, suggest

_POLL_SECONDS = 0.05


def list_tasks(
    *, status: str | None = None, tags: Iterable[str] = (), since: Since | None = None
) -> list[TaskResult]:
    """The stored tasks, oldest first: all, or those with that status and any of those tags.

    :param since: only those that started within an age, such as "30d", or since a date
    """
    if status not in (None, *STATUSES):
        raise PacenoteError(f"There is no status {status!r}.", hint=suggest(str(status), STATUSES))
    start = None if since is None else moment_of(since)
    with Store() as store:
        tasks = store.tasks(since=start, tags=several(tags))
    return [task for task in tasks if status in (None, task.status)]


def get_task(uuid: str, *, strict: bool = False) -> TaskResult:
    """A task's own record, by its id, a tag, or the start of its id.

    :param strict: refuse a tag that only other envs than the current one have, and under eight
        characters of an id
    """
    with Store() as store:
        return named(store, uuid, strict=strict)


def load_run(uuid: str | None = None) -> Run:
    """A stored run, by its id, a tag, or the start of its id. By default the latest."""
    store = Store()
    if uuid is None:
        if not (latest := store.latest()):
            raise NotFound("No task has been run yet.")
        uuid = latest.uuid
    return store.run(named(store, uuid).uuid)


def current_task() -> str | None:
    """The id of the task that commands take when none is named."""
    return Envs().default("task")


def use_task(uuid: str | None) -> None:
    """Make a task the current one. With None, no task is."""
    if uuid is None:
        Envs().forget_default("task")
        return
    with Store() as store:
        Envs().set_default("task", store.run(named(store, uuid).uuid).uuid)


def abort_task(uuid: str, *, soft: bool = False) -> TaskResult:
    """Stop a task that runs in any process, and wait for its cleanup.

    :param soft: let the workloads under way finish first
    """
    with Store() as store:
        task = store.run(named(store, uuid, strict=True).uuid).task
        if not store.is_live(task.uuid):
            raise PacenoteError(f"Task {task.uuid} is not running: its status is {task.status}.")
        _stop(store, task.uuid, soft=soft)
        return store.task(task.uuid)


def delete_task(uuid: str, *, force: bool = False) -> None:
    """Delete a task and its results. One that has resources left in its ledger is refused.

    :param force: abort it first, if it is running
    """
    with Store() as store:
        uuid = named(store, uuid, strict=True).uuid
        if force:
            _stop(store, uuid, soft=False)
        store.delete(uuid)
    Envs().forget_default("task", uuid)


def prune_tasks(
    *,
    keep: int | None = None,
    older_than: Age | None = None,
    tags: Iterable[str] = (),
    env: str | None = None,
    dry_run: bool = False,
) -> Pruned:
    """Delete old tasks, but none that is running or has resources left in its ledger.

    With both ``keep`` and ``older_than``, a task stays if either would spare it.

    :param keep: spare this many of the latest
    :param older_than: spare those that started within this age, such as "30d"
    :param tags: consider only the tasks that have all of these
    :param env: consider only the tasks that ran on this stored env
    """
    if keep is None and older_than is None:
        raise PacenoteError("Say how many tasks to keep, or how old those to delete are.")
    if keep is not None and not (type(keep) is int and keep >= 0):
        raise PacenoteError(f"Cannot keep {keep!r} tasks.", hint="Give a whole number from 0.")
    before = math.inf if older_than is None else time.time() - seconds_of(older_than)
    envs = Envs()
    env_uuid = None if env is None else envs.get(env).uuid
    with Store() as store:
        tasks = store.matching(several(tags), env_uuid)
        pruned = prune(store, tasks, keep or 0, before, dry_run)
    if not dry_run and (current := envs.default("task")) in pruned.deleted:
        envs.forget_default("task", current)
    return pruned


def import_tasks(
    file: PathLike, *, tags: Iterable[str] = (), env: str | None = None
) -> list[TaskResult]:
    """Store the tasks of a JSON report that Rally or Pacenote wrote, and give their records.

    A task that the store has already is not stored again.

    :param tags: are added to each task's own
    :param env: the stored env to file them under
    """
    from pacenote.compat.reports.importing import import_run
    from pacenote.compat.reports.reading import read_runs

    found, added = Envs().get(env) if env else None, several(tags)
    with Store() as store:
        return [import_run(store, run, added, found) for run in read_runs(os.fspath(file))]


def _stop(store: Store, uuid: str, *, soft: bool) -> None:
    store.request_abort(uuid, soft=soft)
    while store.is_live(uuid):
        time.sleep(_POLL_SECONDS)
