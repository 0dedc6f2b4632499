"""Stores the runs of a file, each only once however often it is imported."""

import logging
import math
import uuid
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from pacenote._core.records.env import Env
from pacenote._core.records.results import Summary, TaskResult, WorkloadResult
from pacenote._core.store import Run, Store
from pacenote._core.store.results import UnreadableTask
from pacenote.compat.reports.reading import FileRun
from pacenote.exporter import Results

LOG = logging.getLogger(__name__)


def import_run(store: Store, run: FileRun, tags: Iterable[str], env: Env | None) -> TaskResult:
    """Gives the record of the run in the store, which may have had it already."""
    tags = (*run.task.tags, *tags)
    with store.database.exclusive("import"):
        # A different run may have the same id, as when a file was edited or made by a script.
        for id_ in (run.task.uuid, run.content_id):
            if store.status(id_) is None:
                break
            stored = Run(store, store.task(id_))
            if abs(stored.task.created_at - run.task.created_at) >= 1:
                continue
            with suppress(UnreadableTask):
                if _is_outdone(stored, run):
                    store.delete(id_)
                    tags = (*stored.task.tags, *tags)
                    break
                if run.task.status == "crashed" or _is_copy(stored, run):
                    LOG.warning("Task %s is in the store already, and is kept once.", id_)
                    return _refile(store, stored.task, tags, env)
        else:
            id_ = str(uuid.uuid4())
        record = replace(run.task, uuid=id_, imported_from=run.task.uuid, tags=())
        return run.save(store, _filed(record, tags, env))


def _is_outdone(stored: Run, run: FileRun) -> bool:
    """Whether it is from an import that was killed, or from an earlier export of a live run."""
    if not stored.task.imported_from or stored.task.status != "crashed":
        return False
    if stored.store.status(stored.uuid) == "running" or run.task.status != "crashed":
        return True
    return _iterations(run) > _iterations(stored)


def _iterations(run: Results) -> int:
    return sum(each.summary.iterations for each in run.workloads if each.summary)


def _is_copy(stored: Run, run: FileRun) -> bool:
    def counts(result: WorkloadResult) -> tuple[object, ...]:
        summary = result.summary or Summary()
        return result.workload.scenario, summary.iterations, summary.failed, result.passed

    def mean(result: WorkloadResult) -> float:
        return result.summary.duration.mean if result.summary and result.summary.duration else 0

    return list(map(counts, stored.workloads)) == list(map(counts, run.workloads)) and all(
        math.isclose(mean(ours), mean(theirs), rel_tol=1e-5, abs_tol=1e-8)  # a file rounds times
        for ours, theirs in zip(stored.workloads, run.workloads, strict=True)
    )


def _refile(store: Store, task: TaskResult, tags: Iterable[str], env: Env | None) -> TaskResult:
    if store.is_live(task.uuid):
        LOG.warning("It is still running, so its tags and its env stay as they are.")
        return task  # only its own process writes its record
    if env and not task.imported_from and env.uuid != task.env_uuid:  # its cleanup needs its own
        LOG.warning("It ran in this store, so it is not moved to the env %r.", env.name)
    filed = _filed(task, tags, env if task.imported_from else None)
    if filed != task:
        store.save_task(filed)
    return filed


def _filed(task: TaskResult, tags: Iterable[str], env: Env | None) -> TaskResult:
    task = replace(task, tags=tuple(dict.fromkeys((*task.tags, *tags))))
    return replace(task, env_uuid=env.uuid, env_name=env.name) if env else task
