"""Takes one workload from its contexts to its verdict."""

import functools
import logging
import math
import time
from typing import Any

from msgspec.structs import replace

from pacenote import ledger
from pacenote._core import masking, resources
from pacenote._core.calling import LENGTHY, call, failure_of, yielding_to
from pacenote._core.engine.load_phase import Load, StartLine
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.engine.plan import Plan
from pacenote._core.engine.task_run import TaskRun
from pacenote._core.engine.triggering import Hooks, hook_faults
from pacenote._core.engine.validating import run_validators
from pacenote._core.engine.worker_group import WorkerGroup
from pacenote._core.records.actions import checked_actions
from pacenote._core.records.results import (
    ContextResult,
    Criterion,
    Failure,
    LoadStep,
    Phase,
    WorkloadResult,
    counted_steps,
)
from pacenote._core.samples import summarize
from pacenote._core.store.redaction import masked_workload
from pacenote.context import Context
from pacenote.errors import (
    ContextError,
    Interrupted,
    InvalidInput,
    InvalidWorkload,
    KeyPath,
    Problem,
    describe,
)

LOG = logging.getLogger(__name__)


def unstarted(plan: Plan) -> WorkloadResult:
    masked = masked_workload(plan.workload)
    return WorkloadResult(
        uuid=plan.uuid, subtask=plan.subtask, position=plan.position, workload=masked
    )


class WorkloadRun:
    def __init__(self, run: TaskRun, plan: Plan, start_line: StartLine) -> None:
        self._run, self._plan, self._start_line = run, plan, start_line
        self._result = unstarted(plan)
        self._context = plan.new_context(run.uuid, run.folder, run.env, run.seed)
        self._ledger = OpenLedger(run.store.ledger, run.env.as_context(), run.control, self._phase)
        self._contexts: list[Context] = []
        self._load: Load | None = None
        self._ended_a_worker = False

    def run(self) -> WorkloadResult:
        self._save(status="running", started_at=time.time())
        self._run.observer.workload_started(self._result)
        with ledger.opened(self._plan.uuid, self._ledger):
            try:
                with yielding_to(self._run.control.aborted):
                    self._generate_load(self._prepare())
            except Interrupted:
                pass  # the control has the reason
            except (Exception, SystemExit) as error:
                LOG.debug("The workload stopped here:", exc_info=True)
                self._update(error=self._result.error or failure_of(error))
            finally:
                self._start_line.withdraw(self._plan.uuid)
                cut_short = self._run.control.reason
                self._tear_down()
        self._conclude(cut_short)
        self._run.observer.workload_finished(self._result)
        return self._result

    def _prepare(self) -> dict[str, Any]:
        """Set up the contexts, and return the scenario's resolved arguments."""
        plan = self._plan
        resolver = resources.Resolver(self._context, plan.scenario)
        for cls, written, path in plan.contexts:
            self._context["config"][cls.get_fullname()] = self._resolve(
                resolver, cls, written, path
            )
            self._set_up(cls, written)
        self._phase("resolving resources")
        args: dict[str, Any] = self._resolve(resolver, plan.scenario, plan.workload.args, ("args",))
        problems = run_validators(
            "workload", plan.uses, plan.workload, plan.contexts, self._context, resolved_args=args
        )
        if problems:
            raise self._located(problems)
        return args

    def _resolve(self, resolver: resources.Resolver, cls: Any, written: Any, path: KeyPath) -> Any:
        start = time.perf_counter()
        try:
            value, resolutions = call(resolver.resolve, cls, written, deadline=None)
        except InvalidInput as error:
            raise self._located([problem.under(*path) for problem in error.problems]) from None
        finally:
            seconds = self._result.resolution_seconds + time.perf_counter() - start
            self._update(resolution_seconds=seconds)
        self._update(resolutions=(*self._result.resolutions, *resolutions))
        return value

    def _set_up(self, cls: type[Context], written: Any) -> None:
        name = cls.get_name()
        self._phase(f"setting up {name}")
        started_at, failure, instance = time.time(), None, None
        try:
            instance = call(cls, self._context)
            instance._progress = lambda label, done, total: self._phase(
                f"{name}: {label}" if label else name, done, total
            )
            self._contexts.append(instance)
            try:
                call(instance.setup, deadline=LENGTHY)
            finally:
                masking.collect(self._context)  # what it stored may come up in any later message
        except BaseException as error:
            failure = failure_of(error)
            if isinstance(error, Interrupted):
                raise
            raise ContextError(f"Cannot set up the context {name!r}: {describe(error)}") from error
        finally:
            setup = _phase_of(instance, started_at, failure)
            result = ContextResult(
                name=cls.get_fullname(), config=masking.mask_data(written), setup=setup
            )
            self._update(contexts=(*self._result.contexts, result))

    def _generate_load(self, args: dict[str, Any]) -> None:
        run, plan = self._run, self._plan
        self._phase("starting workers")
        driver = (plan.runner, plan.workload.runner_config) if plan.schedule.driven else None
        job = run.pool.backend.job(plan.scenario, self._context, args, driver)
        shared = tuple(key for each in self._contexts for key in each.SHARED_KEYS)
        job = replace(job, shared_keys=shared)
        hooks = Hooks(plan, self._context["task"])
        self._load = Load(run, plan, hooks, self._save_steps)
        workers = WorkerGroup(run.pool, job, self._ledger, run.seed)
        try:
            with run.control.waking(workers.wake):
                self._load.run(workers, self._start_line)
        finally:
            self._ended_a_worker = workers.close()
            if plan.hooks:
                self._phase("waiting for hooks")
            self._update(error=workers.failure, hooks=hooks.results(run.control.aborted))

    def _tear_down(self) -> None:
        start = time.perf_counter()
        self._phase("cleaning up")
        self._ledger.close_to("")
        steps = self._load.steps if self._load else ()
        whole = all(step.started == step.finished and not step.failed for step in steps)
        whole = whole and not self._ended_a_worker
        if whole and not self._result.error and not self._run.control.aborted():
            self._ledger.ended_well("")
        self._ledger.delete_resources("")
        results = list(self._result.contexts)
        for position, instance in reversed(list(enumerate(self._contexts))):
            self._phase(f"cleaning up {instance.get_name()}")
            started_at, failure = time.time(), None
            if results[position].setup.error:
                self._ledger.close_to(instance.get_fullname())
            else:
                self._ledger.ended_well(instance.get_fullname())
            instance.reset_atomic_actions()
            try:
                call(instance.cleanup, deadline=LENGTHY, grace=math.inf)
            except (Exception, SystemExit, Interrupted) as error:
                failure = failure_of(error)
            self._ledger.delete_resources(instance.get_fullname())
            cleanup = _phase_of(instance, started_at, failure)
            results[position] = replace(results[position], cleanup=cleanup)
        self._ledger.delete_resources()
        self._update(
            contexts=tuple(results),
            leftovers=tuple(self._ledger.leftovers()),
            cleanup_seconds=time.perf_counter() - start,
        )

    def _conclude(self, cut_short: Criterion | None) -> None:
        self._phase("computing statistics")
        criteria: list[Criterion] = []
        with self._run.control.storing():
            if load := self._load:
                with yielding_to(self._run.control.aborted):
                    criteria += load.verdict()
                self._update(steps=tuple(load.steps), conclusion=masking.mask(load.conclusion))
            counted = counted_steps(self._result.steps)
            self._update(summary=summarize(self._run.store.samples(self._plan.uuid, counted)))
        if self._run.control.store_error:
            cut_short = self._run.control.reason
        if cut_short:
            criteria.append(cut_short)
        elif not self._result.error:  # either would have kept the hooks from their turn
            criteria += hook_faults(self._result.hooks)
        self._save(
            status="aborted" if cut_short else "finished",
            finished_at=time.time(),
            criteria=(*criteria, *_faults(self._result)),
        )

    def _located(self, problems: list[Problem]) -> InvalidWorkload:
        locate = self._plan.origin.locate
        return InvalidWorkload(problem.at(locate(problem.path)) for problem in problems)

    def _phase(self, text: str, done: int = 0, total: int = 0) -> None:
        self._run.observer.phase(self._plan.uuid, text, done, total)

    def _update(self, **changes: Any) -> None:
        self._result = replace(self._result, **changes)

    def _save(self, **changes: Any) -> None:
        self._update(**changes)
        with self._run.control.storing():
            self._run.store.save_workload(self._result)

    def _save_steps(self, steps: list[LoadStep]) -> None:
        self._save(steps=tuple(steps))


def _phase_of(instance: Context | None, started_at: float, error: Failure | None) -> Phase:
    actions = masking.mask_data(checked_actions(getattr(instance, "_atomic_actions", ())))
    return Phase(started_at=started_at, finished_at=time.time(), actions=actions, error=error)


def _faults(result: WorkloadResult) -> list[Criterion]:
    """The failed criteria for what went wrong apart from the SLAs."""
    failed = functools.partial(Criterion, success=False)
    faults = []
    if result.error:
        faults.append(failed(name="something_went_wrong", detail=result.error.message))
    for context in result.contexts:
        if context.cleanup and (error := context.cleanup.error):
            detail = f"Cannot clean up the context {context.name}: {error.message}"
            faults.append(failed(name="cleanup", detail=detail))
    if result.leftovers:
        first = result.leftovers[0]
        detail = (
            f"Resources left behind: {len(result.leftovers)}, such as the {first.entry.kind} "
            f"{first.entry.name or first.entry.id}. {first.reason}"
        )
        faults.append(failed(name="leftovers", detail=detail))
    return faults
