"""The load phase of one workload: runs its schedules, and stores and judges the results."""

import logging
import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from pacenote._core import clock
from pacenote._core.calling import yielding_to
from pacenote._core.engine.kept_stories import KeptStories
from pacenote._core.engine.name_limit import NameLimit
from pacenote._core.engine.observer import LoadProgress
from pacenote._core.engine.plan import Plan
from pacenote._core.engine.scheduling import Schedules
from pacenote._core.engine.sla_checker import WorkloadSlas
from pacenote._core.engine.steps import concluded, faults
from pacenote._core.engine.task_run import TaskRun
from pacenote._core.engine.triggering import Hooks
from pacenote._core.engine.worker_group import WorkerGroup
from pacenote._core.records.places import with_place_located
from pacenote._core.records.results import Criterion, LoadStep, counted_steps, failed_criterion
from pacenote._core.records.rows import Rows
from pacenote._core.records.schedule import Schedule
from pacenote._core.samples import Batch, percentiles, summarize
from pacenote._core.samples.packing import pack
from pacenote.atomic import EPOCH

LOG = logging.getLogger(__name__)

_COMMIT_SECONDS = 0.4
_COMMIT_ROWS = 60_000
"""Rows and numbers within a batch then mostly fit in two bytes."""


class Load:
    def __init__(
        self, run: TaskRun, plan: Plan, hooks: Hooks, on_steps: Callable[[list[LoadStep]], None]
    ) -> None:
        self._run, self._plan, self._hooks, self._on_steps = run, plan, hooks, on_steps
        self._slas = WorkloadSlas(plan)
        self._names = NameLimit(self._slas.request_names())
        self._tracebacks: dict[str, int] = {}
        self._located: list[str] = []
        """Those tracebacks as they are stored."""
        self._stories = KeptStories(plan)
        self._faults: list[Criterion] = []
        self.steps: list[LoadStep] = []
        self.conclusion = ""

    def run(self, schedules: Schedules, workers: WorkerGroup, common_start: "CommonStart") -> None:
        def aborted() -> bool:
            if self._run.control.aborted():
                workers.stop()  # at once, even while a plugin keeps this thread waiting
            return self._run.control.aborted()

        with yielding_to(aborted):
            if schedules.warmup:
                self._run_step(workers, schedules.warmup, common_start)
            schedule: Schedule | None = schedules.first
            while schedule and not workers.failure and not aborted():
                step = self._run_step(workers, schedule, common_start)
                schedule = None if workers.failure or aborted() else schedules.after(step)
        self.conclusion = schedules.conclusion

    def verdict(self) -> list[Criterion]:
        """The SLAs' criteria, and failed ones for what went missing or failed unseen."""
        probes = [step for step in self.steps if step.schedule.probe and step.criteria]
        if probes:
            decisive = next((step for step in reversed(probes) if step.passed), probes[-1])
            self.steps = [replace(step, counted=step is decisive) for step in self.steps]
            self._save_stories()
            return [*decisive.criteria, *self._faults]
        samples = self._run.store.samples(self._plan.uuid, counted_steps(self.steps))
        cut_short = sum(step.cut_short for step in self.steps if step.counted)
        return [*self._slas.criteria(samples, cut_short), *self._faults]

    def _run_step(
        self, workers: WorkerGroup, schedule: Schedule, common_start: "CommonStart"
    ) -> LoadStep:
        control, hooks = self._run.control, self._hooks
        report_longest = self._run.abort_on_sla_failure and not (schedule.warmup or schedule.probe)
        workers.prepare(
            self._plan.classes,
            schedule,
            hooks.follow_iterations,
            report_longest,
            control.aborted,
        )
        slas = WorkloadSlas(self._plan) if schedule.probe else self._slas
        earlier = sum(step.started for step in self.steps if not step.schedule.warmup)
        step = LoadStep(
            schedule=schedule,
            started_at=time.time(),
            workers=workers.size,
            counted=not schedule.warmup,
        )
        self._on_steps([*self.steps, step])  # samples are only ever stored under a stored step

        moment = common_start.wait(self._plan.uuid) + self._run.pool.backend.LEAD_SECONDS
        LOG.debug("The load starts: %s", self._plan.workload.scenario)
        workers.go(moment)
        self.steps.append(replace(step, started_at=moment + EPOCH))
        zero = clock.running(moment)
        if not schedule.warmup:
            hooks.start_clock(zero)
        parts: list[Rows] = []
        committed, waiting, p95 = zero, 0, None
        while workers.busy:
            if control.aborted():
                workers.stop()
            if rows := workers.poll(committed + _COMMIT_SECONDS - clock.now()):
                parts.append(self._names.applied(rows))
                if parts[-1] is not rows:
                    workers.tell(self._names.kept)
                waiting += len(rows)
            if not schedule.warmup:
                hooks.iterations_started(earlier + workers.started)
            now = clock.now()
            if now - committed >= _COMMIT_SECONDS or waiting >= _COMMIT_ROWS or not workers.busy:
                if parts:
                    p95 = self._commit(parts, slas)
                if told := workers.stories:
                    workers.stories = []
                    self._stories.add(told, self.steps)
                    self._save_stories()
                if report_longest:
                    self._abort_if_failing(workers.longest)
                parts, committed, waiting = [], now, 0
                self._show_progress(workers.started, now - zero, p95)

        end = time.perf_counter()
        step = concluded(self.steps[-1], workers, zero, clock.running(end), control.aborted())
        if clock.suspensions and clock.suspensions[-1][1] > moment:
            step = replace(step, suspended=(end - moment) - (clock.running(end) - zero))
        if schedule.warmup or schedule.probe:
            step = self._summarized(step, workers, slas)
        elif not control.aborted():
            self._faults += faults(step, workers.ended)
        self.steps[-1] = step
        self._on_steps(self.steps)
        return step

    def _abort_if_failing(self, longest: dict[int, float]) -> None:
        self._slas.add_running(longest)
        if name := self._slas.failing():
            self._run.control.abort(
                f"The task was aborted because {name} failed.", "aborted_on_sla"
            )

    def _commit(self, parts: list[Rows], slas: WorkloadSlas) -> float:
        """Store and judge what has come in. Returns its 95th percentile."""
        run, step, known = self._run, self.steps[-1], len(self._tracebacks)
        names = [entry.name for entry in self._plan.workload.mix]
        packed = pack(parts, len(self.steps) - 1, step.started_at, self._tracebacks, names)
        texts = self._located
        texts += [with_place_located(it, self._plan.locate) for it in [*self._tracebacks][known:]]
        with run.control.storing():
            run.store.add_batch(self._plan.uuid, packed, enumerate(texts[known:], known))
        batch = Batch(packed, texts.__getitem__)
        if not step.schedule.warmup:
            slas.add(batch)
        run.observer.iterations_finished(self._plan.uuid, step.schedule, batch)
        self.steps[-1] = replace(
            step, finished=step.finished + len(batch), failed=step.failed + int(batch.failed.sum())
        )
        return percentiles(batch.latency[-2000:].copy(), [95])[0]

    def _save_stories(self) -> None:
        with self._run.control.storing():
            self._run.store.stories.save(self._plan.uuid, self._stories.stories(self.steps))

    def _show_progress(self, started: int, seconds: float, p95: float | None) -> None:
        step = self.steps[-1]
        progress = LoadProgress(
            schedule=step.schedule,
            seconds=seconds,
            started=max(started, step.finished),
            finished=step.finished,
            failed=step.failed,
            p95=p95,
        )
        self._run.observer.load_progress(self._plan.uuid, progress)

    def _summarized(self, step: LoadStep, workers: WorkerGroup, slas: WorkloadSlas) -> LoadStep:
        """A warm-up or a probe, which has figures of its own. A whole probe has a verdict too."""
        samples = self._run.store.samples(self._plan.uuid, {len(self.steps) - 1})
        step = replace(step, summary=summarize(samples))
        if step.schedule.warmup or workers.failure or self._run.control.aborted():
            return step
        criteria = [*slas.criteria(samples), *faults(step, workers.ended)]
        if step.not_started:
            detail = (
                f"Started {step.achieved_rate:.4g} a second of the {step.asked_rate:.4g} asked."
            )
            criteria.append(failed_criterion("rate", detail))
        return replace(step, criteria=tuple(criteria))


class CommonStart:
    """Holds the workloads of a parallel subtask until all are ready, so that they start as one."""

    def __init__(self, workloads: list[str]) -> None:
        self._missing = set(workloads)
        self._moment = 0.0
        self._all_there = threading.Event()

    def wait(self, workload: str) -> float:
        """The moment to start at. Only a workload's first call waits."""
        if workload not in self._missing:
            return time.perf_counter()
        self.withdraw(workload)
        self._all_there.wait()
        return self._moment

    def withdraw(self, workload: str) -> None:
        self._missing.discard(workload)
        if not self._missing and not self._all_there.is_set():
            self._moment = time.perf_counter()
            self._all_there.set()
