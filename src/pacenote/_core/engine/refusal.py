"""The record of a run that never started, so that nothing takes an earlier run for it."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress

import pacenote
from pacenote._core import masking
from pacenote._core.records.results import Failure, TaskResult
from pacenote._core.store import Envs, Store
from pacenote._core.store.redaction import masked_task
from pacenote.errors import PacenoteError, StoreError, describe

LOG = logging.getLogger(__name__)


def store_refusal(
    error: BaseException, *, source: str = "", tags: Iterable[str] = (), env: str | None = None
) -> TaskResult | None:
    """Store a crashed task that says why it was refused. Gives None if the store fails too."""
    import uuid

    now, place = time.time(), {}
    with suppress(PacenoteError):
        if name := env or Envs().default("env"):
            found = Envs().get(name)
            place = {"env_uuid": found.uuid, "env_name": found.name}
    reason = masking.mask(f"The task was refused. {describe(error)}")
    task = TaskResult(
        uuid=str(uuid.uuid4()),
        source=source,
        tags=tuple(dict.fromkeys(tags)),
        status="crashed",
        error=Failure(type=type(error).__name__, message=reason),
        version=pacenote.__version__,
        created_at=now,
        updated_at=now,
        **place,  # type: ignore[arg-type]
    )
    task = masked_task(task, set())
    try:
        with Store() as store:
            store.add_task(task, [])
    except StoreError:
        LOG.debug("The refusal cannot be stored:", exc_info=True)
        return None
    return task
