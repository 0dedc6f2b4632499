"""How much a figure changed between two runs, and how far noise could have moved it.

Iterations close in time are alike, so their number says little about noise. It is read from how
the figure varies between blocks in time. The bound on how much worse the new run is takes its
noise from the base alone: otherwise a regression would widen the margin that it has to pass.
The other bound, which fails no run, takes it from the quieter of the two.
"""

import functools
import math
from statistics import NormalDist

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pacenote._core.reports.compare.profiles import BLOCKS, TINY, Figure, Floats, Profile

_MAX_CORRELATION = 0.7
"""Ten blocks cannot tell a stronger one from this."""
_KEPT = BLOCKS - 2
"""As in Yuen's test, the two outermost blocks are pulled in, so that neither hides a change."""
_IN_A_ROW = 3
"""A change that fewer neighbouring blocks share may be a few hiccups."""
# Seconds by which the generator's own machine moves a figure from one run to the next: through
# its speed, and in the tail through waits for a core. Blocks cannot show what shifts a whole run.
OWN_NOISE = {"median": 150e-6, "p95": 1e-3}
STALL = 0.02
"""Seconds that one wait for a core can add, which matters if the load is short."""


class Estimate(msgspec.Struct, frozen=True):
    change: float
    low: float
    high: float


def own_noise(name: str, run: Profile) -> float:
    """The share by which the generator alone can move a time or the throughput."""
    if name == "throughput":
        return own_noise("median", run) + STALL / max(run.seconds, TINY)
    figure: Figure = getattr(run, name)
    return OWN_NOISE[name] / max(figure.whole, TINY)


def ratio_change(name: str, base: Profile, new: Profile, risk: float, in_part: bool) -> Estimate:
    """The relative change. The truth lies outside its interval with the chance ``risk``.

    :param in_part: a stretch of the new run is known to be worse, so a change that only some
        blocks have is not a few hiccups
    """
    before, after = getattr(base, name).whole, getattr(new, name).whole
    if name == "throughput" and not (before and after):
        change = -1.0 if before else math.inf if after else 0.0
        return Estimate(change, change, change)
    worse = _worse_by_at_least(name, base, new, base, risk, in_part)
    better = max(_worse_by_at_least(name, new, base, each, risk, True) for each in (base, new))
    low, high = (better, -worse) if name == "throughput" else (worse, -better)
    bounds = (_log(after) - _log(before), low, high)
    return Estimate(*(math.expm1(min(each, 700)) for each in bounds))


def log_worsening(name: str, base: Profile, new: Profile) -> float:
    """The logarithm of how many times worse the figure is, both with and without hiccups."""
    before, after = getattr(base, name), getattr(new, name)
    shifts = _log(after.whole) - _log(before.whole), _log(after.smoothed) - _log(before.smoothed)
    return -max(shifts) if name == "throughput" else min(shifts)


def share_change(base: Profile, new: Profile, risk: float) -> Estimate:
    """The difference in the share that failed."""
    change = new.errors.whole - base.errors.whole
    fewer = max(_more_by_at_least(new, base, each, risk) for each in (base, new))
    return Estimate(change, _more_by_at_least(base, new, base, risk), -fewer)


def _worse_by_at_least(
    name: str, base: Profile, new: Profile, quiet: Profile, risk: float, in_part: bool
) -> float:
    """:param quiet: the one of the two whose blocks give the noise"""
    before, after, noise = (_log_blocks(name, each) for each in (base, new, quiet))
    shift, shifts = log_worsening(name, base, new), after - before
    if not in_part:
        shift = min(shift, float(sliding_window_view(shifts, _IN_A_ROW).min(axis=1).max()))
    # Added in full, since a busy machine raises both kinds of noise together.
    own = math.log1p(own_noise(name, base))
    fewest = min(base.stats.count, new.stats.count)
    jitter = _margin_without_drift(noise, risk) * math.sqrt(1 + quiet.stats.count / fewest)
    wander = max(_margin_with_drift(noise, risk) * math.sqrt(2), jitter)
    # One run cannot tell a ramp from wandering. If every block is worse, it is a shared shape.
    everywhere = min(shift - jitter - own, float(shifts.min()) - jitter / 2)
    return max(shift - wander - own, everywhere)


def _more_by_at_least(base: Profile, new: Profile, quiet: Profile, risk: float) -> float:
    """Newcombe's bound holds for independent failures, however few. Bursts show in the blocks."""
    before, after = base.errors.whole, new.errors.smoothed
    z = NormalDist().inv_cdf(1 - risk / 2)
    _, base_high = _wilson(before, base.stats.count, z)
    new_low, _ = _wilson(after, new.stats.count, z)
    margin = math.hypot(after - new_low, base_high - before)
    if quiet.errors.blocks is not None:
        margin = max(margin, _margin_with_drift(quiet.errors.blocks, risk) * math.sqrt(2))
    return max(after - before - margin, -1.0)


def _log_blocks(name: str, run: Profile) -> Floats:
    """Higher is worse."""
    figure: Figure = getattr(run, name)
    assert figure.blocks is not None
    logs = np.log(np.maximum(figure.blocks, TINY))
    return -logs if name == "throughput" else logs


def _margin_with_drift(blocks: Floats, risk: float) -> float:
    """Half the interval of a run's figure, if all that moves it from block to block is noise."""
    deviations = _winsorized(blocks)
    deviations -= deviations.mean()
    spread = float(deviations @ deviations)
    if not spread:
        return 0.0
    # Where neighbouring blocks deviate the same way, the run drifts, and they count as fewer.
    correlation = min(max(float(deviations[1:] @ deviations[:-1]) / spread, 0), _MAX_CORRELATION)
    independent = _KEPT * (1 - correlation) / (1 + correlation)
    return student_t(_KEPT - 1, risk) * math.sqrt(spread / (_KEPT - 1) / independent)


def _margin_without_drift(blocks: Floats, risk: float) -> float:
    """The same, if the run's smooth course is no noise: from second differences."""
    bends = np.diff(_winsorized(blocks), 2)
    variance = float(bends @ bends) / 6 / (len(bends) - 2)
    return student_t(_KEPT - 1, risk) * math.sqrt(variance / _KEPT)


def _winsorized(blocks: Floats) -> Floats:
    pulled: Floats = blocks.clip(*np.sort(blocks)[[1, -2]])
    return pulled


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


def _log(value: float) -> float:
    return math.log(max(value, TINY))
