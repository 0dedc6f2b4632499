"""Each workload's figures as OpenMetrics text, which Prometheus's older parsers read too."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pacenote._core.records.results import (
    LIVE_STATUSES,
    RequestStats,
    Stats,
    Summary,
    WorkloadResult,
)
from pacenote._core.reports.figures import counted
from pacenote._core.reports.metric_labels import (
    Labels,
    criteria_met,
    label_text,
    task_labels,
    workload_labels,
)
from pacenote.exporter import Results

LOG = logging.getLogger(__name__)

# A total starts again with each run, so it is no counter. With no type, both formats take it.
_FAMILIES = {
    "task_passed": ("gauge", "1 if the task finished and every workload passed."),
    "task_start_seconds": ("gauge", "When the task started, since the epoch."),
    "task_end_seconds": ("gauge", "When the task ended, since the epoch."),
    "task_skipped_workloads": ("gauge", "Workloads that were skipped as unavailable."),
    "workload_passed": ("gauge", "1 if the workload finished and met every criterion."),
    "criterion_passed": ("gauge", "1 if the criterion was met."),
    "iterations_total": ("", "Iterations that finished."),
    "failed_iterations_total": ("", "Iterations that failed."),
    "throughput": ("gauge", "Successful iterations a second."),
    "load_seconds": ("gauge", "From the first iteration's start to the last one's end."),
    "duration_seconds": ("summary", "The time that iterations took."),
    "latency_seconds": ("summary", "Duration plus the wait from when an iteration was due."),
    "entry_iterations_total": ("", "Iterations of one entry of a mix that finished."),
    "entry_failed_iterations_total": ("", "Iterations of one entry of a mix that failed."),
    "entry_throughput": ("gauge", "Successful iterations a second of one entry of a mix."),
    "entry_duration_seconds": ("summary", "The duration of one entry's iterations."),
    "entry_latency_seconds": ("summary", "The latency of one entry's iterations."),
    "action_seconds": ("summary", "The time that an action took within an iteration."),
    "failed_actions_total": ("", "Iterations in which the action failed."),
    "requests_total": ("", "HTTP requests, by status. It is 0 where no whole answer came."),
    "failed_requests_total": ("", "HTTP requests that failed, by status."),
    "request_seconds": ("summary", "The time that HTTP requests took."),
    "request_first_byte_seconds": ("summary", "The time until the head of an answer had arrived."),
    "request_received_bytes_total": ("", "The size of the answers' bodies."),
    "request_connections_total": ("", "HTTP requests that opened a connection."),
}
_QUANTILES = {"0.0": "min", "0.5": "median", "0.9": "p90", "0.95": "p95", "0.99": "p99"}
_QUANTILES["1.0"] = "max"
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})

Sample = tuple[str, str, Labels, float]
"""The family, the suffix of its name, the labels and the value."""


def openmetrics(runs: Sequence[Results]) -> Iterator[str]:
    # By series, because none may appear twice.
    families: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for run in _latest_with_their_labels(runs):
        for family, suffix, labels, value in _of_run(run):
            pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in labels.items())
            families[family][f"pacenote_{family}{suffix}{{{pairs}}}".removesuffix("{}")] = value
    for family, (kind, meaning) in _FAMILIES.items():
        if family in families:
            yield f"# TYPE pacenote_{family} {kind}\n" if kind else ""
            yield f"# HELP pacenote_{family} {meaning}\n"
            yield from (f"{series} {value!r}\n" for series, value in families[family].items())
    yield "# EOF\n"


def _latest_with_their_labels(runs: Sequence[Results]) -> list[Results]:
    distinct = {run.task.uuid: run for run in runs}.values()
    latest = {
        frozenset(task_labels(run.task).items()): run
        for run in sorted(distinct, key=lambda run: run.task.created_at)
    }
    if others := len(distinct) - len(latest):
        LOG.warning(
            "Left out: %s with the same labels as a later one. 'task start --label' parts them.",
            counted(others, "run"),
        )
    return list(latest.values())


def _of_run(run: Results) -> Iterator[Sample]:
    task, labels = run.task, task_labels(run.task)
    ended = task.status not in LIVE_STATUSES
    yield "task_start_seconds", "", labels, task.created_at
    yield "task_skipped_workloads", "", labels, len(task.skipped)
    if ended:
        yield "task_passed", "", labels, int(task.passed)
        yield "task_end_seconds", "", labels, _end_of(run)
    for number, result in enumerate(run.workloads, 1):
        own = labels | workload_labels(replace(result, number=result.number or number))
        if ended or result.status not in LIVE_STATUSES:
            yield "workload_passed", "", own, int(result.passed)
        yield from _of_workload(result, own)


def _end_of(run: Results) -> float:
    """A run that was killed never wrote its end, so there it is its last sign of life."""
    if run.task.status != "crashed":
        return run.task.updated_at
    signs = [run.task.updated_at]
    for result in run.workloads:
        summary = result.summary or Summary()
        signs += result.started_at, result.finished_at, summary.started_at + summary.seconds
    return max(signs)


def _of_workload(result: WorkloadResult, labels: Labels) -> Iterator[Sample]:
    summary = result.summary or Summary()
    for name, met in criteria_met(result.criteria).items():
        yield "criterion_passed", "", {**labels, "criterion": name}, met
    yield "load_seconds", "", labels, summary.seconds
    yield from _of_iterations("", summary, labels)
    # Entries have families of their own, so that a sum over a family counts nothing twice.
    for name, entry in result.entries.items():
        named = {**labels, "entry": label_text(name)}
        yield from _of_iterations("entry_", entry.summary or Summary(), named)
    for action in summary.actions:
        named = {**labels, "action": label_text(" > ".join(action.path))}
        yield from _summary("action_seconds", named, action.stats)
        yield "failed_actions_total", "", named, action.stats.failed
    for request in summary.requests:
        yield from _of_request(request, {**labels, "request": label_text(request.name)})


def _of_iterations(prefix: str, summary: Summary, labels: Labels) -> Iterator[Sample]:
    yield f"{prefix}iterations_total", "", labels, summary.iterations
    yield f"{prefix}failed_iterations_total", "", labels, summary.failed
    yield f"{prefix}throughput", "", labels, summary.throughput
    if summary.duration:
        yield from _summary(f"{prefix}duration_seconds", labels, summary.duration)
        yield from _summary(f"{prefix}latency_seconds", labels, summary.latency or summary.duration)


def _of_request(request: RequestStats, labels: Labels) -> Iterator[Sample]:
    for each in request.statuses:
        with_status = {**labels, "status": str(each.status)}
        yield "requests_total", "", with_status, each.count
        yield "failed_requests_total", "", with_status, each.failed
    yield from _summary("request_seconds", labels, request.stats)
    if request.first_byte:
        yield from _summary("request_first_byte_seconds", labels, request.first_byte)
    yield "request_received_bytes_total", "", labels, request.size
    yield "request_connections_total", "", labels, request.connections


def _summary(family: str, labels: Labels, stats: Stats) -> Iterator[Sample]:
    for quantile, name in _QUANTILES.items():
        yield family, "", {**labels, "quantile": quantile}, getattr(stats, name)
    yield family, "_sum", labels, stats.mean * stats.count
    yield family, "_count", labels, stats.count
