"""The record of a run that never started, so that nothing takes an earlier run for it."""

import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from msgspec.structs import replace

import pacenote
from pacenote._core import masking
from pacenote._core.records.env import Env
from pacenote._core.records.labels import checked_labels
from pacenote._core.records.results import Failure, TaskResult
from pacenote._core.store import Envs, Store
from pacenote._core.store.naming import named
from pacenote._core.store.redaction import masked_task
from pacenote.errors import NotFound, PacenoteError, StoreError, describe

LOG = logging.getLogger(__name__)


def store_refusal(
    error: BaseException,
    *,
    source: str = "",
    tags: Iterable[str] = (),
    labels: Mapping[str, object] | None = None,
    env: str | None = None,
    targets: dict[str, dict[str, str]] | None = None,
    restart_of: str = "",
) -> TaskResult | None:
    """Store a crashed task that says why it was refused. Gives None if the store fails too.

    :param targets: where it was to go. By default, where the stored env leads
    :param restart_of: the id of the task that was to be run again
    """
    import uuid

    from pacenote._core.engine.environment import targets_of

    now, reason = time.time(), masking.mask(f"The task was refused. {describe(error)}")
    task = TaskResult(
        uuid=str(uuid.uuid4()),
        source=source,
        tags=tuple(dict.fromkeys(tags)),
        targets=targets or {},
        status="crashed",
        error=Failure(type=type(error).__name__, message=reason),
        version=pacenote.__version__,
        created_at=now,
        updated_at=now,
    )
    with suppress(PacenoteError):
        task = replace(task, labels=checked_labels(labels))
    found = None
    with suppress(PacenoteError):  # an unknown env may be the very reason for the refusal
        if name := env or Envs().default("env"):
            task = replace(task, env_name=name)
            found = Envs().get(name)
            task = replace(task, env_uuid=found.uuid, env_name=found.name)
            task = replace(task, targets=targets or targets_of(found))
    task = masked_task(task, set())
    try:
        with Store() as store:
            task = replace(task, targets=_last_targets(store, task, found) | task.targets)
            if restart_of:
                with suppress(NotFound):
                    task = _in_place_of(named(store, restart_of, strict=True), task)
            store.add_task(task, [])
    except StoreError:
        LOG.debug("The refusal cannot be stored:", exc_info=True)
        return None
    return task


def _last_targets(store: Store, task: TaskResult, env: Env | None) -> dict[str, dict[str, str]]:
    """Where the env was last known to lead, since a platform's plugin may now be missing."""
    key = task.env_uuid or task.env_name
    all_known = env and env.platforms.keys() <= task.targets.keys()
    if not key or all_known or not (last := store.newest(env=key, with_targets=True)):
        return {}
    return {name: it for name, it in last.targets.items() if not env or name in env.platforms}


def _in_place_of(original: TaskResult, task: TaskResult) -> TaskResult:
    """A refused restart has the tags and labels that it would have run with."""
    tags, labels = task.tags or original.tags, original.labels | task.labels
    return replace(task, restart_of=original.uuid, tags=tags, labels=labels)
