"""Asks a runner for its schedules, checks each, and adds what every runner takes."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from pacenote._core.calling import call, finish
from pacenote._core.records.plain import plain
from pacenote._core.records.results import LoadStep
from pacenote._core.records.schedule import Ramp, Schedule
from pacenote.errors import PluginError
from pacenote.runner import ScenarioRunner

_WARMUP_SHARE = 0.1
"""Of a ramp's level, where the load begins at nothing or at its peak."""


class Schedules:
    def __init__(self, cls: type[ScenarioRunner], task: Any, config: Mapping[str, Any]) -> None:
        self._config = config = cls.with_defaults(config)
        self.pacer: Any = None
        """Makes the pacer of a runner that starts iterations itself, in place of a schedule's."""
        if hasattr(cls, "_run_scenario") and cls.schedule is ScenarioRunner.schedule:
            from pacenote.compat.driven import Driven

            self.pacer = functools.partial(Driven, cls, config)
            self._steps = (each for each in [Schedule()])
        else:
            self._steps = call(lambda: cls(task, config).schedules())
        self.conclusion = ""
        """What the runner said when it had no more."""
        first = self.after(None)
        if first is None:
            raise PluginError("The runner's schedules() gave no schedule.")
        self.first = first
        self.warmup = _warmup(first, config.get("warmup", 0))
        counts = [first.planned, self.warmup.planned if self.warmup else 0]
        known = cls.schedules is ScenarioRunner.schedules and None not in counts
        self.planned_iterations = sum(filter(None, counts)) if known else None

    def after(self, step: LoadStep | None) -> Schedule | None:
        ended, given = call(self._advance, step)
        if ended:
            self.conclusion = str(given or "")
            return None
        schedule, timeout = _checked(given), self._config.get("timeout")
        if schedule.timeout is None and isinstance(timeout, int | float) and timeout > 0:
            return replace(schedule, timeout=timeout)
        return schedule

    def _advance(self, step: LoadStep | None) -> tuple[bool, Any]:
        steps: Any = self._steps
        try:
            return False, finish((steps.asend if hasattr(steps, "asend") else steps.send)(step))
        except (StopIteration, StopAsyncIteration) as end:
            return True, getattr(end, "value", None)


def _checked(given: Any) -> Schedule:
    if not isinstance(given, Schedule):
        raise PluginError(f"The runner gave a {type(given).__name__}, and not a Schedule.")
    try:
        schedule = msgspec.convert(plain(given, "The runner's Schedule"), Schedule, strict=False)
    except msgspec.ValidationError as error:
        raise PluginError(f"The runner's Schedule cannot be used: {error}.") from None
    ramps = schedule.rate + schedule.levels
    figures = [schedule.times, schedule.duration, schedule.timeout]
    figures += [figure for ramp in ramps for figure in msgspec.structs.astuple(ramp)]
    if min(figure or 0 for figure in figures) < 0 or schedule.concurrency < 1:
        raise PluginError("The runner's Schedule has a negative figure, or a concurrency below 1.")
    return schedule


def _warmup(first: Schedule, asked: Any) -> Schedule | None:
    """At the load's first level above 0, or a share of it if a ramp starts at 0 or its peak."""
    asked = asked if isinstance(asked, Mapping) else {"duration": asked}
    if not any(asked.values()):
        return None
    levels = [level for ramp in first.rate or first.levels for level in (ramp.start, ramp.end)]
    level = next(filter(None, levels), 0)
    if levels and min(levels) < max(levels) and levels[0] in (0, max(levels)):
        level *= _WARMUP_SHARE
    return replace(
        first,
        times=int(asked["times"]) if "times" in asked else None,
        duration=asked.get("duration"),
        rate=(Ramp(None, level, level),) if first.rate else (),
        levels=(),
        concurrency=max(math.ceil(level - 1e-9), 1) if first.levels else first.concurrency,
        warmup=True,
        probe=False,
    )
