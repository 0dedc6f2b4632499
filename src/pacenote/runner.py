"""Runners: plugins that turn a config into schedules. One loop runs them all."""

import collections
import threading
from collections.abc import Callable, Generator, Mapping
from typing import Any, ClassVar, TypeVar

from pacenote import plugin
from pacenote._core.calling import finish
from pacenote._core.records.results import LoadStep
from pacenote._core.records.schedule import Ramp, Schedule

__all__ = ["LoadStep", "Ramp", "ScenarioRunner", "Schedule", "configure"]

R = TypeVar("R", bound="type[ScenarioRunner]")

Result = dict[str, Any]

_SECONDS = {"type": "number", "minimum": 0}
_TIMEOUT_SCHEMA = {
    **_SECONDS,
    "description": "Seconds after which an iteration fails; 0 for no limit.",
}
WARMUP_SCHEMA = {
    "description": "Load before the measured load: seconds, or a duration or a count of "
    "iterations. It is stored and shown, but left out of statistics and SLAs.",
    "anyOf": [
        _SECONDS,
        {
            "type": "object",
            "properties": {"duration": _SECONDS, "times": {"type": "integer", "minimum": 0}},
            "minProperties": 1,
            "maxProperties": 1,
            "additionalProperties": False,
        },
    ],
}


@plugin.base()
class ScenarioRunner(plugin.Plugin):
    """Define ``schedule``, or ``schedules`` where later load depends on earlier results."""

    KIND = "runner"

    CONFIG_SCHEMA: ClassVar[Mapping[str, Any]] = {"type": "object"}

    def __init__(self, task: Any, config: Mapping[str, Any]) -> None:
        self.task = task
        self.config = config

    @classmethod
    def config_schema(cls) -> Mapping[str, Any]:
        """``CONFIG_SCHEMA``, with the keys ``timeout`` and ``warmup``, which every runner takes."""
        properties = {**cls.CONFIG_SCHEMA.get("properties", {}), "warmup": WARMUP_SCHEMA}
        properties.setdefault("timeout", _TIMEOUT_SCHEMA)
        return {**cls.CONFIG_SCHEMA, "properties": properties}

    def schedule(self) -> Schedule:
        """The load, or its first step. Raise ``PacenoteError`` to refuse the config."""
        if not hasattr(self, "_run_scenario"):
            raise NotImplementedError
        return Schedule(driven=True)

    def schedules(self) -> Generator[Schedule, LoadStep, str | None]:
        """Yield each step of the load and receive how it went. May return a conclusion."""
        yield self.schedule()
        return None

    def drive(
        self, run_once: Callable[[], Result], aborted: threading.Event, *workload: Any
    ) -> None:
        """In a worker, call the ``_run_scenario`` of a runner that was written for Rally."""
        _driving[:] = [run_once]
        self.aborted = aborted
        self.event_queue = self.result_queue = collections.deque[Any](maxlen=0)
        cls, context, args = workload
        finish(self._run_scenario(cls, "run", context, args))  # type: ignore[attr-defined]

    def _send_result(self, result: Result) -> None:
        """Rally's runners report each result. Here it was recorded as its iteration ended."""


_driving: list[Callable[[], Result]] = []


def _run_scenario_once(*args: Any, **kwargs: Any) -> Result:
    """For Rally's runners: run one iteration, with its own context and arguments."""
    return _driving[0]()


def _get_scenario_context(*args: Any) -> Any:
    """For Rally's runners. The loop narrows the context, so the last argument comes back as is."""
    return args[-1]


def configure(name: str, platform: str = "default") -> Callable[[R], R]:
    return plugin.configure(name, platform)
