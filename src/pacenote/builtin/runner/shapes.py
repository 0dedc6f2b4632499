"""The shapes of load. Each only describes a schedule."""

import math
from collections.abc import Mapping
from typing import Any

from pacenote import runner
from pacenote.builtin.config_schemas import Schema, integer, mapping, non_negative, positive
from pacenote.errors import PacenoteError
from pacenote.runner import Ramp, Schedule

UNBOUNDED = 100_000
"""Iterations under way at once when the task sets no limit. Slots are only made when needed."""
_MOST_STAIRS = 1000

_TIMES = integer("How many iterations to run.", default=1)
_CONCURRENCY = integer("How many iterations are under way at once.", default=1)
_TIMEOUT = non_negative("Seconds after which an iteration fails; 0 for no limit.", default=0)
_PLACEMENT = {
    "timeout": _TIMEOUT,
    "max_cpu_count": integer("The most worker processes. By default, one for each core."),
}
RATE_KEYS = {
    "max_concurrency": integer(
        "The most iterations under way at once. One that is due waits for a slot, and the wait "
        "counts towards its latency. By default none has to wait."
    ),
    "poisson": {
        "type": "boolean",
        "default": False,
        "description": "Space arrivals at random, as independent users do, rather than evenly.",
    },
    **_PLACEMENT,
}


def schedule_of(config: Mapping[str, Any], **shape: Any) -> Schedule:
    """A schedule of that shape, with the keys that runners share taken from ``config``."""
    # JSON Schema takes 2.0 for an integer.
    workers = config.get("max_cpu_count")
    if shape.get("rate"):
        shape["concurrency"] = int(config.get("max_concurrency", UNBOUNDED))
        shape["poisson"] = config.get("poisson", False)
    return Schedule(max_workers=workers and int(workers), **shape)


@runner.configure(name="serial")
class Serial(runner.ScenarioRunner):
    """Run iterations one after another. Keys other than these are ignored."""

    CONFIG_SCHEMA = {"type": "object", "properties": {"times": _TIMES, "timeout": _TIMEOUT}}

    def schedule(self) -> Schedule:
        return Schedule(times=int(self.config.get("times", 1)))


@runner.configure(name="constant")
class Constant(runner.ScenarioRunner):
    """Run a number of iterations, starting one as soon as another ends."""

    CONFIG_SCHEMA = mapping(times=_TIMES, concurrency=_CONCURRENCY, **_PLACEMENT)

    def schedule(self) -> Schedule:
        times, concurrency = (int(self.config.get(key, 1)) for key in ("times", "concurrency"))
        if concurrency > times:
            raise PacenoteError(
                f"A concurrency of {concurrency} cannot be reached when times is {times}.",
                hint="Raise times, or lower concurrency.",
            )
        return schedule_of(self.config, times=times, concurrency=concurrency)


@runner.configure(name="constant_for_duration")
class ConstantForDuration(runner.ScenarioRunner):
    """Run iterations for a time, starting one as soon as another ends."""

    CONFIG_SCHEMA = mapping(
        "duration",
        duration=non_negative(
            "Seconds during which iterations start; those under way then finish. "
            "With 0, as many run as the concurrency."
        ),
        concurrency=_CONCURRENCY,
        **{**_PLACEMENT, "timeout": {**_TIMEOUT, "default": 600}},
    )

    def schedule(self) -> Schedule:
        return schedule_of(
            self.config,
            timeout=None if "timeout" in self.config else 600,
            duration=self.config["duration"],
            concurrency=int(self.config.get("concurrency", 1)),
        )


@runner.configure(name="rps")
class Rate(runner.ScenarioRunner):
    """Start iterations at a set rate, however long they take.

    The load ends at ``times`` or at ``duration``, whichever comes first.
    """

    CONFIG_SCHEMA = mapping(
        "rps",
        rps={
            "description": "Iterations started a second, by all workers together.",
            "anyOf": [
                positive("A steady rate."),
                mapping(
                    *("start", "end", "step"),
                    start=positive("The first rate."),
                    end=positive("The last rate, which then holds."),
                    step=positive("How much the rate rises each time."),
                    duration=positive("Seconds between two rises.", default=1),
                ),
            ],
        },
        times=integer("How many iterations to run."),
        duration=positive("Seconds during which iterations start."),
        **RATE_KEYS,
    )

    def schedule(self) -> Schedule:
        rps, times, duration = (self.config.get(key) for key in ("rps", "times", "duration"))
        if times is None and duration is None:
            raise PacenoteError("The load has no end.", hint="Give times, duration or both.")
        rate = _stairs(**rps) if isinstance(rps, Mapping) else (_hold(None, self.config["rps"]),)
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


def _level(description: str, number_type: str) -> Schema:
    def number(description: str) -> Schema:
        return non_negative(description, type=number_type)

    ramp = mapping(
        "end",
        start=number("Where the ramp begins. By default, where the last stage ended, or 0."),
        end=number("Where the ramp ends."),
    )
    return {"description": description, "anyOf": [number("A level to hold."), ramp]}


@runner.configure(name="stages")
class Stages(runner.ScenarioRunner):
    """Follow a series of ramps and holds, all of rate or all of concurrency."""

    CONFIG_SCHEMA = mapping(
        "stages",
        stages={
            "type": "array",
            "minItems": 1,
            "description": "In order. A stage with only a duration holds the level before it.",
            "items": mapping(
                "duration",
                duration=positive("Seconds that the stage lasts."),
                rps=_level("Iterations started a second.", "number"),
                concurrency=_level("Iterations under way at once.", "integer"),
            ),
        },
        **RATE_KEYS,
    )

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
            level = stage.get(unit, before)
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
