"""A workload's charts over time."""

import math
import re
from collections.abc import Callable, Collection
from typing import Literal

import numpy as np
from msgspec.structs import replace

from pacenote._core.records.results import Summary, WorkloadResult
from pacenote._core.reports import figures
from pacenote._core.reports.entry_figures import entry_figures
from pacenote._core.reports.html import action_choice
from pacenote._core.reports.html.charts import (
    COLOURS,
    Axis,
    Chart,
    Detail,
    Floats,
    Mark,
    Series,
    middles,
    outline,
    time_axis,
    values,
)
from pacenote._core.reports.html.slices import Slices
from pacenote._core.samples import Samples
from pacenote._core.samples.batch import ActionPath

_SLICES = 200
_PER_SLICE = 20
"""Fewer would make a slice's percentiles and rate mostly chance."""
_FINER = 5
"""Into how many a zoom divides each slice."""
_DRAWN_SINGLY = 300
_ACTIONS_READ = 1000
_HOOK_MARKS = 60
_OUTLINE_POINTS = 40


class Timeline:
    def __init__(self, result: WorkloadResult, samples: Samples) -> None:
        """:param samples: all of them, warm-up included; at least one"""
        self._result, self._count = result, len(samples)
        self._summary = result.summary or Summary()
        extents = np.array(
            [
                (batch.start.min(), batch.end.max(), batch.latency.min(), batch.latency.max())
                for batch in samples.batches()
            ]
        )
        self._zero, _, self._shortest, _ = extents.min(axis=0).tolist()
        _, end, _, self._longest = extents.max(axis=0).tolist()
        self._singly = self._count <= _DRAWN_SINGLY
        span = max(end - self._zero, 1e-6)
        count = min(max(self._count // _PER_SLICE, min(self._count // 3, 12), 1), _SLICES)
        width = _round_width(span / count)

        places, self._starts, self._names = None, np.zeros(0), []
        if self._singly:
            numbers, starts = samples.column("number"), samples.column("start") - self._zero
            order = np.lexsort((numbers, starts))
            places, self._starts = np.argsort(order), starts[order]
            self._names = [f"Iteration {number}" for number in numbers[order].tolist()]
        self._fine = Slices(
            self._zero,
            _edges(span, width if self._singly else width / _FINER),
            (self._shortest, self._longest),
            self._actions_to_read(),
            self._count if self._singly else 0,
        )
        seen = 0
        for batch in samples.batches():
            self._fine.add(batch, None if places is None else places[seen : seen + len(batch)])
            seen += len(batch)
        self._slices = self._fine if self._singly else self._fine.merged(_edges(span, width))

    def latency(self) -> Chart:
        def series(slices: Slices) -> list[Series]:
            slowest, failed = slices.slowest, slices.slowest_failed
            if self._singly:
                succeeded = np.where(np.isnan(failed), slowest, np.nan)
                found = [Series("succeeded", "dots", values(succeeded), "c0")]
            else:
                found = [
                    Series("median", "line", values(slices.percentile(50)), "c0"),
                    Series("p95", "line", values(slices.percentile(95)), "c1"),
                    Series("slowest", "line", values(slowest), "faint"),
                ]
            if slices.failed.any():
                name = "failed" if self._singly else "slowest failed"
                found.append(Series(name, "dots", values(failed), "bad"))
            return found

        usual = self._summary.latency or self._summary.duration
        chart = self._chart(
            "Latency over time" if self._summary.latency else "Duration over time",
            series,
            time_axis(usual.median if usual else 0, self._longest),
            f"Iterations that started in each {self._slice()}.",
        )
        if not self._singly:
            return chart
        return replace(
            chart,
            xs=values(self._starts, 7),
            edges=[0, chart.edges[-1]],
            names=self._names,
            caption="Each iteration, at its start.",
        )

    def throughput(self) -> Chart:
        def series(slices: Slices) -> list[Series]:
            widths = np.diff(slices.edges)
            found = [Series("succeeded", "bars", values(slices.succeeded / widths), "c0 soft")]
            if slices.failed.any():
                found.append(Series("failed", "bars", values(slices.failed / widths), "bad"))
            if any(step.schedule.rate for step in self._result.steps):
                asked = self._asked(slices.edges)
                found.append(Series("started", "line", values(slices.started / widths), "c0"))
                found.append(Series("asked", "dashes", values(asked / widths), "ink"))
            return found

        caption = f"Iterations that ended in each {self._slice()}."
        return self._chart("Throughput over time", series, Axis("rate"), caption)

    def actions(self) -> Chart | None:
        """A stack in which an action has the time that no action shown within it has."""
        slices, paths = self._slices, [each.path for each in self._summary.actions]
        if not paths:
            return None
        own = {path: slices.mean(each) for path, each in _own_times(slices, slices.actions).items()}
        # An action that is all but filled by those within it would only crowd the legend.
        worth = {
            path: each
            for path, each in own.items()
            if path and (each >= 0.02 * slices.mean(slices.actions[path])).any()
        }
        shown = action_choice.choose(worth)
        parents = {path[:depth] for path in shown for depth in range(1, len(path))}

        def series(slices: Slices) -> list[Series]:
            times = _own_times(slices, shown)
            found = [
                Series(
                    " > ".join(path) + (", the rest" if path in parents else ""),
                    "bars",
                    values(slices.mean(times[path]), 3),
                    f"c{place}",
                )
                for place, path in enumerate(filter(shown.__contains__, paths))
            ]
            rest = values(slices.mean(times[()]), 3)
            return [*found, Series("the rest", "bars", rest, "faint soft")]

        caption = f"The mean of each {self._slice()}."
        if self._singly:
            caption = "Each iteration, in order of start."
        if folded := len(paths) - len(own) + 1 + len(worth) - len(shown):
            caption += f" The rest includes {figures.counted(folded, 'other action')}."
        chart = self._chart("Where the time went", series, Axis("seconds"), caption)
        if not self._singly:
            return chart
        edges = np.arange(0.5, self._count + 1, dtype=float)
        return replace(
            chart,
            xs=values(middles(edges)),
            edges=values(edges),
            x=replace(chart.x, unit="count"),
            names=self._names,
            moments=values(self._starts, 7),
            marks=[],
        )

    def entries(self, samples: Samples) -> list[Chart]:
        """The median and the p95 of each entry of a mix. Of too many, those that ran most."""
        entries = [each for each in entry_figures(self._result) if each.times]
        commonest = sorted(entries, key=lambda each: -each.summary.iterations)[:COLOURS]
        if not commonest:
            return []
        edges, shown = self._slices.edges, {each.name for each in commonest}
        slices = {
            each.name: Slices(self._zero, edges, (self._shortest, self._longest), (), 0)
            for each in entries
            if each.name in shown
        }
        for batch in samples.batches():
            for name, own in slices.items():
                own.add(batch.of_entries([name]), None)
        caption = f"Iterations that started in each {self._slice()}."
        if len(shown) < len(entries):
            caption += f" The {len(shown)} commonest of {len(entries)} entries."

        def chart(figure: str, percent: float) -> Chart:
            times = {name: own.percentile(percent) for name, own in slices.items()}
            kind: Literal["points", "line"] = "points" if self._singly else "line"
            series = [
                Series(name, kind, values(each), absent=np.flatnonzero(np.isnan(each)).tolist())
                for name, each in times.items()
            ]
            levels = [float(np.nanmax(each)) for each in times.values()]
            return self._chart(
                f"{figure} of each entry",
                lambda _: series,
                time_axis(min(levels), max(levels)),
                caption,
            )

        return [replace(chart(*each), detail=None) for each in (("Median", 50), ("p95", 95))]

    def outline(self) -> str:
        """The slowest iteration of each stretch of time."""
        slices = self._slices
        starts = self._starts if self._singly else slices.edges[:-1]
        points = min(len(starts), _OUTLINE_POINTS, max(self._count // 2, 2))
        peaks = np.full(points, np.nan)
        stretches = (starts * points / (starts[-1] or 1)).astype(np.intp).clip(max=points - 1)
        np.fmax.at(peaks, stretches, slices.slowest)
        return outline(peaks)

    def _chart(
        self, title: str, series: Callable[[Slices], list[Series]], y: Axis, caption: str
    ) -> Chart:
        def drawn(slices: Slices) -> Detail:
            return Detail(values(middles(slices.edges), 7), values(slices.edges, 7), series(slices))

        whole = drawn(self._slices)
        return Chart(
            title,
            whole.xs,
            whole.series,
            Axis("elapsed", origin=round(self._zero, 3)),
            y,
            caption,
            edges=whole.edges,
            marks=self._marks(),
            group="time",
            detail=None if self._singly else drawn(self._fine),
        )

    def _actions_to_read(self) -> list[ActionPath]:
        """Where there are too many, those that took the most time."""
        ranked = sorted(self._summary.actions, key=lambda each: -each.stats.mean * each.stats.count)
        return [each.path for each in ranked[:_ACTIONS_READ]]

    def _asked(self, edges: Floats) -> Floats:
        due = np.zeros(len(edges))
        for step in self._result.steps:
            schedule = step.schedule
            last = min(
                schedule.duration or math.inf, (step.finished_at or math.inf) - step.started_at
            )
            moments = (edges + (self._zero - step.started_at)).clip(0, last).tolist()
            due += np.minimum(
                [schedule.arrivals_by(each) for each in moments], schedule.times or math.inf
            )
        return np.diff(due)

    def _slice(self) -> str:
        return re.sub(r"\.0+ ", " ", figures.seconds(self._slices.edges[1]))

    def _marks(self) -> list[Mark]:
        def at(moment: float) -> float:
            return round(float(min(max(moment - self._zero, 0), self._slices.edges[-1])), 6)

        marks = [
            Mark(
                at(step.started_at),
                "warm-up" if step.schedule.warmup else "not counted",
                at(step.finished_at or math.inf),
            )
            for step in self._result.steps
            if not step.counted and self._count > self._summary.iterations
        ]
        runs = [(each.hook, run) for each in self._result.hooks for run in each.runs]
        if len(runs) > _HOOK_MARKS:
            failed = [pair for pair in runs if pair[1].status != "success"]
            runs = [
                *failed[:: len(failed) // _HOOK_MARKS + 1],
                *runs[:: len(runs) // _HOOK_MARKS + 1],
            ]
        for hook, run in runs:
            label = f"hook: {hook.description or hook.action}"
            marks.append(
                Mark(at(run.started_at), label, colour="hook" if run.status == "success" else "bad")
            )
        return marks


def _own_times(slices: Slices, paths: Collection[ActionPath]) -> dict[ActionPath, Floats]:
    """The time of each, less that of the others within it. The empty path is the iteration."""
    own = {(): slices.durations.copy()} | {path: slices.actions[path].copy() for path in paths}
    for path in paths:
        around = next(path[:n] for n in reversed(range(len(path))) if path[:n] in own)
        own[around] -= slices.actions[path]
    # Actions that run side by side add up to more than what is around them.
    return {path: each.clip(min=0) for path, each in own.items()}


def _round_width(least: float) -> float:
    power: float = 10 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 2.5, 5, 10) if step * power >= least)


def _edges(span: float, width: float) -> Floats:
    """The last slice takes in what is left over, so none is a sliver."""
    return np.append(np.arange(max(round(span / width), 1)) * width, span)
