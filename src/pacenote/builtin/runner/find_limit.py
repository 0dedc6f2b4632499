"""The search for the highest rate at which a workload keeps its SLA."""

from collections.abc import Generator
from typing import Annotated, NotRequired

from pacenote import runner
from pacenote.builtin.runner.shapes import Arrivals, Positive, schedule_of
from pacenote.errors import PacenoteError
from pacenote.runner import LoadStep, Ramp, Schedule
from pacenote.typeutils import Field

# A workload that fails at any rate must not be probed for ever.
_LOWEST_SHARE_OF_START = 1 / 8
_SAME_SPEED = 1.25
"""A target whose times grow by less than this factor has not slowed down."""
_LONGEST_PROBE = 4
"""In durations. A probe that lacks data is lengthened up to this, if the result depends on it."""


class FindLimitConfig(Arrivals):
    """
    :param max_rps: The upper bound: no probe has a higher rate.
    :param start: The first rate. By default, a sixteenth of max_rps.
    :param step: How much the rate rises after a probe that held. By default it doubles.
    :param duration: Seconds that each probe lasts.
    :param precision: Stop when the rate that broke is within this percentage of the rate that held.
    """

    max_rps: Positive
    start: NotRequired[Positive]
    step: NotRequired[Positive]
    duration: Positive
    precision: Annotated[float, Field(ge=0.1)]


@runner.configure(name="find_limit")
class FindLimit(runner.ScenarioRunner):
    """Raise the rate until the SLA breaks, then narrow down on the highest rate that holds.

    Each rate is a probe, judged on its own. The verdict is that of the highest probe that held.
    """

    config: FindLimitConfig
    DEFAULT_CONFIG = {"duration": 10, "precision": 5}

    def schedule(self) -> Schedule:
        bound = self.config["max_rps"]
        start = self.config.get("start", bound / 16)
        if start > bound:
            raise PacenoteError(
                f"The search starts at {start:g}, above its max_rps of {bound:g}.",
                hint="Lower start, or raise max_rps.",
            )
        return self._probe(start, self.config["duration"])

    def schedules(self) -> Generator[Schedule, LoadStep, str]:
        bound = self.config["max_rps"]
        precision = self.config["precision"] / 100
        start = rate = self.schedule().rate[0].start
        seconds = self.config["duration"]
        held, broke, reason = 0.0, 0.0, ""
        probes: dict[float, LoadStep] = {}
        while True:
            outcome = probes[rate] = yield self._probe(rate, seconds)
            if outcome.passed:
                held = rate
            elif outcome.broken and _generator_gave_out(outcome):
                return (
                    f"{_at_least(held)}: the load generator gave out first, at {_shown(rate)}. "
                    f"{outcome.bottleneck}"
                )
            elif outcome.broken:
                broke, reason = rate, ", ".join(outcome.broken)

            # A probe that only lacked data guides the search as one that held, but proves nothing.
            low = max((each for each, probe in probes.items() if not probe.broken), default=0.0)
            if not broke and low < bound:
                rate = min(low + self.config.get("step", low), bound)
            elif not low and broke <= start * _LOWEST_SHARE_OF_START:
                return f"No rate held: even {_shown(broke)} broke {reason}."
            elif broke - low > low * precision:
                rate = (low + broke) / 2
            elif low > held:
                lasted = probes[low].schedule.duration or seconds
                if lasted >= _LONGEST_PROBE * self.config["duration"]:
                    lacking = (each.name for each in probes[low].criteria if each.lacks_data)
                    return (
                        f"{_at_least(held)}: {lasted:g} s at {_shown(low)} gave no data for "
                        f"{', '.join(lacking)}"
                        + (f"; {_shown(broke)} broke {reason}." if broke else ".")
                    )
                rate, seconds = low, max(seconds, 2 * lasted)
            elif not broke:
                return f"{_at_least(held)}: the SLA held up to max_rps."
            elif _only_held_back(probes[broke], probes[min(probes)]):
                return (
                    f"{_at_least(held)}: at {_shown(broke)} the target was "
                    "no slower, but max_concurrency held the load back."
                )
            else:
                return (
                    f"The highest rate that held is {_shown(held)}; {_shown(broke)} broke {reason}."
                )

    def _probe(self, rate: float, seconds: float) -> Schedule:
        return schedule_of(
            self.config, duration=seconds, rate=(Ramp(None, rate, rate),), probe=True
        )


def _at_least(held: float) -> str:
    return f"The limit is at least {_shown(held)}" if held else "No limit was found"


def _generator_gave_out(probe: LoadStep) -> bool:
    """Whether the generator, and not the target, may be why the probe failed."""
    summary = probe.summary
    if probe.generator_errors:
        return True
    if not (probe.bottleneck and summary and summary.lateness and summary.latency):
        return bool(probe.bottleneck)
    # A few late starts are not the cause if the target's own time was many times as long.
    return probe.cpu >= 0.9 or summary.lateness.p95 > summary.latency.p95 / 5


def _only_held_back(broken: LoadStep, gentlest: LoadStep) -> bool:
    """Whether arrivals queued in the generator, for a target that was as quick as ever."""
    after, before = (step.summary and step.summary.duration for step in (broken, gentlest))
    if not (broken.held_back and broken.failed == broken.not_started and after and before):
        return False
    return after.p95 <= _SAME_SPEED * before.p95


def _shown(rate: float) -> str:
    return f"{rate:.0f}/s" if rate >= 1000 else f"{rate:.4g}/s"
