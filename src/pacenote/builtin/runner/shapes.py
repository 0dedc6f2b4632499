"""The shapes of load. Each only describes a schedule."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Generic, NotRequired, Required, TypeVar

from typing_extensions import TypedDict

from pacenote import runner
from pacenote.errors import PacenoteError
from pacenote.runner import Ramp, Schedule
from pacenote.typeutils import Field

UNBOUNDED = 100_000
"""Iterations under way at once when the task sets no limit. Slots are only made when needed."""
_MOST_STAIRS = 1000

N = TypeVar("N")

Positive = Annotated[float, Field(gt=0)]
Times = Annotated[int, Field(ge=1, description="How many iterations to run.")]
Concurrency = Annotated[int, Field(ge=1, description="How many iterations are under way at once.")]


class _Placement(TypedDict, total=False):
    max_cpu_count: Annotated[
        int, Field(ge=1, description="The most worker processes. By default, one for each core.")
    ]


class Arrivals(_Placement, total=False):
    """
    :param max_concurrency: The most iterations under way at once. One that is due waits for a
        slot, and the wait counts towards its latency. By default none has to wait.
    :param poisson: Space arrivals at random, as independent users do. By default they are even.
    """

    max_concurrency: Annotated[int, Field(ge=1)]
    poisson: bool


def schedule_of(config: Mapping[str, Any], **shape: Any) -> Schedule:
    """A schedule of that shape, with the keys that runners share taken from ``config``."""
    # JSON Schema takes 2.0 for an integer.
    workers = config.get("max_cpu_count")
    if shape.get("rate"):
        shape["concurrency"] = int(config.get("max_concurrency", UNBOUNDED))
        shape["poisson"] = config.get("poisson", False)
    return Schedule(max_workers=workers and int(workers), **shape)


class SerialConfig(TypedDict, closed=False):
    times: Times


@runner.configure(name="serial")
class Serial(runner.ScenarioRunner):
    """Run iterations one after another. Keys other than these are ignored."""

    config: SerialConfig
    DEFAULT_CONFIG = {"times": 1}

    def schedule(self) -> Schedule:
        return Schedule(times=int(self.config["times"]))


class ConstantConfig(_Placement):
    times: Times
    concurrency: Concurrency


@runner.configure(name="constant")
class Constant(runner.ScenarioRunner):
    """Run a number of iterations, starting one as soon as another ends."""

    config: ConstantConfig
    DEFAULT_CONFIG = {"times": 1, "concurrency": 1}

    def schedule(self) -> Schedule:
        times, concurrency = int(self.config["times"]), int(self.config["concurrency"])
        if concurrency > times:
            raise PacenoteError(
                f"A concurrency of {concurrency} cannot be reached when times is {times}.",
                hint="Raise times, or lower concurrency.",
            )
        return schedule_of(self.config, times=times, concurrency=concurrency)


class ForDurationConfig(_Placement):
    """
    :param duration: Seconds during which iterations start; those under way then finish. With 0,
        as many run as the concurrency.
    """

    duration: Annotated[float, Field(ge=0)]
    concurrency: Concurrency


@runner.configure(name="constant_for_duration")
class ConstantForDuration(runner.ScenarioRunner):
    """Run iterations for a time, starting one as soon as another ends."""

    config: ForDurationConfig
    DEFAULT_CONFIG = {"concurrency": 1, "timeout": 600}

    def schedule(self) -> Schedule:
        duration, concurrency = self.config["duration"], int(self.config["concurrency"])
        return schedule_of(self.config, duration=duration, concurrency=concurrency)


class Stairs(TypedDict):
    """
    :param start: The first rate.
    :param end: The last rate, which then holds.
    :param step: How much the rate rises each time.
    :param duration: Seconds between two rises; by default 1.
    """

    start: Positive
    end: Positive
    step: Positive
    duration: NotRequired[Positive]


class RateConfig(Arrivals, total=False):
    """
    :param rps: Iterations started a second, by all workers together: steady, or rising in steps.
    :param duration: Seconds during which iterations start.
    """

    rps: Required[Positive | Stairs]
    times: Times
    duration: Positive


@runner.configure(name="rps")
class Rate(runner.ScenarioRunner):
    """Start iterations at a set rate, however long they take.

    The load ends at ``times`` or at ``duration``, whichever comes first.
    """

    config: RateConfig

    def schedule(self) -> Schedule:
        rps = self.config["rps"]
        times, duration = self.config.get("times"), self.config.get("duration")
        if times is None and duration is None:
            raise PacenoteError("The load has no end.", hint="Give times, duration or both.")
        rate = _stairs(**rps) if isinstance(rps, dict) else (_hold(None, rps),)
        return schedule_of(self.config, times=times and int(times), duration=duration, rate=rate)


def _hold(seconds: float | None, level: float) -> Ramp:
    return Ramp(seconds, level, level)


def _stairs(start: float, end: float, step: float, duration: float = 1) -> tuple[Ramp, ...]:
    if end < start:
        raise PacenoteError(
            f"The rate ends at {end:g}, below its start of {start:g}.",
            hint="For a falling rate, use the runner 'stages'.",
        )
    count = (end - start) / step
    if count > _MOST_STAIRS:  # each is then under a thousandth of the rise
        return Ramp(count * duration, start, end), _hold(None, end)
    stairs = (_hold(duration, start + n * step) for n in range(math.ceil(count - 1e-9)))
    return *stairs, _hold(None, end)


class Slope(TypedDict, Generic[N]):
    """
    :param start: Where the ramp begins. By default, where the last stage ended, or 0.
    :param end: Where the ramp ends.
    """

    start: NotRequired[N]
    end: N


_Rate = Annotated[float, Field(ge=0)]
_Count = Annotated[int, Field(ge=0)]


class Stage(TypedDict, total=False):
    """
    :param duration: Seconds that the stage lasts.
    :param rps: Iterations started a second: a level to hold, or a ramp.
    :param concurrency: Iterations under way at once: a level to hold, or a ramp.
    """

    duration: Required[Positive]
    rps: _Rate | Slope[_Rate]
    concurrency: _Count | Slope[_Count]


class StagesConfig(Arrivals):
    """
    :param stages: In order. A stage with only a duration holds the level before it.
    """

    stages: Annotated[list[Stage], Field(min_length=1)]


@runner.configure(name="stages")
class Stages(runner.ScenarioRunner):
    """Follow a series of ramps and holds, all of rate or all of concurrency."""

    config: StagesConfig

    def schedule(self) -> Schedule:
        stages = self.config["stages"]
        units = {key for stage in stages for key in stage} - {"duration"}
        if len(units) > 1:
            raise PacenoteError(
                "The stages mix rps and concurrency.", hint="Use one of them in all stages."
            )
        unit = units.pop() if units else "rps"
        ramps: list[Ramp] = []
        for stage in stages:
            before = ramps[-1].end if ramps else 0
            level: Any = stage.get(unit, before)
            if isinstance(level, Mapping):
                ramps.append(Ramp(stage["duration"], level.get("start", before), level["end"]))
            else:
                ramps.append(_hold(stage["duration"], level))
        peak = max(max(ramp.start, ramp.end) for ramp in ramps)
        if not peak:
            raise PacenoteError(
                "The stages hold no load.", hint="Give one an rps or a concurrency above 0."
            )
        duration = sum(stage["duration"] for stage in stages)
        if unit == "rps":
            return schedule_of(self.config, duration=duration, rate=tuple(ramps))
        if misplaced := sorted(self.config.keys() & {"max_concurrency", "poisson"}):
            raise PacenoteError(
                f"Stages of concurrency take no {' or '.join(misplaced)}.",
                hint="Remove it, or give the stages an rps.",
            )
        return schedule_of(
            self.config, duration=duration, concurrency=int(peak), levels=tuple(ramps)
        )
