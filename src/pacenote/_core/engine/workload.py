"""Takes one workload from its contexts to its verdict."""

import functools
import logging
import time
from typing import Any

from msgspec.structs import replace

from pacenote import ledger
from pacenote._core import masking, sessions
from pacenote._core.calling import call, failure_of, yielding_to
from pacenote._core.engine.context_stack import ContextStack
from pacenote._core.engine.lender import Lending
from pacenote._core.engine.load_phase import CommonStart, Load
from pacenote._core.engine.mixes import Resolvers
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.engine.plan import P, Plan, PluginUse
from pacenote._core.engine.scheduling import Schedules
from pacenote._core.engine.session_desk import SessionDesk
from pacenote._core.engine.task_run import TaskRun
from pacenote._core.engine.triggering import Hooks, hook_faults
from pacenote._core.engine.validating import Validators
from pacenote._core.engine.worker_group import WorkerGroup
from pacenote._core.load.leases import held_by_all, leases_in
from pacenote._core.load.work import Lineup
from pacenote._core.records.results import (
    Criterion,
    LoadStep,
    WorkloadResult,
    counted_steps,
    failed_criterion,
)
from pacenote._core.samples import summarized
from pacenote._core.store.redaction import masked_workload
from pacenote.errors import Interrupted, InvalidInput, InvalidWorkload

LOG = logging.getLogger(__name__)


def unstarted(plan: Plan) -> WorkloadResult:
    masked = masked_workload(plan.workload)
    return WorkloadResult(
        uuid=plan.uuid,
        subtask=plan.subtask,
        position=plan.position,
        number=plan.number,
        workload=masked,
    )


class WorkloadRun:
    def __init__(self, run: TaskRun, plan: Plan, common_start: CommonStart) -> None:
        self._run, self._plan, self._common_start = run, plan, common_start
        self._result = unstarted(plan)
        env = run.checked.env
        self._context = plan.new_context(run.uuid, run.checked.task.folder, env, run.seed)
        self._picker = plan.picker(run.seed)
        self._resolvers = Resolvers(self._context, plan.workload, plan.classes, self._picker)
        self._validators = Validators(
            plan.workload, plan.classes, plan.uses, plan.contexts, plan.waiting_validators
        )
        self._ledger = OpenLedger(
            run.store.ledger,
            env.as_context(),
            run.control,
            self._phase,
            scenario_of=self._resolvers.scenario_of,
        )
        self._contexts = ContextStack(self._context, self._ledger, self._phase, plan.context_caches)
        self._load: Load | None = None
        self._ended_a_worker = False

    def run(self) -> WorkloadResult:
        self._save(status="running", started_at=time.time())
        self._run.observer.workload_started(self._result)
        with ledger.opened(self._plan.uuid, self._ledger):
            try:
                with yielding_to(self._run.control.aborted):
                    self._generate_load(*self._prepare())
            except Interrupted:
                pass  # the control has the reason
            except (Exception, SystemExit) as error:
                LOG.debug("The workload stopped here:", exc_info=True)
                self._update(error=self._result.error or failure_of(error))
            finally:
                self._common_start.withdraw(self._plan.uuid)
                abort = self._run.control.reason
                self._tear_down()
        self._conclude(abort)
        self._run.observer.workload_finished(self._result)
        return self._result

    def _prepare(self) -> tuple[Plan, Schedules]:
        """Set up the contexts. Gives the plan with values in place of specs, and its load."""
        plan = self._plan
        self._contexts.set_up_all(plan.contexts, lambda use: self._resolved(use).config)
        self._phase("resolving resources")
        runner = self._resolved(plan.runner)
        schedules = Schedules(runner.plugin, self._context["task"], runner.config)
        self._context["planned_iterations"] = schedules.planned_iterations
        self._context["planned_concurrency"] = schedules.first.at_once
        plan = replace(
            plan,
            scenarios=tuple(map(self._resolved, plan.scenarios)),
            slas=tuple(map(self._resolved, plan.slas)),
            hooks=tuple((self._resolved(each), self._resolved(when)) for each, when in plan.hooks),
        )
        args = [use.config for use in plan.scenarios]
        if problems := self._validators.run("workload", self._context, args):
            raise InvalidWorkload(plan.origin.located(problems))
        return plan, schedules

    def _resolved(self, use: PluginUse[P]) -> PluginUse[P]:
        start = time.perf_counter()
        try:
            with self._resolvers.of(use) as resolver:
                outcome = call(resolver.resolve, use.plugin, use.config, use.line_of, deadline=None)
        except InvalidInput as error:
            problems = (each.under(*use.path) for each in error.problems)
            raise InvalidWorkload(self._plan.origin.located(problems)) from None
        finally:
            seconds = self._result.resolution_seconds + time.perf_counter() - start
            self._update(resolution_seconds=seconds)
        resolutions = use.labelled(outcome.resolutions, self._plan.workload)
        self._update(resolutions=(*self._result.resolutions, *resolutions))
        self._validators.learn(use, outcome)
        if outcome.given and (found := self._validators.run_waiting(self._context)):
            raise InvalidWorkload(self._plan.origin.located(found))
        return replace(use, config=outcome.value)

    def _generate_load(self, plan: Plan, schedules: Schedules) -> None:
        run, args = self._run, [use.config for use in plan.scenarios]
        leases, common = leases_in(self._context, args), held_by_all(self._context, args)
        for key in common:
            leases[key][0]._require(schedules.first.at_once)
        self._phase("starting workers")
        lineup = Lineup(
            plan.classes, args, [it.context for it in plan.workload.entries], self._picker
        )
        with sessions.collecting() as sent:
            job = run.pool.backend.job(lineup, self._context, schedules.pacer)
        job = replace(job, shared_keys=self._contexts.shared_keys, trace=run.trace)
        hooks = Hooks(plan, self._context["task"])
        desk = SessionDesk(sent, self._context, args, run.pool.backend.dumps)
        lending = Lending(run.lender, leases, common)
        workers = WorkerGroup(run.pool, job, self._ledger, run.seed, lending, desk)
        try:
            desk.log_in(functools.partial(self._phase, "logging in"))
            self._load = Load(run, plan, hooks, self._save_steps)
            with run.control.waking(workers.wake):
                self._load.run(schedules, workers, self._common_start)
        finally:
            self._ended_a_worker = workers.close(run.control.aborted)
            if plan.hooks:
                self._phase("waiting for hooks")
            self._update(error=workers.failure, hooks=hooks.results(run.control.aborted))

    def _tear_down(self) -> None:
        start = time.perf_counter()
        self._phase("cleaning up")
        self._ledger.close_to("")
        steps = self._load.steps if self._load else ()
        troubled = self._ended_a_worker or self._result.error or self._run.control.aborted()
        if not troubled and all(s.started == s.finished and not s.failed for s in steps):
            self._ledger.ended_well("")
        self._contexts.tear_down()
        self._update(
            contexts=tuple(self._contexts.results),
            leftovers=tuple(self._ledger.leftovers()),
            cleanup_seconds=time.perf_counter() - start,
        )

    def _conclude(self, abort: Criterion | None) -> None:
        self._phase("computing statistics")
        criteria: list[Criterion] = []
        with self._run.control.storing():
            if load := self._load:
                with yielding_to(self._run.control.aborted):
                    criteria += load.verdict()
                self._update(steps=tuple(load.steps), conclusion=masking.mask(load.conclusion))
            samples = self._run.store.samples(self._plan.uuid, counted_steps(self._result.steps))
            self._result = summarized(self._result, samples)
        if self._run.control.store_error:
            abort = self._run.control.reason
        if abort:
            criteria.append(abort)
        elif not self._result.error:  # after an abort or an error, a hook may never have been due
            criteria += hook_faults(self._result.hooks)
        self._save(
            status="aborted" if abort else "finished",
            finished_at=time.time(),
            criteria=(*criteria, *_faults(self._result)),
        )

    def _phase(self, text: str, done: int = 0, total: int = 0) -> None:
        self._run.observer.phase(self._plan.uuid, text, done, total)

    def _update(self, **changes: Any) -> None:
        self._result = replace(self._result, **changes)

    def _save(self, **changes: Any) -> None:
        self._update(**changes)
        with self._run.control.storing():
            self._run.store.save_workload(self._result)

    def _save_steps(self, steps: list[LoadStep]) -> None:
        self._save(steps=tuple(steps), contexts=tuple(self._contexts.results))


def _faults(result: WorkloadResult) -> list[Criterion]:
    """The failed criteria for what went wrong apart from the SLAs."""
    faults = []
    if result.error:
        faults.append(failed_criterion("something_went_wrong", result.error.message))
    for context in result.contexts:
        if context.cleanup and (error := context.cleanup.error):
            detail = f"Cannot clean up the context {context.name}: {error.message}"
            faults.append(failed_criterion("cleanup", detail))
    if result.leftovers:
        first = result.leftovers[0]
        detail = (
            f"Resources left behind: {len(result.leftovers)}, such as the {first.entry.kind} "
            f"{first.entry.name or first.entry.id}. {first.reason}"
        )
        faults.append(failed_criterion("leftovers", detail))
    return faults
