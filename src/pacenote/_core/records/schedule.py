"""When iterations are due: plain data, from which each worker computes its own share."""

import math

import msgspec


class Ramp(msgspec.Struct, frozen=True):
    """A level that moves evenly from ``start`` to ``end``. Equal ends make a hold."""

    seconds: float | None
    """None holds ``start`` until the schedule ends for another reason."""
    start: float
    end: float


class Schedule(msgspec.Struct, frozen=True, kw_only=True):
    """One stretch of load. It ends at ``times`` or at ``duration``, whichever comes first."""

    times: int | None = None
    duration: float | None = None
    """Seconds after which no iteration starts. Those under way still finish."""
    concurrency: int = 1
    """The most iterations under way at once."""
    rate: tuple[Ramp, ...] = ()
    """Arrivals a second. Without it the load is closed: an iteration starts as one ends."""
    poisson: bool = False
    levels: tuple[Ramp, ...] = ()
    """For closed load, the concurrency over time."""
    timeout: float | None = None
    max_workers: int | None = None
    warmup: bool = False
    """Stored and shown, but left out of statistics and SLAs."""
    probe: bool = False
    """Judged on its own. The workload's verdict is that of the last probe that held."""

    def arrivals_by(self, seconds: float) -> float:
        """The area under the rate up to that moment."""
        total = 0.0
        for ramp in self.rate:
            span = min(seconds, math.inf if ramp.seconds is None else ramp.seconds)
            slope = (ramp.end - ramp.start) / ramp.seconds if ramp.seconds else 0.0
            total += span * (ramp.start + slope * span / 2)
            seconds -= span
        return total

    @property
    def at_once(self) -> int:
        """How many iterations are meant to run at once. 0 under a rate, which sets no number."""
        return 0 if self.rate else min(self.concurrency, self.times or self.concurrency)

    @property
    def planned(self) -> int | None:
        """How many iterations it has, where that is known beforehand."""
        if self.duration is None:
            return self.times
        if not self.rate or self.poisson:
            return None
        # The first arrival is at zero, and none is at the very end.
        arrivals = math.ceil(self.arrivals_by(self.duration) - 1e-9)
        return arrivals if self.times is None else min(arrivals, self.times)
