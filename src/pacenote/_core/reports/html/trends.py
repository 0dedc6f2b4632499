"""How each workload's figures moved from run to run."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from pacenote._core.records.results import Stats, Summary, TaskResult, WorkloadResult
from pacenote._core.reports import figures
from pacenote._core.reports.compare import matching
from pacenote._core.reports.html.charts import Axis, Chart, Series, values
from pacenote._core.reports.html.page import render
from pacenote._core.reports.html.workload import state_of
from pacenote._core.reports.workload_facts import task_input
from pacenote.exporter import Results

_ACTIONS = 8


class Point:
    """One run of a workload."""

    def __init__(self, task: TaskResult, result: WorkloadResult) -> None:
        self.task, self.result = task, result
        self.summary = result.summary or Summary()
        self.times = self.summary.latency or self.summary.duration
        self.state = state_of(result.status, result.passed)


class Trend:
    """The runs of one workload: the same scenario, arguments, runner and contexts."""

    def __init__(self, points: list[Point]) -> None:
        self.points, self.last = points, points[-1]
        self.name = matching.name_of(self.last.task, self.last.result)
        self.input = task_input(self.last.result)
        self.passes = sum(point.result.passed for point in points)

    @property
    def charts(self) -> Iterator[Chart]:
        def times(name: str, colour: str) -> Series:
            return self._series(name, lambda point: _figure(point.times, name), colour)

        def action(path: tuple[str, ...]) -> Series:
            def median(point: Point) -> float:
                found = (each.stats for each in point.summary.actions if each.path == path)
                return _figure(next(found, None), "median")

            return self._series(" > ".join(path), median)

        failed = [math.nan if p.result.passed else _figure(p.times, "median") for p in self.points]
        series = [times("median", "c0"), times("p95", "c1"), times("max", "faint")]
        if self.passes < len(self.points):
            series.append(Series("did not pass", "dots", values(failed), "bad"))
        measure = "Latency" if self.last.summary.latency else "Duration"
        yield self._chart(measure, series, Axis("seconds"))
        rates = self._series("succeeded", lambda point: point.summary.throughput)
        yield self._chart("Throughput", [rates], Axis("rate"))
        paths = dict.fromkeys(each.path for p in self.points[::-1] for each in p.summary.actions)
        if paths:
            shown = sorted(paths, key=len)[:_ACTIONS]
            yield self._chart("Medians of actions", list(map(action, shown)), Axis("seconds"))
        if any(point.summary.failed for point in self.points):
            shares = self._series(
                "failed", lambda p: 100 * p.summary.failed / p.summary.iterations, "bad"
            )
            yield self._chart("Failed iterations", [shares], Axis("percent"))

    def _series(self, name: str, value_of: Callable[[Point], float], colour: str = "") -> Series:
        found = (value_of(point) if point.times else math.nan for point in self.points)
        return Series(name, "points", values(found), colour)

    def _chart(self, title: str, series: list[Series], y: Axis) -> Chart:
        tasks = [point.task for point in self.points]
        names = [f"{figures.moment(task.created_at)}, {task.uuid[:8]}" for task in tasks]
        xs = values(range(1, len(tasks) + 1), 9)
        return Chart(title, xs, series, Axis("count", "Run"), y, names=names)


def trends(runs: Sequence[Results]) -> Iterator[str]:
    distinct = {run.task.uuid: run for run in runs}.values()
    grouped: dict[tuple[str, int], list[Point]] = {}
    for run in sorted(distinct, key=lambda run: run.task.created_at):
        seen: Counter[str] = Counter()
        for result in run.workloads:
            seen[identity := matching.identity(result)] += 1
            grouped.setdefault((identity, seen[identity]), []).append(Point(run.task, result))
    found = sorted(map(Trend, grouped.values()), key=lambda trend: trend.last.result.passed)
    return render("trends.html", title="Trends", trends=found, tasks=len(distinct))


def _figure(stats: Stats | None, name: str) -> float:
    return getattr(stats, name) if stats else math.nan
