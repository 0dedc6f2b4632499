"""What a comparison needs of one series, in a size that does not grow with the run."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.results import Stats
from pacenote._core.reports.compare.series import (
    IterationSeries,
    Seconds,
    Silence,
    failures_in_one_hiccup,
    without_hiccups,
)
from pacenote._core.samples import percentiles
from pacenote._core.samples.statistics import stats_of

Floats = NDArray[np.float64]

BLOCKS = 10
MIN_SAMPLES = BLOCKS
MIN_SAMPLES_FOR_P95 = 10 * BLOCKS
MIN_SAMPLES_TO_READ = 3
"""Of fewer, the stored statistics say all that there is to say."""
TINY = 1e-9
_POINTS = 2000
_AT_ONCE = 65_536


class Figure(msgspec.Struct, frozen=True):
    whole: float
    smoothed: float
    """Without one cold start and one hiccup, as ``blocks`` is."""
    blocks: Floats | None = None
    """The figure in each tenth of the run. None if there are too few samples."""


class Subsample(msgspec.Struct, frozen=True):
    """Iterations picked evenly through a run, in order. One may be picked many times."""

    place: NDArray[np.intp]
    """Among the run's iterations."""
    due: Seconds
    took: Seconds
    smoothed: Seconds
    """``took``, without one cold start and one hiccup."""
    failed: NDArray[np.bool_]


class Profile(msgspec.Struct, frozen=True):
    """One run's iterations, or one action in them."""

    stats: Stats
    seconds: float
    """How long the workload's load lasted."""
    lower_quartile: float
    median: Figure
    p95: Figure
    errors: Figure
    throughput: Figure
    subsamples: tuple[Subsample, ...] = ()
    """By count, then by time: under closed load, a slow stretch holds few iterations."""
    silence: Silence = Silence()


def from_stats(stats: Stats, seconds: float) -> Profile:
    rate = (stats.count - stats.failed) / max(seconds, TINY)
    values = (stats.median, stats.p95, stats.failed / stats.count, rate)
    median, p95, errors, throughput = (Figure(value, value) for value in values)
    return Profile(stats, seconds, stats.min, median, p95, errors, throughput)


def from_series(series: IterationSeries, seconds: float, paced: bool) -> Profile:
    """:param paced: whether a rate made the iterations due"""
    # Not the summary's statistics: a task that is running has grown since they were taken.
    stats = stats_of(series.took.copy(), int(series.failed.sum()))
    (smoothed, silence), count = without_hiccups(series, paced), stats.count
    span = float(smoothed.end.max() - smoothed.due[0])
    medians = p95s = shares = rates = None
    subsamples: tuple[Subsample, ...] = ()
    if count >= MIN_SAMPLES:
        parts = np.array_split(smoothed.took, BLOCKS)
        medians, p95s = np.array([percentiles(part.copy(), (50, 95)) for part in parts]).T
        shares = np.array([part.mean() for part in np.array_split(smoothed.failed, BLOCKS)])
        spent = _time_of_each(smoothed, paced)
        times = np.array([part.mean() for part in np.array_split(spent, BLOCKS)])
        rates = (1 - shares) / np.maximum(times, TINY)
        subsamples = tuple(
            Subsample(
                picks,
                series.due[picks].clip(min=0),
                series.took[picks],
                smoothed.took[picks],
                series.failed[picks],
            )
            for picks in (_picked_by_count(count), _picked_by_time(spent))
        )
    quartile, median, p95 = percentiles(smoothed.took, (25, 50, 95))
    succeeded = count - stats.failed
    smoothed_seconds = seconds - float(series.end.max() - series.due[0]) + span
    in_hiccup = failures_in_one_hiccup(series) if count >= MIN_SAMPLES else 0
    return Profile(
        stats,
        seconds,
        quartile,
        Figure(stats.median, median, medians),
        Figure(stats.p95, p95, p95s if count >= MIN_SAMPLES_FOR_P95 else None),
        Figure(stats.failed / count, (stats.failed - in_hiccup) / count, shares),
        Figure(succeeded / max(seconds, TINY), succeeded / max(smoothed_seconds, TINY), rates),
        subsamples,
        silence,
    )


def _picked_by_count(count: int) -> NDArray[np.intp]:
    return np.arange(count) if count <= _POINTS else (_spread(_POINTS) * count).astype(np.intp)


def _picked_by_time(spent: Seconds) -> NDArray[np.intp]:
    passed = np.cumsum(spent, dtype=np.float64)
    moments = _spread(min(10 * len(spent), _POINTS)) * passed[-1]
    picks: NDArray[np.intp] = np.searchsorted(passed, moments)
    return picks


def _spread(points: int) -> Floats:
    """Evenly from 0 to 1, but not regularly, or they could beat with a pattern in the run."""
    return (np.arange(points) + np.random.default_rng(0).random(points)) / points


def _time_of_each(series: IterationSeries, paced: bool) -> Seconds:
    """Divides the run's time among its iterations."""
    due, end = series.due, series.end
    if paced:
        return np.diff(due, append=2 * due[-1] - due[-2])
    ends, spent = np.sort(end), end - due
    for first in range(0, len(due), _AT_ONCE):
        part = slice(first, first + _AT_ONCE)
        middles = due[part] + spent[part] / 2
        under_way = np.searchsorted(due, middles, "right") - np.searchsorted(ends, middles)
        spent[part] /= under_way.clip(min=1)
    return spent
