"""Reduces a workload's iterations to a bounded number of slices of time, a batch at a time.

Each slice keeps its exact count, failures and slowest iteration, so that no spike is lost, and a
fine histogram, from which its percentiles are read.
"""

import copy
import math
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pacenote._core.reports.html.charts import Floats, ratio
from pacenote._core.samples import Batch
from pacenote._core.samples.batch import ActionPath

_BINS = 1024
_SHORTEST = 1e-8


class Slices:
    """Rates are by slice. All else is by place: a slice, or in a small run one iteration."""

    def __init__(
        self,
        zero: float,
        edges: Floats,
        latencies: tuple[float, float],
        actions: Iterable[ActionPath],
        singly: int,
    ) -> None:
        """:param edges: seconds from ``zero``, evenly apart but for the last
        :param latencies: the shortest and the longest
        :param singly: how many iterations there are, if each is to have a place. Otherwise 0
        """
        self.zero, self.edges, self.singly = zero, edges, singly
        self._lowest = max(latencies[0], _SHORTEST)
        self._bin_width = max(math.log(max(latencies[1] / self._lowest, 1)), 1e-6) / _BINS
        self.started, self.succeeded, self.failed = np.zeros((3, len(edges) - 1))
        places = singly or len(self.started)
        self.counts, self.durations = np.zeros((2, places))
        self.slowest, self.slowest_failed = np.full((2, places), np.nan)
        self._histograms = np.zeros((0 if singly else places, _BINS), np.int64)
        self.actions = {path: np.zeros(places) for path in actions}
        """The seconds that each took in all."""

    def add(self, batch: Batch, places: NDArray[np.intp] | None) -> None:
        """:param places: that of each iteration, if they are kept singly"""
        size = len(self.started)
        began, ended = self._slice_of(batch.start), self._slice_of(batch.end)
        failures = np.bincount(ended[batch.failed], minlength=size)
        self.started += np.bincount(began, minlength=size)
        self.succeeded += np.bincount(ended, minlength=size) - failures
        self.failed += failures

        if places is None:
            places = began
            bins = np.log(np.maximum(batch.latency / self._lowest, 1)) / self._bin_width
            cells = places * _BINS + bins.astype(np.intp).clip(max=_BINS - 1)
            np.add.at(self._histograms.reshape(-1), cells, 1)
        size = len(self.counts)
        self.counts += np.bincount(places, batch.ran, size)
        self.durations += np.bincount(places, batch.duration, size)
        np.fmax.at(self.slowest, places, batch.latency)
        np.fmax.at(self.slowest_failed, places[batch.failed], batch.latency[batch.failed])
        for path in filter(self.actions.__contains__, batch.action_paths):
            calls = batch.action(path)
            self.actions[path] += np.bincount(places[calls.row], calls.duration, size)

    def merged(self, edges: Floats) -> Self:
        """The same in wider slices, whose edges are among these."""
        firsts = np.rint(edges[:-1] / self.edges[1]).astype(np.intp)
        wider = copy.copy(self)
        wider.edges = edges
        for name in ("started", "succeeded", "failed", "counts", "durations", "_histograms"):
            setattr(wider, name, np.add.reduceat(getattr(self, name), firsts))
        wider.slowest = np.fmax.reduceat(self.slowest, firsts)
        wider.slowest_failed = np.fmax.reduceat(self.slowest_failed, firsts)
        wider.actions = {path: np.add.reduceat(each, firsts) for path, each in self.actions.items()}
        return wider

    def mean(self, totals: Floats) -> Floats:
        return ratio(totals, self.counts)

    def percentile(self, percent: float) -> Floats:
        below = self._histograms.cumsum(axis=1)
        bins = (below < below[:, -1:] * percent / 100).sum(axis=1)
        found: Floats = np.minimum(
            self._lowest * np.exp((bins + 0.5) * self._bin_width), self.slowest
        )
        return found

    def _slice_of(self, moments: Floats) -> NDArray[np.intp]:
        slices: NDArray[np.intp] = ((moments - self.zero) / self.edges[1]).astype(np.intp)
        return slices.clip(0, len(self.started) - 1)
