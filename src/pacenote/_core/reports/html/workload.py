"""What the report shows of one workload, beyond its stored record."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np

from pacenote._core.records.results import (
    HookResult,
    HookRun,
    LoadStep,
    Phase,
    Stats,
    Summary,
    WorkloadResult,
)
from pacenote._core.reports import figures, request_notes, step_notes
from pacenote._core.reports.entry_figures import entry_figures, never_ran
from pacenote._core.reports.html import plugin_charts
from pacenote._core.reports.html.charts import Axis, Chart, Mark, Series, middles, time_axis, values
from pacenote._core.reports.html.timeline import Timeline
from pacenote._core.reports.html.waterfalls import waterfalls
from pacenote._core.reports.workload_facts import task_input
from pacenote._core.samples import Samples, summarize
from pacenote.exporter import Results

_BARS = 60
_HOOK_RUNS = 20
_STATES = {"init": "not run", "aborting": "running", "soft_aborting": "running"}


class TimeSpent(msgspec.Struct, frozen=True):
    """One part of the time that a workload took."""

    name: str
    seconds: float
    phase: Phase | None = None

    @property
    def actions(self) -> list[tuple[str, float]]:
        totals: Counter[str] = Counter()
        for action in self.phase.actions if self.phase else ():
            started_at = action["started_at"]
            totals[action["name"]] += (action.get("finished_at") or started_at) - started_at
        return [*totals.most_common(5)]


def state_of(status: str, passed: bool) -> str:
    """One word for the verdict on a task or a workload."""
    if status == "finished":
        return "passed" if passed else "failed"
    return _STATES.get(status, status)


class FiguresView:
    """The tables of a workload, or of one entry of its mix."""

    status_text = staticmethod(request_notes.status_text)

    def __init__(self, result: WorkloadResult) -> None:
        self.result, self.summary = result, result.summary or Summary()
        self.times = self.summary.latency or self.summary.duration
        self.measure = "latency" if self.summary.latency else "duration"
        self.request_overflow = request_notes.overflow(self.summary)
        self.errors, self.uncounted_errors = self.summary.errors, False

    @property
    def rows(self) -> Iterator[tuple[str, int, Stats, str]]:
        """For the table of percentiles: a name, its depth, its figures and a remark."""
        summary = self.summary
        if summary.latency and summary.lateness:
            yield "latency", 0, summary.latency, "duration plus lateness"
            yield "lateness", 0, summary.lateness, "from due to started"
        if summary.duration:
            yield "duration", 0, summary.duration, ""
        if summary.resolve:
            yield "deferred values", 1, summary.resolve, ""
        for action in summary.actions:
            each = action.calls / action.stats.count
            remark = f"{figures.number(each)} calls, summed" if each > 1 else ""
            yield action.path[-1], len(action.path), action.stats, remark
        if summary.idle:
            yield "idle", 0, summary.idle, "not part of the duration"


class WorkloadView(FiguresView):
    def __init__(self, run: Results, result: WorkloadResult, number: int, anchor: str) -> None:
        super().__init__(result)
        self.task, self.number, self.anchor = run.task, number, anchor
        self.state = state_of(result.status, result.passed)
        self.subtask = run.task.subtasks[result.subtask]
        self.input = task_input(result)
        self.entries = [(each, FiguresView(each.result)) for each in entry_figures(result)]
        self.outline = ""

        samples, everything = run.samples(result), run.samples(result, everything=True)
        charts = [_limit_curve(result.steps)]
        if len(everything):
            timeline = Timeline(result, everything)
            charts += timeline.latency(), timeline.throughput(), timeline.actions()
            charts += timeline.entries(everything)
            self.outline = timeline.outline()
        if self.times and self.summary.iterations > 1:
            charts.append(_distribution(samples, self.times, self.measure))
        self.charts = [chart for chart in charts if chart]
        # Failures in a warm-up or in a probe are in no figure, and would otherwise go unseen.
        self.uncounted_errors = len(everything) > len(samples) and any(
            step.failed and not step.counted for step in result.steps
        )
        if self.uncounted_errors:
            self.errors = summarize(everything).errors
        self.waterfalls = waterfalls(run.stories(result), result.steps)
        self.outputs = plugin_charts.of_iterations(samples)
        self.hooks = [(each, list(_hook_runs(each))) for each in result.hooks]

    @property
    def embeds_html(self) -> bool:
        groups = [self.outputs.additive, *(shown for _, shown in self.outputs.complete)]
        groups += [shown for _, runs in self.hooks for _, shown in runs]
        return any(each.html for group in groups for each in group)

    @property
    def warnings(self) -> list[str]:
        steps = self.result.steps
        texts = [text for step in steps if step.counted for _, text in step_notes.warnings(step)]
        texts += step_notes.pause(steps), never_ran(self.result)
        return [text.removesuffix(".") + "." for text in texts if text]

    reasons = staticmethod(step_notes.reasons)

    @property
    def load(self) -> str:
        written, config = self.result.workload, self.result.workload.runner_config
        return f"{written.runner}: {figures.inline(config)}" if config else written.runner

    @property
    def time_spent(self) -> list[TimeSpent]:
        result = self.result

        def of(name: str, phase: Phase) -> TimeSpent:
            return TimeSpent(name, phase.finished_at - phase.started_at, phase)

        named = [(each.name.partition("@")[0], each) for each in result.contexts]
        setups = [of(f"Set up {name}", each.setup) for name, each in named]
        cleanups = [
            of(f"Clean up {name}", each.cleanup) for name, each in named[::-1] if each.cleanup
        ]
        load = sum(step.finished_at - step.started_at for step in result.steps if step.finished_at)
        after_scenario = result.cleanup_seconds - sum(each.seconds for each in cleanups)
        found = [
            *setups,
            TimeSpent("Resolve resources", result.resolution_seconds),
            TimeSpent("Load", max(load, self.summary.seconds)),
            TimeSpent("Clean up after the scenario", after_scenario),
            *cleanups,
        ]
        return [each for each in found if each.seconds > 0 or each.phase]


def _hook_runs(result: HookResult) -> Iterator[tuple[HookRun, list[plugin_charts.OutputView]]]:
    for run in sorted(result.runs, key=lambda run: run.status == "success")[:_HOOK_RUNS]:
        yield run, plugin_charts.of_hook(run.output or {})


def _distribution(samples: Samples, stats: Stats, measure: str) -> Chart:
    axis = time_axis(stats.median, stats.max)
    bars = min(max(round(2 * stats.count**0.5), 8), _BARS)
    low = max(stats.min, stats.median / 1000) if axis.log else stats.min
    high = max(stats.max, low * 1.001, 1e-9)
    edges = (np.geomspace if axis.log else np.linspace)(low, high, bars + 1)
    counts = np.zeros((2, bars))
    scale = np.log if axis.log else np.asarray
    origin, width = scale(low), (scale(high) - scale(low)) / bars
    for batch in samples.batches():
        bar = ((scale(batch.latency.clip(low, high)) - origin) / width).astype(np.intp)
        found = np.bincount(bar.clip(0, bars - 1) + bars * batch.failed, minlength=2 * bars)
        counts += found.reshape(2, bars)
    series = [Series("succeeded", "bars", values(counts[0], 12), "c0 soft")]
    if stats.failed:
        series.append(Series("failed", "bars", values(counts[1], 12), "bad"))
    marks = [Mark(getattr(stats, name), name, colour="ink") for name in ("median", "p95", "p99")]
    return Chart(
        f"Distribution of {measure}",
        values(middles(edges), 6),
        series,
        axis,
        Axis("count"),
        "How many iterations took how long.",
        edges=values(edges, 6),
        marks=marks,
    )


def _limit_curve(steps: tuple[LoadStep, ...]) -> Chart | None:
    """Latency against throughput, with a point for each probe of a search."""
    probes = [
        (step, step.summary, times)
        for step in sorted(steps, key=lambda step: step.asked_rate or 0)
        if step.schedule.probe and step.summary
        if (times := step.summary.latency or step.summary.duration)
    ]
    if not probes:
        return None
    p95s = [times.p95 for _, _, times in probes]
    broke = [times.p95 if step.broken else np.nan for step, _, times in probes]
    return Chart(
        "Latency against throughput",
        values(summary.throughput for _, summary, _ in probes),
        [
            Series("median", "points", values(times.median for _, _, times in probes), "c0"),
            Series("p95", "points", values(p95s), "c1"),
            Series("broke the SLA", "dots", values(broke), "bad"),
        ],
        Axis("rate"),
        time_axis(min(p95s), max(p95s)),
        "Each probe of the search.",
        names=[f"Asked for {figures.rate(step.asked_rate or 0)}" for step, _, _ in probes],
        marks=[
            Mark(summary.throughput, "highest that held", colour="ink")
            for step, summary, _ in probes
            if step.counted and step.passed
        ],
    )
