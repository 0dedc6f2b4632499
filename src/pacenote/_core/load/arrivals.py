"""Pure functions of a schedule: when each iteration is due, and one worker's share."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator

import msgspec

from pacenote._core.records.schedule import Ramp, Schedule

LATE_SECONDS = 0.02
"""A later start than this is more than the jitter of a busy machine."""


class Share(msgspec.Struct, frozen=True):
    """One worker's place among those that run a schedule together."""

    position: int
    workers: int

    def of(self, total: int) -> int:
        return len(range(self.position, total, self.workers))

    def before(self, total: int) -> int:
        """How much of ``total`` the earlier workers have."""
        return self.position * (total // self.workers) + min(self.position, total % self.workers)


class Pacing(msgspec.Struct):
    """How one worker kept to its share of the arrivals."""

    last_number: int = 0
    last_start: float = 0.0
    not_started: int = 0
    late_at_limit: int = 0
    """Iterations that started late for want of a free slot."""
    late_for_lease: int = 0
    late_otherwise: int = 0


def arrivals(schedule: Schedule, share: Share, seed: int) -> Iterator[tuple[int, float]]:
    """The index, from 0, and the seconds from the start, of this worker's arrivals."""
    # An arrival is due when the area under the rate reaches its mark.
    marks: Iterable[float] = itertools.count(share.position, share.workers)
    count = schedule.planned
    if schedule.poisson:
        gaps = map(random.Random(seed).expovariate, itertools.repeat(1.0))
        marks = itertools.islice(itertools.accumulate(gaps), share.position, None, share.workers)
        count = schedule.times
    end = math.inf if schedule.duration is None else schedule.duration
    indexes = itertools.count(share.position, share.workers)
    for index, seconds in zip(indexes, moments(schedule.rate, marks), strict=False):
        if seconds > end or (count is not None and index >= count):
            return
        yield index, seconds


def moments(ramps: Iterable[Ramp], marks: Iterable[float]) -> Iterator[float]:
    """When the area under the ramps reaches each of the ascending marks."""
    remaining = iter(marks)
    mark = next(remaining, None)
    began = area_before = 0.0
    for ramp in ramps:
        slope = (ramp.end - ramp.start) / ramp.seconds if ramp.seconds else 0.0
        if ramp.seconds is None:
            area = math.inf if ramp.start else 0.0
        else:
            area = ramp.seconds * (ramp.start + ramp.end) / 2
        while mark is not None and (into := max(mark - area_before, 0.0)) < area:
            # Solves start * t + slope * t**2 / 2 = into, in the form that is stable at slope 0.
            speed = math.sqrt(max(ramp.start**2 + 2 * slope * into, 0.0))
            yield began + (2 * into / (ramp.start + speed) if into else 0.0)
            mark = next(remaining, None)
        began += ramp.seconds or 0.0
        area_before += area


def span(schedule: Schedule) -> float:
    """The seconds over which a schedule with a rate asks for its arrivals."""
    ends = [] if schedule.duration is None else [schedule.duration]
    if schedule.times is not None:
        ends += moments(schedule.rate, [schedule.times])
    return min(ends, default=sum(ramp.seconds or 0.0 for ramp in schedule.rate))


def concurrency_at(schedule: Schedule, seconds: float) -> int:
    """How many iterations a closed schedule wants under way at that moment."""
    level: float = schedule.concurrency
    for ramp in schedule.levels:
        if ramp.seconds is None or seconds < ramp.seconds:
            # Each whole level gets an equal share of the time, both ends included.
            first, last = math.ceil(ramp.start), math.ceil(ramp.end)
            steps = int((abs(last - first) + 1) * max(seconds, 0) / (ramp.seconds or math.inf))
            level = first + steps if last >= first else first - steps
            break
        seconds -= ramp.seconds
        level = ramp.end
    return min(math.ceil(level - 1e-9), schedule.concurrency)


def opening_count(schedule: Schedule) -> int:
    """How many iterations of a closed schedule the workers start without having to ask."""
    slots = concurrency_at(schedule, 0.0)
    return slots if schedule.times is None else min(slots, schedule.times)
