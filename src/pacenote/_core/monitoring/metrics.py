"""Follows a task as an observer, and gives its figures to prometheus_client."""

import threading
from collections.abc import Iterator

from prometheus_client import Metric

from pacenote._core.engine.observer import LoadProgress, Observer
from pacenote._core.monitoring.totals import BOUNDS, Histogram, Iterations, Room, Totals
from pacenote._core.records.results import TaskResult, WorkloadResult
from pacenote._core.records.schedule import Schedule
from pacenote._core.reports.metric_labels import (
    Labels,
    criteria_met,
    label_text,
    task_labels,
    workload_labels,
)
from pacenote._core.samples import Batch

# The names differ from those of an exported file, whose figures are of another type.
_PREFIX = "pacenote_live_"
_FAMILIES = {
    "task_start_seconds": ("gauge", "When the task started, since the epoch."),
    "task_end_seconds": ("gauge", "When the task ended, since the epoch."),
    "task_passed": ("gauge", "Once the task has ended: 1 if every workload passed."),
    "task_skipped_workloads": ("gauge", "Workloads that were skipped as unavailable."),
    "workload_running": ("gauge", "1 from the workload's set-up to the end of its cleanup."),
    "workload_passed": ("gauge", "Once the workload has ended: 1 if it met every criterion."),
    "criterion_passed": ("gauge", "Once the workload has ended: 1 if the criterion was met."),
    "iterations_in_flight": ("gauge", "Iterations that have started and not finished."),
    "warmup_iterations": ("counter", "Iterations of the warm-up, which are in no other total."),
    "iterations": ("counter", "Iterations that finished."),
    "failed_iterations": ("counter", "Iterations that failed."),
    "duration_seconds": ("histogram", "The time that iterations took."),
    "lateness_seconds": ("histogram", "The wait from when an iteration was due to its start."),
    "latency_seconds": ("histogram", "Duration plus lateness."),
    "entry_iterations": ("counter", "Iterations of one entry of a mix that finished."),
    "entry_failed_iterations": ("counter", "Iterations of one entry of a mix that failed."),
    "entry_duration_seconds": ("histogram", "The duration of one entry's iterations."),
    "entry_latency_seconds": ("histogram", "The latency of one entry's iterations."),
    "action_seconds": ("histogram", "The time that an action took within an iteration."),
    "failed_actions": ("counter", "Iterations in which the action failed."),
    "requests": ("counter", "HTTP requests, by status. It is 0 where no whole answer came."),
    "failed_requests": ("counter", "HTTP requests that failed, by status."),
    "request_seconds": ("histogram", "The time that HTTP requests took."),
}
_UPPER_ENDS = (*map(repr, BOUNDS), "+Inf")

_Figure = tuple[str, Labels, float | Histogram]


class LiveMetrics(Observer):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._room = Room()
        self._task: TaskResult | None = None
        self._ended = False
        self._results: dict[str, WorkloadResult] = {}
        self._totals: dict[str, Totals] = {}

    def task_started(self, task: TaskResult, workloads: list[WorkloadResult]) -> None:
        self._task = task

    def workload_started(self, workload: WorkloadResult) -> None:
        with self._lock:
            self._results[workload.uuid] = workload
            self._totals[workload.uuid] = Totals(
                self._room, (e.name for e in workload.workload.mix)
            )

    def iterations_finished(self, workload: str, schedule: Schedule, batch: Batch) -> None:
        with self._lock:
            if schedule.warmup:
                self._totals[workload].warmup += len(batch)
            else:
                self._totals[workload].add(batch)

    def load_progress(self, workload: str, progress: LoadProgress) -> None:
        self._totals[workload].in_flight = progress.started - progress.finished

    def phase(self, workload: str, text: str, done: int = 0, total: int = 0) -> None:
        if totals := self._totals.get(workload):
            totals.in_flight = 0  # a worker that was lost never reports its last iterations

    def workload_finished(self, workload: WorkloadResult) -> None:
        with self._lock:
            self._results[workload.uuid] = workload

    def task_finished(self, task: TaskResult) -> None:
        with self._lock:
            self._task, self._ended = task, True

    def collect(self) -> Iterator[Metric]:
        families = {
            name: Metric(_PREFIX + name, meaning, kind)
            for name, (kind, meaning) in _FAMILIES.items()
        }
        with self._lock:
            for name, labels, value in self._figures():
                _add(families[name], labels, value)
        return (family for family in families.values() if family.samples)

    def _figures(self) -> Iterator[_Figure]:
        if (task := self._task) is None:
            return
        labels = task_labels(task)
        yield "task_start_seconds", labels, task.created_at
        yield "task_skipped_workloads", labels, len(task.skipped)
        if self._ended:
            yield "task_end_seconds", labels, task.updated_at
            yield "task_passed", labels, task.passed
        for uuid, result in self._results.items():
            own = labels | workload_labels(result)
            yield from _of_workload(result, self._totals[uuid], own)


def _of_workload(result: WorkloadResult, totals: Totals, labels: Labels) -> Iterator[_Figure]:
    yield "workload_running", labels, result.status == "running"
    if result.status != "running":
        yield "workload_passed", labels, result.passed
        for name, met in criteria_met(result.criteria).items():
            yield "criterion_passed", {**labels, "criterion": name}, met
    yield "iterations_in_flight", labels, totals.in_flight
    yield "warmup_iterations", labels, totals.warmup
    yield "lateness_seconds", labels, totals.lateness
    yield from _of_iterations("", totals.iterations, labels)
    for name, entry in totals.entries.items():
        yield from _of_iterations("entry_", entry, {**labels, "entry": label_text(name)})
    for name, series in totals.actions.items():
        named = {**labels, "action": name}
        yield "action_seconds", named, series.seconds
        yield "failed_actions", named, series.failed.total()
    for name, series in totals.requests.items():
        named = {**labels, "request": name}
        yield "request_seconds", named, series.seconds
        for status, count in series.by_status.items():
            yield "requests", {**named, "status": status}, count
            yield "failed_requests", {**named, "status": status}, series.failed[status]


def _of_iterations(prefix: str, iterations: Iterations, labels: Labels) -> Iterator[_Figure]:
    yield f"{prefix}iterations", labels, iterations.count
    yield f"{prefix}failed_iterations", labels, iterations.failed
    yield f"{prefix}duration_seconds", labels, iterations.duration
    yield f"{prefix}latency_seconds", labels, iterations.latency


def _add(family: Metric, labels: Labels, value: float | Histogram) -> None:
    if not isinstance(value, Histogram):
        suffix = "_total" if family.type == "counter" else ""
        family.add_sample(family.name + suffix, labels, float(value))
        return
    counts = value.counts.tolist()
    for upper_end, count in zip(_UPPER_ENDS, counts, strict=True):
        family.add_sample(f"{family.name}_bucket", {**labels, "le": upper_end}, count)
    family.add_sample(f"{family.name}_count", labels, counts[-1])
    family.add_sample(f"{family.name}_sum", labels, value.sum)
