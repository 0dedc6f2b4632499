"""Scenarios and a context that touch nothing, for trying out tasks, SLAs and reports."""

import random
from typing import Annotated, Any, TypedDict

from pacenote import atomic, context, scenario, waiting
from pacenote.errors import ContextError, PacenoteError
from pacenote.typeutils import Field

Seconds = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]


class DummyScenarioException(PacenoteError):
    """The failure that a task asked for."""


@scenario.configure(name="Dummy.dummy")
class Dummy(scenario.Scenario):
    def run(self, sleep: Seconds = 0, **kwargs: Any) -> None:
        """Sleep inside the action "bar", which is inside "foo".

        :param sleep: seconds to sleep
        :param kwargs: ignored
        """
        with atomic.ActionTimer(self, "foo"), atomic.ActionTimer(self, "bar"):
            waiting.sleep(sleep)


@scenario.configure(name="Dummy.failure")
class FailsWhenAsked(scenario.Scenario):
    def run(
        self, sleep: Seconds = 0.1, from_iteration: int = 0, to_iteration: int = 0, each: int = 1
    ) -> None:
        """Fail in chosen iterations.

        :param sleep: seconds that each iteration takes
        :param from_iteration: the first iteration that may fail, counting from 1
        :param to_iteration: the last iteration that may fail
        :param each: fail those whose number is a multiple of this; 0 fails none
        """
        waiting.sleep(sleep)
        number = self.context["iteration"]
        if each and number % each == 0 and from_iteration <= number <= to_iteration:
            raise DummyScenarioException("Expected failure")


@scenario.configure(name="Dummy.dummy_exception")
class AlwaysFails(scenario.Scenario):
    def run(
        self,
        size_of_message: Annotated[int, Field(ge=1, le=10_000_000)] = 1,
        sleep: Seconds = 1,
        message: str = "",
    ) -> None:
        """Sleep, then fail.

        :param size_of_message: the length of the error's text, if no message is given
        :param sleep: seconds before the failure
        :param message: the error's text
        """
        waiting.sleep(sleep)
        raise DummyScenarioException(message or "M" * size_of_message)


@scenario.configure(name="Dummy.dummy_exception_probability")
class FailsByChance(scenario.Scenario):
    def run(self, exception_probability: Probability = 0.5) -> None:
        """Fail at random.

        :param exception_probability: the chance that an iteration fails
        """
        if random.random() < exception_probability:
            raise DummyScenarioException(f"Failed by a chance of {exception_probability}")


@scenario.configure(name="Dummy.dummy_random_fail_in_atomic")
class FailsInActions(scenario.Scenario):
    def run(self, exception_probability: Probability = 0.5) -> None:
        """Fail at random inside one of two pairs of nested actions.

        :param exception_probability: shared evenly among the four actions; 1 always fails
        """
        chance = 1 if exception_probability == 1 else exception_probability / 4

        def take_chance() -> None:
            if random.random() < chance:
                raise KeyError("Failed by chance")

        for _ in range(2):
            with atomic.ActionTimer(self, "dummy_fail_test"):
                take_chance()
                with atomic.ActionTimer(self, "dummy_fail_inner_test"):
                    take_chance()


@scenario.configure(name="Dummy.dummy_random_action")
class RandomActions(scenario.Scenario):
    def run(self, actions_num: Count = 5, sleep_min: Seconds = 0, sleep_max: Seconds = 0) -> None:
        """Run actions that each take a random time.

        :param actions_num: how many actions, named from "action_0" on
        :param sleep_min: the least seconds that one takes
        :param sleep_max: the most seconds that one takes
        """
        for number in range(actions_num):
            with atomic.ActionTimer(self, f"action_{number}"):
                waiting.sleep(random.uniform(sleep_min, sleep_max))


@scenario.configure(name="Dummy.dummy_timed_atomic_actions")
class TimedActions(scenario.Scenario):
    def run(self, number_of_actions: Count = 5, sleep_factor: Seconds = 1) -> None:
        """Run actions of known lengths: "action_N" takes N times the factor.

        :param number_of_actions: how many actions, named from "action_0" on
        :param sleep_factor: the seconds by which each is longer than the one before
        """
        for number in range(number_of_actions):
            with atomic.ActionTimer(self, f"action_{number}"):
                waiting.sleep(number * sleep_factor)


@scenario.configure(name="Dummy.dummy_output")
class Charts(scenario.Scenario):
    def run(self, random_range: Annotated[int, Field(ge=1)] = 25) -> None:
        """Add a chart of each kind to the report, filled with random numbers.

        :param random_range: the largest number
        """

        def number() -> int:
            return random.randint(1, random_range)

        def pairs(*keys: str | int) -> list[list[Any]]:
            return [[key, number()] for key in keys]

        def numbered(word: str, count: int) -> list[list[Any]]:
            return pairs(*(f"{word} {n + 1}" for n in range(count)))

        axes = {"label": "Random units", "axis_label": "Position"}
        for additive in (
            _chart("Additive StatsTable", pairs("foo stat", "bar stat", "spam stat")),
            _chart("Additive StackedArea (no description)", numbered("foo", 6), label="Foo units"),
            _chart("Additive Lines", numbered("bar", 3), label="Bar units"),
            _chart("Additive Pie", numbered("spam", 3)),
        ):
            self.add_output(additive=additive)

        lines = [[name, pairs(*range(1, 8))] for name in ("Foo", "Bar", "Spam")]
        areas = [[name, pairs(*range(50))] for name in ("alpha", "beta", "gamma")]
        slices = pairs("delta", "epsilon", "zeta", "theta", "lambda", "omega")
        text = [f"Line {n + 1} holds the number {number()}." for n in range(4)]
        table = {
            "cols": [f"{name} column" for name in ("mu", "xi", "pi", "tau", "chi")],
            "rows": [
                [f"{name} row", *(number() for _ in range(4))]
                for name in ("iota", "nu", "rho", "phi", "psi")
            ],
        }
        for complete in (
            _chart("Complete Lines", lines, **axes),
            _chart("Complete StackedArea", areas, **axes),
            {"title": "Arbitrary Text", "chart_plugin": "TextArea", "data": text},
            _chart("Complete Pie (no description)", slices),
            _chart("Complete Table", table),
        ):
            self.add_output(complete=complete)


def _chart(title: str, data: Any, **labels: str) -> dict[str, Any]:
    """The second word of ``title`` names the kind of chart."""
    kind = title.split()[1]
    if not title.endswith("(no description)"):
        labels["description"] = f"Random numbers in a chart of the kind {kind}"
    return {"title": title, "chart_plugin": kind, "data": data, **labels}


class DummyConfig(TypedDict, total=False):
    fail_setup: Annotated[bool, Field(description="Fail in the set-up.")]
    fail_cleanup: Annotated[bool, Field(description="Fail in the cleanup.")]


@context.configure(name="dummy_context", order=750)
class DummyContext(context.Context):
    """Set up nothing, and fail if asked to."""

    PROVIDES = ()
    config: DummyConfig

    def setup(self) -> None:
        if self.config.get("fail_setup"):
            raise ContextError("The set-up failed, as fail_setup asks.")

    def cleanup(self) -> None:
        if self.config.get("fail_cleanup"):
            raise ContextError("The cleanup failed, as fail_cleanup asks.")
