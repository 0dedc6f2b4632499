"""Reads a workload's iterations, actions and requests, and takes a cold start and a hiccup out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacenote._core.samples import Requests, Samples
from pacenote._core.samples.batch import ActionPath
from pacenote._core.samples.statistics import RequestTimes, groups_that_fit
from pacenote._core.samples.table import ColumnName

Seconds = NDArray[np.float32]
Subject = ActionPath | RequestTimes
"""What a series is of. The empty path is the whole iteration."""

_ROWS_IN_MEMORY = 2_000_000
_HICCUP = 0.5
"""Seconds for which everything may stand still, once."""
_COLD_START = 10.0
"""Seconds that the first iterations, or any single one, may take too long."""
_USUAL_TIMES = 5
"""Slow work gets this many of its usual times in place of those two limits, if that is longer."""
_MOST_HIT = 0.25
"""A delay that hits a larger share of the iterations is no hiccup, and is left in."""
_BURST_SHARE, _BURST_SECONDS = 0.02, 1.0
"""One burst of failures is a hiccup up to this share of the run, and this long."""


class IterationSeries(msgspec.Struct, frozen=True):
    """The iterations that ran one action or request, or all, in the order of when they were due."""

    due: Seconds
    """This and ``end`` are the iteration's, from the start of the load."""
    end: Seconds
    took: Seconds
    failed: NDArray[np.bool_]


class Silence(msgspec.Struct, frozen=True):
    """The longest time for which iterations were under way, and none ended."""

    start: float = 0.0
    seconds: float = 0.0
    too_long: bool = False
    """It lasted longer than a hiccup may."""


def read(
    samples: Samples, measure: ColumnName, counts: dict[Subject, int], zero: float
) -> Iterator[IterationSeries]:
    """Each series in ``counts``, in that order.

    :param zero: a moment near the start of the load
    """
    random = np.random.default_rng(0)
    for group in groups_that_fit(counts, _ROWS_IN_MEMORY) if counts else ():
        parts: defaultdict[Subject, list[tuple[NDArray[Any], ...]]] = defaultdict(list)
        for batch in samples.batches():
            due = (batch.start - batch.lateness - zero).astype(np.float32)
            end = (batch.end - zero).astype(np.float32)
            if () in group:
                parts[()].append(
                    (due, end, getattr(batch, measure).astype(np.float32), batch.failed)
                )
            for path in filter(group.__contains__, batch.action_paths):
                calls = batch.action(path).per_iteration()
                took = calls.duration.astype(np.float32)
                parts[path].append((due[calls.row], end[calls.row], took, calls.failed))
            for subject in filter(group.__contains__, map(RequestTimes, batch.request_names)):
                sent = batch.requests(subject.name)
                picks = _one_in_each_iteration(sent, random)
                row, took = sent.row[picks], sent.duration[picks].astype(np.float32)
                parts[subject].append((due[row], end[row], took, sent.failed[picks]))
        for each in group:
            yield _in_order([np.concatenate(c) for c in zip(*parts.pop(each), strict=True)])


def _one_in_each_iteration(requests: Requests, random: np.random.Generator) -> NDArray[np.intp]:
    """An iteration's polls are alike, and their number varies.

    Taken all, those of one unlucky iteration would pass for many findings. Summed, more polls would
    pass for slower ones.
    """
    firsts = np.flatnonzero(np.diff(requests.row, prepend=-1))
    picks: NDArray[np.intp] = random.integers(firsts, np.append(firsts[1:], len(requests)))
    return picks


def _in_order(columns: list[NDArray[Any]]) -> IterationSeries:
    order = np.argsort(columns[0], kind="stable")
    for column in columns:
        column[:] = column[order]
    return IterationSeries(*columns)


def without_hiccups(series: IterationSeries, paced: bool) -> tuple[IterationSeries, Silence]:
    """The series as if it had started warm, had never stood still, and had no slowest iteration.

    No time is lowered below the median, so a run that is slow throughout stays as slow.

    :param paced: whether a rate made the iterations due
    """
    due, end, took = series.due.copy(), series.end.copy(), series.took.copy()
    usual = float(np.median(took))
    cycle = float(np.median(end - due))
    cold_start, hiccup = (max(limit, _USUAL_TIMES * cycle) for limit in (_COLD_START, _HICCUP))
    most_hit = max(_MOST_HIT * len(took), 1)

    def shorten(which: NDArray[np.intp], by: Any) -> None:
        took[which] = np.maximum(took[which] - by, np.minimum(took[which], usual))

    def skip(until: float, seconds: float) -> None:
        """Take the seconds before that moment off the clock."""
        for moments in (due, end) if seconds > 0 else ():
            moments -= (moments - (until - seconds)).clip(0, seconds)

    first_end = float(end.min())
    first_wave = np.flatnonzero(due < first_end - min(cycle, first_end - due[0]) / 2)
    skipped = 0.0
    if not paced and len(first_wave) <= most_hit:
        skipped = min(max(first_end - float(due[0]) - cycle, 0), cold_start)
        shorten(first_wave, cold_start)
        skip(first_end, skipped)

    slowest = took.argmax()
    began, ended = _longest_silence(float(due[0]), end)
    hit = np.flatnonzero((due < ended) & (end >= ended))
    waited = np.minimum(ended - due[hit], ended - began)
    # What fell due just before the silence ended was not held up by it.
    held_up = np.count_nonzero(waited > (ended - began) / 2)
    limit = hiccup if held_up > 1 else cold_start
    longest = float(waited.max(initial=0))
    silence = Silence(ended - longest + skipped, longest, longest > limit)
    if held_up <= most_hit:
        shorten(hit, waited.clip(max=limit))
        skip(ended, min(limit, longest - cycle))
    if slowest not in hit:
        took[slowest] = min(took[slowest], usual)
    return IterationSeries(due, end, took, series.failed), silence


def failures_in_one_hiccup(series: IterationSeries) -> int:
    """How many of the failures one hiccup could account for."""
    moments = series.due[series.failed]
    if not len(moments):
        return 0
    seconds = min(_BURST_SHARE * float(series.due[-1] - series.due[0]), _BURST_SECONDS)
    together = np.searchsorted(moments, moments + seconds, "right") - np.arange(len(moments))
    return min(int(together.max()), max(int(_BURST_SHARE * len(series.due)), 1))


def _longest_silence(start: float, ends: Seconds) -> tuple[float, float]:
    """The longest time in which no iteration ended."""
    moments = np.sort(np.append(ends, np.float32(start)))
    place = int(np.diff(moments).argmax())
    return float(moments[place]), float(moments[place + 1])
