"""When a hook's action starts."""

import math
from functools import cached_property
from typing import Any

from pacenote import hook
from pacenote.builtin.config_schemas import Schema, integer, mapping

_UNIT = {
    "enum": ["iteration", "time"],
    "description": "Count iterations as they start, from 1, or seconds of load, from 0.",
}


def _iterations_from_one(**limits: Schema) -> Schema:
    return {
        "if": {"properties": {"unit": {"const": "iteration"}}, "required": ["unit"]},
        "then": {"properties": limits},
    }


class _Counting(hook.HookTrigger):
    def _is_due(self, value: int) -> bool:
        raise NotImplementedError

    def get_listening_event(self) -> str:
        return str(self.config["unit"])

    def on_event(self, event_type: str, value: Any = None) -> bool:
        due = event_type == self.config["unit"] and self._is_due(value)
        return due and bool(super().on_event(event_type, value))


@hook.configure(name="event")
class Event(_Counting):
    """Start the action at each of the listed iterations or seconds."""

    CONFIG_SCHEMA = {
        **mapping(
            *("unit", "at"),
            unit=_UNIT,
            at={
                "type": "array",
                "description": "The iterations or seconds.",
                "items": {"type": "integer", "minimum": 0},
                "minItems": 1,
                "uniqueItems": True,
            },
        ),
        **_iterations_from_one(at={"items": {"minimum": 1}}),
    }

    @cached_property
    def _moments(self) -> frozenset[int]:
        return frozenset(self.config["at"])

    def _is_due(self, value: int) -> bool:
        return value in self._moments


@hook.configure(name="periodic")
class Periodic(_Counting):
    """Start the action every so many iterations or seconds."""

    CONFIG_SCHEMA = {
        **mapping(
            *("unit", "step"),
            unit=_UNIT,
            step=integer("Iterations or seconds from one start to the next."),
            start=integer("The first time. By default, when the load begins.", minimum=0),
            end=integer("The last iteration or second at which it may start."),
        ),
        **_iterations_from_one(start={"minimum": 1}),
    }

    def _is_due(self, value: int) -> bool:
        config = self.config
        start = config.get("start", 1 if config["unit"] == "iteration" else 0)
        in_range = start <= value <= config.get("end", math.inf)
        return bool(in_range and (value - start) % config["step"] == 0)
