"""Finds a part of the new run that is far slower, or fails far more, than that part of the base.

An iteration is marked if it failed, or took some multiple of what the base took at that point.
Only the marks count, so a stretch that gets worse is no harder to find.
"""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacenote._core.reports.compare.estimates import OWN_NOISE, STALL
from pacenote._core.reports.compare.profiles import Floats, Profile, Subsample

Marks = NDArray[np.bool_]

_SUSTAINED = 0.025
"""The share of a run's iterations, or of its time, that a stretch has to fill with marks."""
_BARS = ((1.25, 0.2), *((times, _SUSTAINED) for times in (1.7, 4, 10, 30, 100)))
"""How many times slower, on top of the threshold, for what share of the run. The higher ones see
past a base that has slow iterations of its own."""
_DENSE = 0.25
"""A stretch lasts while this share of it is marked, beyond what the base has."""
_BEYOND_THE_BASE = 2
"""How many times as long a stretch must be as one that the base has."""
_FEWEST = 3
_STEPS = 40


class Stretch(msgspec.Struct, frozen=True):
    base: float
    new: float
    """Median seconds, or the share that failed."""
    during: tuple[float, float]
    """Seconds into the new run, at which its first and last iterations were due."""
    share: float
    """Of the new run's iterations."""


def slow(base: Profile, new: Profile, threshold: float, risk: float) -> Stretch | None:
    if not (base.subsamples and new.subsamples):
        return None
    # Waits for a core come in bursts, which can fill a few percent of a short run.
    own = OWN_NOISE["p95"] + STALL / max(base.seconds, 1)
    base_levels, new_levels = _levels(base), _levels(new)
    for before, after in zip(base.subsamples, new.subsamples, strict=True):
        usual = _along(base_levels, before.place / base.stats.count, after)
        # Slowness in the base is noise, unless the new run has it in the same place.
        shared = _along(new_levels, after.place / new.stats.count, before)
        shared = shared.clip(min=base_levels.min())
        for times, share in _BARS:
            bar = times * (1 + threshold)
            marks, noise = after.smoothed > bar * usual + own, before.smoothed > bar * shared + own
            if part := _stretch(before, noise, after, marks, share, risk):
                was, now = (float(np.median(v[part][marks[part]])) for v in (usual, after.took))
                return _placed(was, now, after, part, new.stats.count)
    return None


def standstill(base: Profile, new: Profile, threshold: float) -> Stretch | None:
    """Under closed load, it can fill much of the run and yet hold a single iteration."""
    silence = new.silence
    least = max(
        _SUSTAINED * base.seconds, _BEYOND_THE_BASE * (1 + threshold) * base.silence.seconds
    )
    if not (base.subsamples and silence.too_long and silence.seconds > least):
        return None
    during = (silence.start, silence.start + silence.seconds)
    return Stretch(base.median.whole, silence.seconds, during, 0.0)


def failing(base: Profile, new: Profile, risk: float) -> Stretch | None:
    for before, after in zip(base.subsamples, new.subsamples, strict=False):
        if part := _stretch(before, before.failed, after, after.failed, _SUSTAINED, risk):
            now = float(after.failed[part].mean())
            return _placed(base.errors.whole, now, after, part, new.stats.count)
    return None


def _stretch(
    base: Subsample, noise: Marks, new: Subsample, marks: Marks, share: float, risk: float
) -> slice | None:
    """The densest marks, if they are sustained and neither the base nor chance has the like."""
    if np.count_nonzero(marks) < _FEWEST:
        return None
    density = _DENSE + (1 - _DENSE) * noise.mean()
    size, part = _densest(marks, density)
    if size < (1 - _DENSE) * share + _BEYOND_THE_BASE * _densest(noise, density)[0]:
        return None
    marked, among = _distinct(new.place[part][marks[part]]), _distinct(new.place[part])
    chance = _fisher(marked, among, _distinct(base.place[noise]), _distinct(base.place))
    places = 4 * _distinct(new.place) / among  # where else, and how else, it was looked for
    return part if marked >= _FEWEST and chance * places < risk else None


def _densest(marks: Marks, density: float) -> tuple[float, slice]:
    """The part with the most marks beyond that density, and those as a share of the whole."""
    total = np.append(0, np.cumsum(marks - density))
    gains = total - np.minimum.accumulate(total)
    end = int(gains.argmax())
    return float(gains[end]) / len(marks), slice(int(total[: end + 1].argmin()), end)


def _levels(run: Profile) -> Floats:
    """The median in each step of the run, or a neighbour's if higher: runs never quite line up."""
    subsample = run.subsamples[0]
    steps = min(max(run.stats.count // 5, 1), _STEPS)
    size = len(subsample.took) // steps
    firsts = np.arange(steps) * len(subsample.took) // steps
    medians = np.median(subsample.smoothed[firsts[:, None] + np.arange(size)], axis=1)
    padded = np.concatenate([medians[:1], medians, medians[-1:]])
    levels: Floats = np.maximum.reduce([padded[:-2], medians, padded[2:]])
    return levels


def _along(levels: Floats, progress: Floats, other: Subsample) -> Floats:
    """One run's level at each point of the other's subsample.

    :param progress: at each point of its own subsample, the share of earlier iterations
    """
    points = np.arange(len(other.took)) * len(progress) // len(other.took)
    return levels[(progress[points] * len(levels)).astype(np.intp)]


def _placed(base: float, new: float, subsample: Subsample, part: slice, count: int) -> Stretch:
    first, last = subsample.due[part][[0, -1]].tolist()
    share = int(np.ptp(subsample.place[part]) + 1) / count
    return Stretch(base, new, (first, last), share)


def _distinct(places: NDArray[np.intp]) -> int:
    return int(np.count_nonzero(np.diff(places, prepend=-1)))


def _fisher(marked: int, among: int, other_marked: int, other_among: int) -> float:
    """The chance of at least so many marks in the first group, were both groups alike."""
    marks = marked + other_marked
    ways = _log_ways(among + other_among, marks)
    return sum(
        math.exp(_log_ways(among, own) + _log_ways(other_among, marks - own) - ways)
        for own in range(marked, min(among, marks) + 1)
    )


def _log_ways(among: int, chosen: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
