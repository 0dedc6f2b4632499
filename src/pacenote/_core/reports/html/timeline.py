"""Reduces a workload's iterations to charts over time, a batch at a time.

Time is cut into a bounded number of slices. Each keeps its exact count, failures and slowest
iteration, so that no spike is lost, and a fine histogram, from which its percentiles are read.
"""

import math
import re

import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.results import Summary, WorkloadResult
from pacenote._core.reports import figures
from pacenote._core.reports.html.charts import (
    Axis,
    Chart,
    Floats,
    Mark,
    Series,
    middles,
    ratio,
    time_axis,
    values,
)
from pacenote._core.samples import Batch, Samples

_SLICES = 200
_PER_SLICE = 20
"""Fewer would make a slice's percentiles and rate mostly chance."""
_DRAWN_SINGLY = 300
_BINS = 1024
_SHORTEST = 1e-8
_STACKED_ACTIONS = 7
_HOOK_MARKS = 60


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
        self._zero, _, shortest, _ = extents.min(axis=0)
        _, end, _, self._longest = extents.max(axis=0)
        self._lowest = max(shortest, _SHORTEST)
        self._bin_width = max(math.log(max(self._longest / self._lowest, 1)), 1e-6) / _BINS
        self._singly = self._count <= _DRAWN_SINGLY
        slices = min(max(self._count // _PER_SLICE, min(self._count // 3, 12), 1), _SLICES)
        self._edges = _round_edges(max(end - self._zero, 1e-6), slices)
        self._started, self._succeeded, self._failed = np.zeros((3, len(self._edges) - 1))

        # A place is a slice, or in a small run one iteration.
        places = self._count if self._singly else len(self._started)
        self._counts, self._durations = np.zeros((2, places))
        self._slowest, self._slowest_failed, self._starts = np.full((3, places), np.nan)
        self._numbers = np.zeros(places, np.int64)
        self._histograms = np.zeros(0 if self._singly else places * _BINS, np.int64)
        tops = [action for action in self._summary.actions if len(action.path) == 1]
        longest = sorted(tops, key=lambda each: -each.stats.mean * each.stats.count)
        kept = {action.path for action in longest[:_STACKED_ACTIONS]}
        self._actions = {each.path: np.zeros(places) for each in tops if each.path in kept}
        seen = 0
        for batch in samples.batches():
            self._add(batch, seen)
            seen += len(batch)
        self._order = np.lexsort((self._numbers, self._starts)) if self._singly else slice(None)

    def latency(self) -> Chart:
        slowest, failed = self._slowest[self._order], self._slowest_failed[self._order]
        if self._singly:
            series = [
                Series("succeeded", "dots", values(np.where(np.isnan(failed), slowest, np.nan)))
            ]
            caption = "Each iteration, at its start."
        else:
            series = [
                Series("median", "line", values(self._percentile(50)), "c0"),
                Series("p95", "line", values(self._percentile(95)), "c1"),
                Series("slowest", "line", values(slowest), "faint"),
            ]
            caption = f"Iterations that started in each {self._slice()}."
        if self._failed.any():
            name = "failed" if self._singly else "slowest failed"
            series.append(Series(name, "dots", values(failed), "bad"))
        usual = self._summary.latency or self._summary.duration
        return Chart(
            "Latency over time" if self._summary.latency else "Duration over time",
            values(self._starts[self._order] if self._singly else middles(self._edges), 6),
            series,
            Axis("elapsed"),
            time_axis(usual.median if usual else 0, self._longest),
            caption,
            edges=values(self._edges[[0, -1]] if self._singly else self._edges, 6),
            names=self._names(),
            marks=self._marks(),
        )

    def throughput(self) -> Chart:
        widths = np.diff(self._edges)
        series = [Series("succeeded", "bars", values(self._succeeded / widths), "c0 soft")]
        if self._failed.any():
            series.append(Series("failed", "bars", values(self._failed / widths), "bad"))
        if any(step.schedule.rate for step in self._result.steps):
            series.append(Series("started", "line", values(self._started / widths), "c0"))
            series.append(Series("asked", "dashes", values(self._asked() / widths), "ink"))
        return Chart(
            "Throughput over time",
            values(middles(self._edges), 6),
            series,
            Axis("elapsed"),
            Axis("rate"),
            f"Iterations that ended in each {self._slice()}.",
            edges=values(self._edges, 6),
            marks=self._marks(),
        )

    def actions(self) -> Chart | None:
        if not self._actions:
            return None
        parts = {path[0]: totals for path, totals in self._actions.items()}
        series = [
            Series(name, "bars", values(ratio(totals, self._counts)[self._order]))
            for name, totals in parts.items()
        ]
        rest = ratio(np.maximum(self._durations - sum(parts.values()), 0), self._counts)
        series.append(Series("the rest", "bars", values(rest[self._order]), "faint soft"))
        edges = np.arange(0.5, self._count + 1, dtype=float) if self._singly else self._edges
        return Chart(
            "Where the time went",
            values(middles(edges), 6),
            series,
            Axis("count" if self._singly else "elapsed"),
            Axis("seconds"),
            "Each iteration, in order of start."
            if self._singly
            else f"The mean of each {self._slice()}.",
            edges=values(edges, 6),
            names=self._names(),
            marks=[] if self._singly else self._marks(),
        )

    def outline(self, points: int = 40) -> list[int]:
        """The slowest iteration of each stretch, as a percentage of the slowest of all."""
        slowest = self._slowest[self._order]
        slowest = slowest[~np.isnan(slowest)]
        firsts = np.unique(np.arange(points) * len(slowest) // points)
        peaks = np.maximum.reduceat(slowest, firsts) * 100 / max(self._longest, _SHORTEST)
        return [round(peak) for peak in peaks.tolist()]

    def _add(self, batch: Batch, seen: int) -> None:
        size = len(self._started)
        began, ended = self._slice_of(batch.start), self._slice_of(batch.end)
        failures = np.bincount(ended[batch.failed], minlength=size)
        self._started += np.bincount(began, minlength=size)
        self._succeeded += np.bincount(ended, minlength=size) - failures
        self._failed += failures

        if self._singly:
            place = np.arange(seen, seen + len(batch))
            self._starts[place], self._numbers[place] = batch.start - self._zero, batch.number
        else:
            place = began
            bins = np.log(np.maximum(batch.latency / self._lowest, 1)) / self._bin_width
            np.add.at(self._histograms, place * _BINS + bins.astype(np.intp).clip(max=_BINS - 1), 1)
        size = len(self._counts)
        self._counts += np.bincount(place, minlength=size)
        self._durations += np.bincount(place, batch.duration, size)
        np.fmax.at(self._slowest, place, batch.latency)
        np.fmax.at(self._slowest_failed, place[batch.failed], batch.latency[batch.failed])
        for path, totals in self._actions.items():
            calls = batch.action(path)
            totals += np.bincount(place[calls.row], calls.duration, size)

    def _slice_of(self, moments: Floats) -> NDArray[np.intp]:
        slices: NDArray[np.intp] = ((moments - self._zero) / self._edges[1]).astype(np.intp)
        return slices.clip(0, len(self._started) - 1)

    def _percentile(self, percent: float) -> Floats:
        below = self._histograms.reshape(-1, _BINS).cumsum(axis=1)
        bins = (below < self._counts[:, None] * percent / 100).sum(axis=1)
        found: Floats = np.minimum(
            self._lowest * np.exp((bins + 0.5) * self._bin_width), self._slowest
        )
        return found

    def _asked(self) -> Floats:
        due = np.zeros(len(self._edges))
        for step in self._result.steps:
            schedule = step.schedule
            last = min(
                schedule.duration or math.inf, (step.finished_at or math.inf) - step.started_at
            )
            moments = (self._edges + (self._zero - step.started_at)).clip(0, last).tolist()
            due += np.minimum(
                [schedule.arrivals_by(each) for each in moments], schedule.times or math.inf
            )
        return np.diff(due)

    def _slice(self) -> str:
        return re.sub(r"\.0+ ", " ", figures.seconds(self._edges[1]))

    def _names(self) -> list[str]:
        numbers = self._numbers[self._order].tolist() if self._singly else []
        return [f"Iteration {number}" for number in numbers]

    def _marks(self) -> list[Mark]:
        def at(moment: float) -> float:
            return round(float(min(max(moment - self._zero, 0), self._edges[-1])), 6)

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


def _round_edges(span: float, slices: int) -> Floats:
    """Slices of a round width. The last takes in what is left over, so none is a sliver."""
    power = 10 ** math.floor(math.log10(span / slices))
    width = next(step * power for step in (1, 2, 2.5, 5, 10) if step * power >= span / slices)
    return np.append(np.arange(max(round(span / width), 1)) * width, span)
