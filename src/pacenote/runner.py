"""Runners: plugins that turn a config into schedules. One loop runs them all."""

from collections.abc import Callable, Generator
from typing import Annotated, Any, TypedDict

from pacenote import plugin
from pacenote._core.records.results import LoadStep
from pacenote._core.records.schedule import Ramp, Schedule
from pacenote.typeutils import Field

__all__ = ["CommonConfig", "LoadStep", "Ramp", "ScenarioRunner", "Schedule", "configure"]

configure = plugin.configure

_Seconds = Annotated[float, Field(ge=0)]


class _Warmup(TypedDict, total=False):
    duration: _Seconds
    times: Annotated[int, Field(ge=0)]


class CommonConfig(TypedDict, total=False):
    """The keys that every runner takes, whether or not it declares them.

    :param timeout: Seconds after which an iteration fails; 0 for no limit.
    :param warmup: Load before the measured load: seconds, or a duration or a count of iterations.
        It is stored and shown, but left out of statistics and SLAs.
    """

    timeout: _Seconds
    warmup: _Seconds | Annotated[_Warmup, Field(min_length=1, max_length=1)]


@plugin.base()
class ScenarioRunner(plugin.Configurable):
    """Define ``schedule``, or ``schedules`` where later load depends on earlier results."""

    KIND = "runner"

    _UNDECLARED_CONFIG = dict

    def __init__(self, task: Any, config: Any) -> None:
        self.task = task
        self.config = self.with_defaults(config)

    def schedule(self) -> Schedule:
        """The load, or its first step. Raise ``PacenoteError`` to refuse the config."""
        raise NotImplementedError(f"{type(self).__name__} has no schedule() method.")

    def schedules(self) -> Generator[Schedule, LoadStep, str | None]:
        """Yield each step of the load and receive how it went. May return a conclusion."""
        yield self.schedule()
        return None


# Rally's runners call the next two by these names. ``compat.driven`` fills this in.
_run_once: dict[str | None, Callable[[], dict[str, Any]]] = {}


def _run_scenario_once(cls: Any, method_name: str, context_obj: Any, *args: Any, **kw: Any) -> Any:
    """Run one iteration, with its own context and arguments."""
    return _run_once[context_obj.get("nested_run")]()


def _get_scenario_context(*args: Any) -> Any:
    """The loop narrows the context, so the last argument comes back as it is."""
    return args[-1]
