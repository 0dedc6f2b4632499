"""Each workload's figures as OpenMetrics text, for Prometheus and its kin."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pacenote._core.records.results import RequestStats, Stats, Summary, WorkloadResult
from pacenote._core.reports.figures import writable
from pacenote.exporter import Results

_FAMILIES = {
    "task_passed": ("gauge", "1 if the task finished and every workload passed."),
    "task_start_seconds": ("gauge", "When the task started, since the epoch."),
    "workload_passed": ("gauge", "1 if the workload finished and met every criterion."),
    "criterion_passed": ("gauge", "1 if the criterion was met."),
    "iterations": ("counter", "Iterations that finished."),
    "failed_iterations": ("counter", "Iterations that failed."),
    "throughput": ("gauge", "Successful iterations a second."),
    "load_seconds": ("gauge", "From the first iteration's start to the last one's end."),
    "duration_seconds": ("summary", "The time that iterations took."),
    "latency_seconds": ("summary", "Duration plus the wait from when an iteration was due."),
    "action_seconds": ("summary", "The time that an action took within an iteration."),
    "failed_actions": ("counter", "Iterations in which the action failed."),
    "requests": ("counter", "HTTP requests, by status. It is 0 where no whole answer came."),
    "failed_requests": ("counter", "HTTP requests that failed, by status."),
    "request_seconds": ("summary", "The time that HTTP requests took."),
    "request_first_byte_seconds": ("summary", "The time until the head of an answer had arrived."),
    "request_received_bytes": ("counter", "The size of the answers' bodies."),
    "request_connections": ("counter", "HTTP requests that opened a connection."),
}
_QUANTILES = {"0.0": "min", "0.5": "median", "0.9": "p90", "0.95": "p95", "0.99": "p99"}
_QUANTILES["1.0"] = "max"
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\\\r"})

Labels = dict[str, str]
Sample = tuple[str, str, Labels, float]
"""The family, the suffix of its name, the labels and the value."""


def openmetrics(runs: Sequence[Results]) -> Iterator[str]:
    # By series, because none may appear twice.
    families: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for run in runs:
        for family, suffix, labels, value in _of_run(run):
            pairs = ",".join(f'{key}="{_label(text)}"' for key, text in labels.items())
            families[family][f"pacenote_{family}{suffix}{{{pairs}}}"] = value
    for family, (kind, meaning) in _FAMILIES.items():
        yield f"# TYPE pacenote_{family} {kind}\n# HELP pacenote_{family} {meaning}\n"
        yield from (f"{series} {value!r}\n" for series, value in families[family].items())
    yield "# EOF\n"


def _label(text: str) -> str:
    return writable(text).translate(_ESCAPES)


def _of_run(run: Results) -> Iterator[Sample]:
    labels = {"task": run.task.uuid, "env": run.task.env_name}
    yield "task_passed", "", labels, int(run.task.passed)
    yield "task_start_seconds", "", labels, run.task.created_at
    for number, result in enumerate(run.workloads, 1):
        own = {"workload": str(number), "scenario": result.workload.scenario}
        yield from _of_workload(result, labels | own)


def _of_workload(result: WorkloadResult, labels: Labels) -> Iterator[Sample]:
    summary = result.summary or Summary()
    yield "workload_passed", "", labels, int(result.passed)
    for each in result.criteria:
        yield "criterion_passed", "", {**labels, "criterion": each.name}, int(each.success)
    yield "iterations", "_total", labels, summary.iterations
    yield "failed_iterations", "_total", labels, summary.failed
    yield "throughput", "", labels, summary.throughput
    yield "load_seconds", "", labels, summary.seconds
    if summary.duration:
        yield from _summary("duration_seconds", labels, summary.duration)
        yield from _summary("latency_seconds", labels, summary.latency or summary.duration)
    for action in summary.actions:
        named = {**labels, "action": " > ".join(action.path)}
        yield from _summary("action_seconds", named, action.stats)
        yield "failed_actions", "_total", named, action.stats.failed
    for request in summary.requests:
        yield from _of_request(request, {**labels, "request": request.name})


def _of_request(request: RequestStats, labels: Labels) -> Iterator[Sample]:
    for each in request.statuses:
        with_status = {**labels, "status": str(each.status)}
        yield "requests", "_total", with_status, each.count
        yield "failed_requests", "_total", with_status, each.failed
    yield from _summary("request_seconds", labels, request.stats)
    if request.first_byte:
        yield from _summary("request_first_byte_seconds", labels, request.first_byte)
    yield "request_received_bytes", "_total", labels, request.size
    yield "request_connections", "_total", labels, request.connections


def _summary(family: str, labels: Labels, stats: Stats) -> Iterator[Sample]:
    for quantile, name in _QUANTILES.items():
        yield family, "", {**labels, "quantile": quantile}, getattr(stats, name)
    yield family, "_sum", labels, stats.mean * stats.count
    yield family, "_count", labels, stats.count
