"""Counts and histograms of one workload, added up from the same batches that are stored."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.rows import OTHER_REQUESTS
from pacenote._core.reports.metric_labels import label_text
from pacenote._core.samples import Batch

BOUNDS = (
    *(0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5),
    *(1.0, 2.5, 5.0, 10.0, 20.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0),
)
"""The upper ends of the buckets, in seconds."""
OTHER_ACTIONS = "(other actions)"
OTHER_STATUSES = "other"

NAMES_IN_A_TASK = 1000
_NAMES_OF_A_KIND = 100
"""Of one workload's actions, and of its requests."""
_STATUSES_OF_A_NAME = 10
_LONGEST_NAME = 200


class Histogram:
    def __init__(self) -> None:
        self.counts = np.zeros(len(BOUNDS) + 1, np.int64)
        """Of the times up to each bound, and then of all."""
        self.sum = 0.0

    def add(self, seconds: NDArray[Any]) -> None:
        # Times span few buckets, and a pass for each is quicker than a search for each time.
        lowest = bisect_left(BOUNDS, seconds.min(initial=np.inf))
        highest = bisect_left(BOUNDS, seconds.max(initial=0))
        for bucket in range(lowest, highest):
            self.counts[bucket] += np.count_nonzero(seconds <= BOUNDS[bucket])
        self.counts[highest:] += len(seconds)
        self.sum += float(seconds.sum())


class Room:
    """How many more names of actions and requests a task's workloads may take."""

    def __init__(self) -> None:
        self.left = NAMES_IN_A_TASK


class Series:
    """The samples of one action or request."""

    def __init__(self) -> None:
        self.seconds = Histogram()
        self.by_status: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()
        """By status, which is "" for an action."""


class Iterations:
    """Those of a workload, or of one entry of its mix."""

    def __init__(self) -> None:
        self.count = self.failed = 0
        self.duration, self.latency = Histogram(), Histogram()

    def add(self, batch: Batch, rows: NDArray[np.bool_] | slice) -> None:
        failed = batch.failed[rows]
        self.count += len(failed)
        self.failed += int(np.count_nonzero(failed))
        # An arrival that never started was late, but has no duration.
        self.duration.add(batch.duration[rows][batch.ran[rows]])
        self.latency.add(batch.latency[rows])


class Totals:
    def __init__(self, room: Room, entries: Iterable[str]) -> None:
        self._room = room
        self.warmup = self.in_flight = 0
        self.iterations, self.lateness = Iterations(), Histogram()
        self.entries = {name: Iterations() for name in entries}
        self.actions: dict[str, Series] = {}
        self.requests: dict[str, Series] = {}

    def add(self, batch: Batch) -> None:
        self.iterations.add(batch, slice(None))
        self.lateness.add(batch.lateness)
        for name, entry in self.entries.items():
            entry.add(batch, batch.in_entries([name]))
        # The commonest first, so that a flood of unique names leaves room for the steady ones.
        for action in sorted(batch.packed.actions, key=lambda each: -each.calls):
            series = self._series(self.actions, " > ".join(action.path), OTHER_ACTIONS)
            calls = batch.action(action.path).per_iteration()
            series.seconds.add(calls.duration)
            series.failed[""] += int(np.count_nonzero(calls.failed))
        for packed in sorted(batch.packed.requests, key=lambda each: -each.count):
            series = self._series(self.requests, packed.name, OTHER_REQUESTS)
            requests = batch.requests(packed.name)
            series.seconds.add(requests.duration)
            counts = np.bincount(requests.status)
            failures = np.bincount(requests.status[requests.failed], minlength=len(counts))
            for code in np.flatnonzero(counts).tolist():
                status = str(code)
                if status not in series.by_status and len(series.by_status) >= _STATUSES_OF_A_NAME:
                    status = OTHER_STATUSES
                series.by_status[status] += int(counts[code])
                series.failed[status] += int(failures[code])

    def _series(self, known: dict[str, Series], name: str, other: str) -> Series:
        name = label_text(name[:_LONGEST_NAME])
        if name not in known:
            if len(known) >= _NAMES_OF_A_KIND or self._room.left <= 0:
                name = other
            else:
                self._room.left -= 1
        return known.get(name) or known.setdefault(name, Series())
