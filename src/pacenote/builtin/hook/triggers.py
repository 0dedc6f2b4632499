"""When a hook's action starts."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pacenote import hook
from pacenote.typeutils import Field
from pacenote.validation import ValidationError

Unit = Annotated[
    Literal["iteration", "time"],
    Field(description="Count iterations as they start, from 1, or seconds of load, from 0."),
]
Moment = Annotated[int, Field(ge=0)]


def _refuse_iteration_zero(config: Any, moment: int | None, *path: str | int) -> None:
    if config["unit"] == "iteration" and moment == 0:
        raise ValidationError("found 0, but iterations are counted from 1", path=path)


class _Counting(hook.HookTrigger):
    def _is_due(self, value: int) -> bool:
        raise NotImplementedError

    def get_listening_event(self) -> str:
        return str(self.config["unit"])

    def on_event(self, event_type: str, value: Any = None) -> bool:
        due = event_type == self.config["unit"] and self._is_due(value)
        return due and bool(super().on_event(event_type, value))


class EventConfig(TypedDict):
    unit: Unit
    at: Annotated[list[Moment], Field(min_length=1, description="The iterations or seconds.")]


@hook.configure(name="event")
class Event(_Counting):
    """Start the action at each of the listed iterations or seconds."""

    config: EventConfig

    @classmethod
    def check_config(cls, config: EventConfig) -> None:
        for position, moment in enumerate(config["at"]):
            _refuse_iteration_zero(config, moment, "at", position)
        if len(set(config["at"])) < len(config["at"]):
            raise ValidationError("expected no item to be repeated", path=("at",))

    @cached_property
    def _moments(self) -> frozenset[int]:
        return frozenset(self.config["at"])

    def _is_due(self, value: int) -> bool:
        return value in self._moments


class PeriodicConfig(TypedDict):
    """
    :param step: Iterations or seconds from one start to the next.
    :param start: The first time. By default, when the load begins.
    :param end: The last iteration or second at which it may start.
    """

    unit: Unit
    step: Annotated[int, Field(ge=1)]
    start: NotRequired[Moment]
    end: NotRequired[Annotated[int, Field(ge=1)]]


@hook.configure(name="periodic")
class Periodic(_Counting):
    """Start the action every so many iterations or seconds."""

    config: PeriodicConfig

    @classmethod
    def check_config(cls, config: PeriodicConfig) -> None:
        _refuse_iteration_zero(config, config.get("start"), "start")

    def _is_due(self, value: int) -> bool:
        config = self.config
        start = config.get("start", 1 if config["unit"] == "iteration" else 0)
        in_range = start <= value <= config.get("end", math.inf)
        return bool(in_range and (value - start) % config["step"] == 0)
