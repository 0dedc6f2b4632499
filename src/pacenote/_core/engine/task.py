"""Runs a checked task: its workloads in turn or side by side, and their record in the store."""

import itertools
import logging
import time
from collections.abc import Callable, Iterable
from uuid import uuid4

from msgspec.structs import replace

import pacenote
from pacenote._core import discovery
from pacenote._core.calling import failure_of
from pacenote._core.engine.load_phase import CommonStart
from pacenote._core.engine.plan import Plan
from pacenote._core.engine.preflight import CheckedTask
from pacenote._core.engine.presence import announced
from pacenote._core.engine.task_run import TaskRun
from pacenote._core.engine.worker_group import workers_for
from pacenote._core.engine.workload import WorkloadRun, unstarted
from pacenote._core.parallel import map_parallel
from pacenote._core.records.results import Status, SubtaskInfo, TaskResult, WorkloadResult
from pacenote._core.store import Store
from pacenote._core.store.redaction import masked_task
from pacenote.errors import PacenoteError

LOG = logging.getLogger(__name__)


def run_task(
    run: TaskRun, tags: Iterable[str], labels: dict[str, str], destroy_env: Callable[[], None]
) -> str:
    """Returns the task's id once it has ended. Raises only if the store failed.

    :param destroy_env: destroys the platforms that were created for this task alone
    """
    checked, store, control, observer = run.checked, run.store, run.control, run.observer
    task = _new_record(run, tags, labels)
    _mention_unfinished_cleanups(store)
    workloads = [unstarted(plan) for plan in checked.plans]
    results: list[WorkloadResult] = []
    with store.running(task.uuid), announced(task.uuid):
        store.add_task(task, workloads)
        control.task, control.suspending = task.uuid, run.pool.suspended
        observer.task_started(task, workloads)
        with control.watching(store, observer.aborting):
            for group in _groups(checked):
                control.poll(store)
                if control.aborted() or control.soft:
                    break
                results += _run_together(run, group)
                if run.abort_on_sla_failure and not all(result.passed for result in results):
                    control.soft = True
        try:
            destroy_env()
        except PacenoteError as error:
            task = replace(task, error=failure_of(error))
        complete = len(results) == len(workloads)
        status: Status = "finished" if complete and not control.aborted() else "aborted"
        passed = status == "finished" and not task.error and all(each.passed for each in results)
        task = replace(
            task,
            status=status,
            passed=passed,
            updated_at=time.time(),
            load_seconds=sum(each.summary.seconds for each in results if each.summary),
        )
        with control.storing():
            store.save_task(task)
    if control.store_error:
        raise control.store_error
    observer.task_finished(task)
    return task.uuid


def _groups(checked: CheckedTask) -> Iterable[list[Plan]]:
    """The workloads that run at the same time."""
    for subtask, plans in itertools.groupby(checked.plans, key=lambda plan: plan.subtask):
        if checked.task.subtasks[subtask].run_in_parallel:
            yield list(plans)
        else:
            yield from ([plan] for plan in plans)


def _run_together(run: TaskRun, plans: list[Plan]) -> list[WorkloadResult]:
    common_start = CommonStart([plan.uuid for plan in plans])
    loads = [(plan.classes, plan.schedule) for plan in plans if plan.schedule]
    run.pool.prestart(sum(workers_for(*load, run.pool) for load in loads))
    runs = [WorkloadRun(run, plan, common_start) for plan in plans]
    if len(runs) == 1:
        return [runs[0].run()]
    return map_parallel(WorkloadRun.run, runs, len(runs))


def _new_record(run: TaskRun, tags: Iterable[str], labels: dict[str, str]) -> TaskResult:
    checked, task, now = run.checked, run.checked.task, time.time()
    record = TaskResult(
        uuid=run.uuid,
        title=task.title,
        description=task.description,
        source=task.source,
        folder=task.folder,
        tags=tuple(dict.fromkeys([*task.tags, *tags])),
        labels=labels,
        status="running",
        env_uuid=checked.env.uuid,
        env_name=checked.env.name,
        platforms=tuple(checked.env.platforms),
        targets=checked.targets,
        seed=run.seed,
        version=pacenote.__version__,
        plugin_files=tuple(map(str, discovery.loose_files())),
        created_at=now,
        updated_at=now,
        skipped=checked.skipped,
        subtasks=tuple(SubtaskInfo(uuid=str(uuid4()), **each.heading()) for each in task.subtasks),
    )
    return masked_task(record, {plan.workload.scenario for plan in checked.plans})


def _mention_unfinished_cleanups(store: Store) -> None:
    left = {uuid: n for uuid, n in store.ledger.counts().items() if not store.is_live(uuid)}
    if left:  # in one line, since a probe may add one for every five minutes of an outage
        first, others = next(iter(left)), len(left) - 1
        LOG.warning(
            "An earlier run, %s, did not finish its cleanup (%d left)%s. "
            "'task cleanup' deletes them.",
            *(first, left[first], f", and neither did {others:,} more" if others else ""),
        )
