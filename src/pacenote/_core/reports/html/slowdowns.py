"""Finds the runs in a history that are slower than those before them, beyond their noise.

Runs close in time are alike, so the noise is measured at each scale by itself: among single runs,
among the medians of four, of sixteen, and so on.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacenote._core.reports.compare.estimates import student_t
from pacenote._core.reports.html.charts import Floats

_IN_A_ROW = 3
_FEWEST_BEFORE = 2
_MEMORY = 30
"""How many earlier runs, or blocks of runs, give the usual level and the noise."""
_COARSER = 4
_ALONE = 1.5
"""How many times slower than usual the last run or two must be, to count by themselves."""
_CREEP = 1.5
_OBVIOUS = (5, 1.8)
"""So many spreads above the level, and so many times as slow, is never put down to noise."""
_RECURRING = 3
"""With so many others like it, a slow period is a pattern, such as that of office hours."""


class Slowdown(NamedTuple):
    first: int
    last: int
    """The places of the first and the last slow run."""
    before: float
    during: float
    """Medians of the runs' seconds."""
    gradual: bool = False


def find(
    seconds: Floats, threshold: float, own_noise: float, risk: float, alone: bool = False
) -> list[Slowdown]:
    """:param seconds: one figure for each run, or NaN
    :param threshold: the smallest change that matters, as a fraction
    :param own_noise: seconds by which the generator's own machine moves the figure
    :param risk: the chance of a false alarm in the whole history that is aimed at
    :param alone: whether the last run or two may be a slowdown by themselves
    """
    found = _search(seconds, threshold, own_noise, risk, alone)
    if found and all((seconds[each.last + 1 :] > 0).any() for each in found):
        # A slowdown that is over looks like noise to later runs, and can hide a smaller one.
        others = seconds.copy()
        for each in found:
            others[each.first : each.last + 1] = np.nan
        again = _search(others, threshold, own_noise, risk, alone)
        found += [new for new in again if new.first > max(old.last for old in found)]
    return found


def _search(
    seconds: Floats, threshold: float, own_noise: float, risk: float, alone: bool
) -> list[Slowdown]:
    places = np.flatnonzero(seconds > 0)
    if len(places) < _IN_A_ROW:
        return []
    logs = np.log(seconds[places])
    least = math.log1p(threshold + own_noise / float(np.median(seconds[places])))
    found: list[Slowdown] = []
    for size, start, level in _steps(logs, least, risk):
        near = (start - 2 * size, start + _IN_A_ROW * size)
        if any(near[0] <= each.first <= near[1] for each in found):
            continue
        step = _extent(logs, size, start, level)
        rise = step.during - step.before
        known = any(
            each.first <= step.first <= each.last and step.during < each.during + least
            for each in found
        )
        if rise > least and not known and _is_unusual(logs, step, risk):
            found.append(step)
    if not any(each.last == len(logs) - 1 for each in found):
        lasting = _shift(logs, 1.5 * least, risk) or _creep(logs, least)
        found += lasting or (_at_the_end(logs, least, risk) if alone else [])
    return [
        Slowdown(int(places[first]), int(places[last]), math.exp(before), math.exp(during), gradual)
        for first, last, before, during, gradual in sorted(found)
    ]


def _steps(logs: Floats, least: float, risk: float) -> Iterator[tuple[int, int, float]]:
    """Where three blocks in a row stand out: their size, their first run, and the level before."""
    size = 1
    while (count := len(logs) // size) >= 2 * _IN_A_ROW:
        skipped = len(logs) - count * size
        blocks = np.median(logs[skipped:].reshape(count, size), axis=1)
        starts = np.arange(_IN_A_ROW, count - _IN_A_ROW + 1)
        rows = blocks[starts[:, None] + np.arange(_IN_A_ROW)]
        # The mean of those before is quick to compute, and rules out most places.
        totals, lengths = np.append(0, blocks.cumsum()), starts.clip(max=_MEMORY)
        lows = rows.min(axis=1)
        likely = lows > (totals[starts] - totals[starts - lengths]) / lengths + least / 4
        for length in np.unique(lengths[likely]).tolist():
            here = likely & (lengths == length)
            level, spread = _usual(blocks[starts[here, None] - np.arange(length, 0, -1)])
            margin = _margin(spread, length, risk / len(starts))
            high = rows[here].mean(axis=1) - level > np.maximum(margin, least)
            high &= lows[here] - level > np.maximum(margin, least) / 2
            for start, usual in zip(starts[here][high].tolist(), level[high].tolist(), strict=True):
                yield size, skipped + start * size, usual
        size *= _COARSER


def _usual(rows: Floats) -> tuple[Floats, Floats]:
    """The level and the spread of each row. Its outer tenths are pulled in, to ignore spikes."""
    ordered, outer = np.sort(rows), rows.shape[1] // 10
    pulled = ordered.clip(ordered[:, [outer]], ordered[:, [-1 - outer]])
    # Pulling them in narrows a normal spread by about a sixth.
    return np.median(ordered, axis=1), pulled.std(axis=1, ddof=1) * (1.2 if outer else 1)


def _margin(spread: Floats, runs: int, risk: float) -> Floats:
    """Student's, but of a few runs that is so wide that it would excuse even a doubling."""
    margin: Floats = np.minimum(
        student_t(runs - 1, risk) * spread, np.maximum(_OBVIOUS[0] * spread, math.log(_OBVIOUS[1]))
    )
    return margin


def _shift(logs: Floats, least: float, risk: float) -> list[Slowdown]:
    """The likeliest smaller step that lasts to the end, by a t-test of all runs around it."""
    count = len(logs)
    if count < 2 * _IN_A_ROW:
        return []
    splits = np.arange(_FEWEST_BEFORE, count - _IN_A_ROW + 1)
    shortfalls = -(logs - logs.mean()).cumsum()[splits - 1]
    first = int(splits[(shortfalls / np.sqrt(splits * (count - splits))).argmax()])
    parts = logs[:first], logs[first:]
    before, during = (float(np.median(part)) for part in parts)
    noise = np.concatenate([part - part.mean() for part in parts])
    # Runs that deviate as their neighbours do count as fewer. A short history understates that.
    alike = float(noise[1:] @ noise[:-1]) / max(float(noise @ noise), 1e-12) + 3 / count
    alike = min(max(alike, 0), 0.99)
    error = noise.std(ddof=2) * math.sqrt(
        (1 / first + 1 / (count - first)) * (1 + alike) / (1 - alike)
    )
    margin = student_t(min(count - 2, _MEMORY), risk) * error
    rise, halfway = min(during - before, parts[1].mean() - parts[0].mean()), (before + during) / 2
    lasts = np.median(parts[1][-max(len(parts[1]) // 4, _IN_A_ROW) :]) > halfway
    # A split leaves some runs on each side, even where only the first or the last two stand out.
    first += int((parts[1] > halfway).argmax())
    enough = count - first >= _IN_A_ROW and np.mean(parts[0] < halfway) > 0.5
    step = Slowdown(first, count - 1, before, during)
    found = rise > max(margin, least) and lasts and enough and _is_unusual(logs, step, risk)
    return [step] if found else []


def _extent(logs: Floats, size: int, start: int, level: float) -> Slowdown:
    """The runs around a step that are nearer to its height than to the level before it."""
    middle = start + _IN_A_ROW * size // 2
    halfway = (level + np.median(logs[start : start + _IN_A_ROW * size])) / 2
    slow = logs > halfway
    first = middle - _reach(slow[max(start - size, 0) : middle + 1][::-1], size)
    last = middle + _reach(slow[middle:], size)
    # One quick run at the end does not show that it is over.
    if len(logs) - 1 - last < min(_IN_A_ROW * size, (last - first) // 10):
        last = len(logs) - 1
    opening = logs[first : min(last + 1, first + _MEMORY * size)]
    return Slowdown(first, last, level, float(np.median(opening)))


def _reach(slow: NDArray[np.bool_], size: int) -> int:
    """How far most runs are slow, before a long row of others comes."""
    lead = np.where(slow, 1, -1).cumsum()
    lost = np.flatnonzero(np.maximum.accumulate(lead) - lead > max(2 * _IN_A_ROW * size, 10))
    return int(lead[: lost[0] if len(lost) else None].argmax())


def _is_unusual(logs: Floats, step: Slowdown, risk: float) -> bool:
    """Whether the other runs have neither enough spikes to explain it, nor its like as a habit."""
    length = step.last - step.first + 1
    slow = np.delete(logs, slice(step.first, step.last + 1)) > (step.before + step.during) / 2
    ends = np.flatnonzero(np.diff(slow, prepend=False, append=False))
    lengths = ends[1::2] - ends[::2]
    if slow.mean() > 0.05 and np.count_nonzero(lengths >= length / 3) >= _RECURRING:
        return False
    spikes = lengths[lengths < _IN_A_ROW].sum() / len(logs)
    return bool(len(logs) * spikes**length < risk)


def _creep(logs: Floats, least: float) -> list[Slowdown]:
    """A rise too even to have a step: each quarter is above the last, and the ends far apart."""
    if len(logs) < 8:
        return []
    quarters = np.array_split(logs, 4)
    medians = [float(np.median(each)) for each in quarters]
    rise = medians[-1] - medians[0]
    noise = float(np.median(abs(np.diff(logs))))
    apart = np.quantile(quarters[-1], 0.1) - np.quantile(quarters[0], 0.9) > max(
        rise / 3, 4 * noise
    )
    if rise > max(math.log(_CREEP), least) and apart and medians == sorted(medians):
        return [Slowdown(len(quarters[0]), len(logs) - 1, medians[0], medians[-1], gradual=True)]
    return []


def _at_the_end(logs: Floats, least: float, risk: float) -> list[Slowdown]:
    """The last run or two, if they are far beyond the noise, and the runs before have no such."""
    too_short_for_a_step = len(logs) < 2 * _IN_A_ROW
    for first in range(_FEWEST_BEFORE if too_short_for_a_step else len(logs) - 2, len(logs)):
        earlier, low = logs[:first], logs[first:].min()
        recent = earlier[-_MEMORY:]
        (level,), spread = _usual(recent[None])
        (margin,) = _margin(spread * math.sqrt(1 + 1 / len(recent)), len(recent), risk)
        rare = np.mean(earlier[-10 * _MEMORY :] > (level + low) / 2) ** (len(logs) - first) < risk
        if low - level > max(margin, least, math.log(_ALONE)) and rare:
            return [Slowdown(first, len(logs) - 1, float(level), float(np.median(logs[first:])))]
    return []
