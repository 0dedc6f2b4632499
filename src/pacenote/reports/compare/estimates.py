"""How much a figure changed between two runs, and how far noise could have moved it.

Iterations close in time are alike, so their number says little about noise. Each run is cut into
blocks in time, the figure is found for each block, and the noise is read from how the change
varies from block to block. Pairing the blocks cancels what both runs share, such as a ramp.
"""

import functools
import math
from statistics import NormalDist

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacenote.samples import Samples, percentiles
from pacenote.samples.batch import Path
from pacenote.samples.table import ColumnName

Floats = NDArray[np.float64]

BLOCKS = 10
MIN_SAMPLES = BLOCKS
MIN_SAMPLES_FOR_P95 = 10 * BLOCKS
_MAX_CORRELATION = 0.7
"""Ten blocks cannot tell a stronger one from this."""
# Seconds by which the generator's own machine moves a figure from one run to the next: through
# its speed, and in the tail through waits for a core. Blocks cannot show what shifts a whole run.
_OWN_NOISE = {"median": 150e-6, "p95": 1e-3}
_STALL = 0.02
"""Seconds that one wait for a core can add to a load, which matters if the load is short."""
_TINY = 1e-9


class Figure(msgspec.Struct, frozen=True):
    whole: float
    blocks: Floats | None = None
    """None if there are too few samples."""


class Profile(msgspec.Struct, frozen=True):
    """The figures of one run's iterations, or of one action in them."""

    count: int
    median: Figure
    p95: Figure
    throughput: Figure
    errors: Figure


class Estimate(msgspec.Struct, frozen=True):
    change: float
    low: float
    high: float


def profile(samples: Samples, series: ColumnName | Path, start: float, seconds: float) -> Profile:
    """:param start: with ``seconds``, the span of the workload's load"""
    values, failed = np.empty(len(samples), np.float32), np.empty(len(samples), np.bool_)
    edges = start + np.linspace(0, seconds, BLOCKS + 1)
    done_by = np.zeros(BLOCKS + 1)
    count = 0
    for batch in samples.batches():
        if isinstance(series, str):
            starts, ends, took, bad = batch.start, batch.end, getattr(batch, series), batch.failed
        else:
            calls = batch.action(series).per_iteration()
            starts, ends = batch.start[calls.row], batch.end[calls.row]
            took, bad = calls.duration, calls.failed
        order = np.argsort(ends, kind="stable")
        values[count : count + len(took)] = took[order]
        failed[count : count + len(took)] = bad[order]
        count += len(took)
        done_by += _done_by(edges, starts[~bad], ends[~bad])

    values, failed = values[:count], failed[:count]
    seconds = max(seconds, _TINY)
    medians = p95s = rates = shares = None
    if count >= MIN_SAMPLES:
        parts = np.array_split(values, BLOCKS)
        medians, p95s = np.array([percentiles(part, (50, 95)) for part in parts]).T
        rates = np.diff(done_by) * BLOCKS / seconds
        shares = np.array([part.mean() for part in np.array_split(failed, BLOCKS)])
    median, p95 = percentiles(values, (50, 95))
    return Profile(
        count,
        Figure(median, medians),
        Figure(p95, p95s if count >= MIN_SAMPLES_FOR_P95 else None),
        Figure((count - int(failed.sum())) / seconds, rates),
        Figure(float(failed.mean()), shares),
    )


def time_change(name: str, base: Figure, new: Figure, risk: float) -> Estimate:
    """The relative change. The truth lies outside its interval with the chance ``risk``."""
    assert base.blocks is not None and new.blocks is not None
    before, after = max(base.whole, _TINY), max(new.whole, _TINY)
    shift = math.log(after / before)
    shifts = np.log(np.maximum(new.blocks, _TINY) / np.maximum(base.blocks, _TINY))
    margin = _margin(shifts - shift, risk, trim=name == "median")
    return _from_log(shift, margin, _OWN_NOISE[name] / min(before, after))


def rate_change(base: Figure, new: Figure, risk: float, usual: float, span: float) -> Estimate:
    """The relative change in throughput.

    :param usual: the seconds that an iteration takes, on which a closed load's rate depends
    :param span: the seconds that the load lasted
    """
    assert base.blocks is not None and new.blocks is not None
    if not (base.whole and new.whole):
        change = -1.0 if base.whole else math.inf if new.whole else 0.0
        return Estimate(change, change, change)
    deviations = new.blocks / new.whole - base.blocks / base.whole
    own = _OWN_NOISE["median"] / max(usual, _TINY) + _STALL / max(span, _TINY)
    return _from_log(math.log(new.whole / base.whole), _margin(deviations, risk), own)


def share_change(base: Profile, new: Profile, risk: float) -> Estimate:
    """The difference in the share that failed.

    Newcombe's interval holds for independent failures, however few. Failures that come in bursts
    show in the blocks, so the wider of the two is taken.
    """
    assert base.errors.blocks is not None and new.errors.blocks is not None
    before, after = base.errors.whole, new.errors.whole
    change = after - before
    z = NormalDist().inv_cdf(1 - risk / 2)
    base_low, base_high = _wilson(before, base.count, z)
    new_low, new_high = _wilson(after, new.count, z)
    margin = _margin(new.errors.blocks - base.errors.blocks - change, risk)
    below = max(math.hypot(after - new_low, base_high - before), margin)
    above = max(math.hypot(new_high - after, before - base_low), margin)
    return Estimate(change, max(change - below, -1.0), min(change + above, 1.0))


def _done_by(edges: Floats, starts: Floats, ends: Floats) -> Floats:
    """How many iterations were done at each moment, counting those under way in part.

    Whole counts would make iterations that end in waves look like noise.
    """
    if not len(starts):
        return np.zeros(len(edges))
    first, last = starts.min(), ends.max()
    done = np.where(edges >= last, float(len(starts)), 0.0)
    for place in np.flatnonzero((edges > first) & (edges < last)):
        done[place] = np.clip(
            (edges[place] - starts) / np.maximum(ends - starts, _TINY), 0, 1
        ).sum()
    return done


def _margin(deviations: Floats, risk: float, *, trim: bool = False) -> float:
    """Half the interval, from how far each block's change lies from that of the whole.

    :param trim: for a figure that one wild block cannot move, which then must not hide a change.
        As in Yuen's test, the two outermost blocks are pulled in to their neighbours
    """
    kept = BLOCKS - 2 * trim
    if trim:
        deviations = deviations.clip(*np.sort(deviations)[[1, -2]])
    spread = float(deviations @ deviations)
    if not spread:
        return 0.0
    # Where neighbouring blocks stray the same way, the run drifts, and they count as fewer.
    correlation = min(max(float(deviations[1:] @ deviations[:-1]) / spread, 0), _MAX_CORRELATION)
    independent = kept * (1 - correlation) / (1 + correlation)
    return student_t(kept - 1, risk) * math.sqrt(spread / (kept - 1) / independent)


@functools.cache
def student_t(freedom: int, risk: float) -> float:
    """The size that Student's t exceeds with the chance ``risk``."""
    # With t = sqrt(freedom) / tan(angle), the angle's density is sin(angle) ** (freedom - 1).
    angles = np.linspace(0, math.pi / 2, 20_001)
    tail = np.cumsum(np.sin((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) / math.tan(np.interp(risk, tail / tail[-1], angles[1:]))


def _wilson(share: float, count: int, z: float) -> tuple[float, float]:
    centre = share + z * z / (2 * count)
    half = z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2)
    scale = 1 + z * z / count
    return (centre - half) / scale, (centre + half) / scale


def _from_log(shift: float, margin: float, own_noise: float) -> Estimate:
    margin = math.hypot(margin, math.log1p(own_noise))
    bounds = (shift, shift - margin, shift + margin)
    return Estimate(*(math.expm1(min(each, 700)) for each in bounds))
