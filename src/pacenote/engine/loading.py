"""The load phase of one workload: runs its schedules, and stores and judges the results."""

import logging
import threading
import time
from collections.abc import Callable, Generator

from msgspec.structs import replace

from pacenote.atomic import EPOCH
from pacenote.engine.crew import Crew
from pacenote.engine.hooks import Hooks
from pacenote.engine.judge import Judge
from pacenote.engine.observer import LoadProgress
from pacenote.engine.plan import Plan
from pacenote.engine.run import TaskRun
from pacenote.engine.steps import concluded, shortfall
from pacenote.records.results import Criterion, LoadStep, counted_steps
from pacenote.records.rows import Rows
from pacenote.records.schedule import Schedule
from pacenote.samples import Batch, percentiles, summarize
from pacenote.samples.packing import pack

LOG = logging.getLogger(__name__)

_COMMIT_SECONDS = 0.4
_COMMIT_ROWS = 60_000
"""Rows and numbers within a batch then mostly fit in two bytes."""


class Load:
    def __init__(
        self, run: TaskRun, plan: Plan, hooks: Hooks, on_steps: Callable[[list[LoadStep]], None]
    ) -> None:
        self._run, self._plan, self._hooks, self._on_steps = run, plan, hooks, on_steps
        self._judge = Judge(plan.slas)
        self._tracebacks: dict[str, int] = {}
        self._shortfalls: list[Criterion] = []
        self.steps: list[LoadStep] = []
        self.conclusion = ""

    def run(self, crew: Crew, start_line: "StartLine") -> None:
        runner = self._plan.runner({"uuid": self._run.uuid}, self._plan.workload.runner_config)
        schedules: Generator[Schedule, LoadStep, str | None] = runner.schedules()
        if warmup := runner.warmup():
            self._run_step(crew, warmup, start_line)
        try:
            schedule = next(schedules)
            while not crew.failure and not self._run.control.aborted():
                step = self._run_step(crew, schedule, start_line)
                if not crew.failure and not self._run.control.aborted():
                    schedule = schedules.send(step)
        except StopIteration as end:
            self.conclusion = end.value or ""

    def verdict(self) -> list[Criterion]:
        """The SLAs' criteria, and a failed one if iterations went missing."""
        probes = [step for step in self.steps if step.schedule.probe and step.criteria]
        if probes:
            decisive = next((step for step in reversed(probes) if step.passed), probes[-1])
            self.steps = [replace(step, counted=step is decisive) for step in self.steps]
            return [*self._with_warmup(decisive.criteria), *self._shortfalls]
        counted = counted_steps(self.steps)
        samples = self._run.store.samples(self._plan.uuid, counted)
        return [*self._judge.criteria(samples), *self._shortfalls]

    def _with_warmup(self, criteria: tuple[Criterion, ...]) -> list[Criterion]:
        """A probe is judged alone, but the verdict counts the errors of a warm-up too."""
        if not any(step.failed for step in self.steps if step.schedule.warmup):
            return list(criteria)
        judge, samples = Judge(self._plan.slas), self._run.store.samples
        for position, step in enumerate(self.steps):
            if step.counted or step.schedule.warmup:
                for batch in samples(self._plan.uuid, {position}).batches():
                    judge.add(batch, warmup=step.schedule.warmup)
        counted = counted_steps(self.steps)
        again = judge.criteria(samples(self._plan.uuid, counted))
        return [*again, *criteria[len(again) :]]

    def _run_step(self, crew: Crew, schedule: Schedule, start_line: "StartLine") -> LoadStep:
        control, hooks = self._run.control, self._hooks
        crew.prepare(self._plan.scenario, schedule, hooks.follow_iterations, control.aborted)
        judge = Judge(self._plan.slas) if schedule.probe else self._judge
        earlier = sum(step.started for step in self.steps if not step.schedule.warmup)
        step = LoadStep(
            schedule=schedule,
            started_at=time.time(),
            workers=crew.size,
            counted=not schedule.warmup,
        )
        self._on_steps([*self.steps, step])  # samples are only ever stored under a stored step

        zero = start_line.wait(self._plan.uuid) + self._run.pool.backend.LEAD_SECONDS
        LOG.debug("The load starts: %s", self._plan.workload.scenario)
        crew.go(zero)
        self.steps.append(replace(step, started_at=zero + EPOCH))
        if not schedule.warmup:
            hooks.start_clock(zero)
        parts: list[Rows] = []
        committed, waiting, p95 = zero, 0, None
        while crew.busy:
            if control.aborted():
                crew.stop()
            if rows := crew.poll(committed + _COMMIT_SECONDS - time.perf_counter()):
                parts.append(rows)
                waiting += len(rows)
            if not schedule.warmup:
                hooks.iterations_started(earlier + crew.started)
            now = time.perf_counter()
            if now - committed >= _COMMIT_SECONDS or waiting >= _COMMIT_ROWS or not crew.busy:
                if parts:
                    p95 = self._commit(parts, judge)
                parts, committed, waiting = [], now, 0
                self._show_progress(crew.started, now - zero, p95)

        step = concluded(self.steps[-1], crew, time.perf_counter() + EPOCH, control.aborted())
        if not control.aborted() and (missing := shortfall(step)):
            self._shortfalls.append(missing)
        if schedule.probe and not crew.failure and not control.aborted():
            step = self._judged(step, judge, any(ended.unfinished for ended in crew.ended))
        self.steps[-1] = step
        self._on_steps(self.steps)
        return step

    def _commit(self, parts: list[Rows], judge: Judge) -> float:
        """Store and judge what has come in. Returns its 95th percentile."""
        run, step, known = self._run, self.steps[-1], len(self._tracebacks)
        packed = pack(parts, len(self.steps) - 1, step.started_at, self._tracebacks)
        texts = list(self._tracebacks)
        with run.control.storing():
            new = {text: self._tracebacks[text] for text in texts[known:]}
            run.store.add_batch(self._plan.uuid, packed, new)
        batch = Batch(packed, texts.__getitem__)
        judge.add(batch, warmup=step.schedule.warmup)
        self.steps[-1] = replace(
            step, finished=step.finished + len(batch), failed=step.failed + int(batch.failed.sum())
        )
        if run.abort_on_sla_failure and not step.schedule.probe and (name := judge.failing()):
            run.control.abort(f"The task was aborted because {name} failed.", "aborted_on_sla")
        return percentiles(batch.latency[-2000:].copy(), [95])[0]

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

    def _judged(self, step: LoadStep, judge: Judge, fell_behind: bool) -> LoadStep:
        samples = self._run.store.samples(self._plan.uuid, {len(self.steps) - 1})
        criteria = judge.criteria(samples)
        if fell_behind:
            detail = (
                f"Started {step.achieved_rate:.4g} a second of the {step.asked_rate:.4g} asked."
            )
            criteria.append(Criterion(name="rate", success=False, detail=detail))
        return replace(step, criteria=tuple(criteria), summary=summarize(samples))


class StartLine:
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
