"""What the page shows of one trend, in a size that does not grow with its runs."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pacenote._core.records.results import TaskResult
from pacenote._core.reports import figures
from pacenote._core.reports.html import action_choice
from pacenote._core.reports.html.charts import (
    Axis,
    Chart,
    Floats,
    Mark,
    Series,
    middles,
    outline,
    ratio,
    time_axis,
    values,
)
from pacenote._core.reports.html.trend import FIGURES, Failed, Finding, Trend
from pacenote._core.reports.workload_facts import task_input
from pacenote._core.samples.batch import ActionPath
from pacenote._core.samples.table import in_tree_order

_ACTIONS_READ = 1000
_OUTLINE_POINTS = 40
_PAUSE = 10
"""After this many of its usual intervals without a run, a regular probe has paused."""
_MOST_MARKS = 30
_STATE_COLOURS = {"failed": "bad", "crashed": "c3", "aborted": "warning", "not run": "dim"}


class Row(NamedTuple):
    number: int
    task: TaskResult
    figures: dict[str, float] | None
    failure: Failed | None
    slower: bool


class Kind(NamedTuple):
    """The runs that failed in one way."""

    runs: int
    first: TaskResult
    last: TaskResult
    failure: Failed
    """That of the last."""


class TrendView:
    def __init__(self, trend: Trend, differs: str, points: int) -> None:
        """:param points: the most that a chart may have. Tables get rows in proportion"""
        self.trend, self.differs = trend, differs
        self._count, self.most_rows = len(trend.tasks), max(points // 2, 10)
        self.passes = self._count - len(trend.failures)
        self._width = math.ceil(self._count / points)
        self._firsts = np.arange(0, self._count, self._width)
        self.merged = self._width > 1
        """Whether a point of a chart stands for several runs."""

    @property
    def input(self) -> dict[str, Any] | None:
        return task_input(self.trend.latest[1]) if self.trend.latest else None

    @property
    def outline(self) -> str:
        firsts = np.arange(0, self._count, math.ceil(self._count / _OUTLINE_POINTS))
        return outline(np.fmax.reduceat(self.trend.column("median"), firsts))

    def when(self, finding: Finding) -> str:
        first, last = finding.slowdown[:2]
        began, ended = (figures.moment(self.trend.tasks[n].created_at) for n in (first, last))
        if not finding.lasts:
            return f"in runs {first + 1:,} to {last + 1:,}, from {began} to {ended}"
        return f"{'in' if first == last else 'since'} run {first + 1:,}, of {began}"

    @property
    def kinds(self) -> list[Kind]:
        """The most recent first."""
        found: dict[str, Kind] = {}
        for place, failure in self.trend.failures.items():
            task, known = self.trend.tasks[place], found.pop(kind := failure.kind, None)
            runs, first = (known.runs + 1, known.first) if known else (1, task)
            found[kind] = Kind(runs, first, task, failure)
        return [*found.values()][::-1]

    def row(self, place: int) -> Row:
        trend, place = self.trend, place % self._count
        found = {name: float(trend.column(name)[place]) for name in FIGURES}
        slower = any(each.slowdown.first <= place <= each.slowdown.last for each in trend.findings)
        measured = None if math.isnan(found["median"]) else found
        return Row(place + 1, trend.tasks[place], measured, trend.failures.get(place), slower)

    @property
    def rows(self) -> list[Row]:
        """The latest first. Of too many, up to half are the latest that did not pass."""
        failed = [*self.trend.failures][-(self.most_rows // 2) :]
        latest = range(self._count)[::-1][: self.most_rows]
        places = [*dict.fromkeys([*failed, *latest])][: self.most_rows]
        return list(map(self.row, sorted(places, reverse=True)))

    @property
    def charts(self) -> list[Chart]:
        if not self.trend.latest or np.isnan(self.trend.column("median")).all():
            return []
        first, *others = self._charts()
        edges = np.append(self._firsts, self._count) + 0.5
        origin = int(self.trend.tasks[0].created_at)
        starts = np.array([task.created_at - origin for task in self.trend.tasks])
        breaks, pauses = self._pauses(starts)
        first = replace(
            first,
            xs=values(middles(edges), 9),
            edges=values(edges, 9),
            names=list(self._names()),
            moments=values(starts[self._firsts].astype(int), 12),
            breaks=breaks,
            marks=[*self._marks(), *pauses],
        )
        x = Axis("count", "Run", origin=origin)
        return [replace(chart, x=x, group="runs") for chart in (first, *others)]

    def _charts(self) -> Iterator[Chart]:
        trend, merged = self.trend, self.merged

        def chart(title: str, series: list[Series], y: Axis, figure: str) -> Chart:
            caption = f"{figure} of each {self._width:,} runs." if merged else ""
            return Chart(title, [], series, Axis(), y, caption)

        def usual(name: str, label: str, colour: str) -> list[Series]:
            numbers = trend.column(name)
            line = Series(label, "points", values(self._medians(numbers)), colour)
            lows = values(np.fmin.reduceat(numbers, self._firsts))
            band = Series(label, "band", values(self._highest(numbers)), colour, lows)
            return [line, band] if merged else [line]

        def some(title: str, times: dict[ActionPath, Floats], slowed: list[ActionPath]) -> Chart:
            shown = list(filter(action_choice.choose(times, slowed).__contains__, times))
            lines = [Series(" > ".join(path), "points", values(times[path], 3)) for path in shown]
            levels = [float(np.nanmax(times[path])) for path in shown]
            found = chart(title, lines, time_axis(min(levels), max(levels)), "The highest")
            if len(shown) < len(times):
                part = f"{len(shown)} of {len(times):,}: those that changed, and the longest."
                found = replace(found, caption=f"{part} {found.caption}".strip())
            return found

        medians, slowest = trend.column("median"), trend.column("max")
        series = [*usual("median", "median", "c0"), *usual("p95", "p95", "c1")]
        series.append(Series("max", "points", values(self._highest(slowest)), "faint"))
        failed = np.full(self._count, np.nan)
        failed[[*trend.failures]] = medians[[*trend.failures]]
        if not merged and not np.isnan(failed).all():
            series.append(Series("did not pass", "dots", values(self._highest(failed)), "bad"))
        summary = trend.latest and trend.latest[1].summary
        y = time_axis(float(np.nanmedian(medians)), float(np.nanmax(slowest)))
        title = "Latency" if summary and summary.latency else "Duration"
        yield chart(title, series, y, "The median and the range")
        rates = usual("throughput", "succeeded", "c0")
        yield chart("Throughput", rates, Axis("rate"), "The median and the range")

        for figure, title in (("median", "Median"), ("p95", "p95")):
            times: dict[ActionPath, Floats] = {
                (name,): self._highest(own.column(figure))
                for name, own in trend.entries.items()
                if not np.isnan(own.column(figure)).all()
            }
            if times:
                yield some(f"{title} of each entry", times, [(it.entry,) for it in trend.findings])
        if paths := in_tree_order(trend.actions(_ACTIONS_READ)):
            times = {path: self._highest(trend.action(path)) for path in paths}
            slowed = [each.action for each in trend.findings if each.action in times]
            yield some("Medians of actions", times, slowed)
        if (trend.column("failed") > 0).any():
            shares = 100 * ratio(*(self._sums(trend.column(n)) for n in ("failed", "iterations")))
            line = Series("failed", "points", values(shares), "bad")
            yield chart("Failed iterations", [line], Axis("percent"), "Among the iterations")
        if merged and trend.failures:
            # In a long history nearly every point has one, so dots would hide the lines.
            states = np.array([trend.state(place) for place in range(self._count)])
            bars = [
                Series(state, "bars", values(self._sums(states == state), 9), colour)
                for state, colour in _STATE_COLOURS.items()
                if state in states
            ]
            yield chart("Runs that did not pass", bars, Axis("count"), "How many")

    def _sums(self, numbers: NDArray[Any]) -> Floats:
        sums: Floats = np.add.reduceat(np.nan_to_num(numbers.astype(float)), self._firsts)
        return sums

    def _highest(self, numbers: Floats) -> Floats:
        highest: Floats = np.fmax.reduceat(numbers, self._firsts)
        return highest

    def _medians(self, numbers: Floats) -> Floats:
        padded = np.append(numbers, np.full(-self._count % self._width, np.nan))
        ordered = np.sort(padded.reshape(-1, self._width))  # NaN comes last
        counts, rows = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
        medians: Floats = (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
        return medians

    def _names(self) -> Iterator[str]:
        trend = self.trend
        points = np.array([*trend.failures], np.intp) // self._width
        counts = np.bincount(points, minlength=len(self._firsts)).tolist()
        for first, failed in zip(self._firsts.tolist(), counts, strict=True):
            if self._width == 1:
                yield f"Run {first + 1:,}, {trend.tasks[first].uuid[:8]}, {trend.state(first)}"
            else:
                runs = f"Runs {first + 1:,} to {min(first + self._width, self._count):,}"
                yield f"{runs}, of which {failed:,} did not pass" if failed else runs

    def _marks(self) -> Iterator[Mark]:
        for each in self.trend.findings[:_MOST_MARKS]:
            yield Mark(each.slowdown.first + 0.5, "slower", each.slowdown.last + 1.5, "warning")
        # A point without times has no dot to show that its runs failed.
        edges = np.append(self._firsts, self._count).tolist()
        empty = np.isnan(self._highest(self.trend.column("median")))
        ends = np.flatnonzero(np.diff(empty, prepend=False, append=False))
        for first, last in ends.reshape(-1, 2).tolist():
            state = self.trend.state(edges[first])
            label = "not run" if state == "not run" else "no iterations"
            yield Mark(edges[first] + 0.5, label, edges[last] + 0.5, "bad")

    def _pauses(self, starts: Floats) -> tuple[list[int], list[Mark]]:
        """The points before which runs at regular times stopped for a while, and their marks."""
        waits = np.diff(starts)
        if len(waits) < 5:
            return [], []
        low, usual, high = np.quantile(waits, (0.25, 0.5, 0.75))
        long = np.flatnonzero((waits > _PAUSE * max(usual, 60)) & (high < 2 * low))
        longest = sorted(long.tolist(), key=lambda place: -waits[place])[:_MOST_MARKS]
        marks = [Mark(n + 1.5, f"no run for {figures.seconds(waits[n])}") for n in longest]
        return [round((place + 1) / self._width) for place in longest], marks
