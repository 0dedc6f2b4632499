"""Scenarios: the code that one iteration runs."""

import random
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from pacenote import atomic, plugin
from pacenote._core import branches, clock
from pacenote._core.assertions import Assertions
from pacenote._core.naming import RandomNames
from pacenote._core.output import Output, add_charts
from pacenote.errors import PacenoteError, PluginError
from pacenote.ledger import Ledger
from pacenote.typeutils import ArgsOf, Field

__all__ = ["ArgsOf", "Field", "Scenario", "configure"]

S = TypeVar("S", bound="type[Scenario]")


@plugin.base()
class Scenario(plugin.Plugin, atomic.ActionTimerMixin, RandomNames, Assertions):
    """Define ``run``, as ``def`` or ``async def``. Its parameters are the task's ``args``.

    Each iteration gets a new instance, and its own view of the context and the arguments.
    """

    KIND = "scenario"

    SHARED_ARGS: ClassVar[tuple[str, ...]] = ()
    """Arguments that ``run`` never changes. Iterations get them as they are, and not as copies."""
    SPELLED_ARGS: ClassVar[tuple[str, ...]] = ()
    """Arguments whose values may become text or data. In these, an unquoted scalar that JSON would
    spell differently is ``{"$value": 1.1, "$written": "1.10"}``."""

    # Most iterations set neither, so they cost nothing until they are used.
    _idle_duration = 0.0
    _output: Output | None = None
    _given: Any = SimpleNamespace(identity=None, leased={})
    """For deferred values: the iteration's context, even if ``__init__`` keeps another."""

    if TYPE_CHECKING:

        def run(self, *args: Any, **kwargs: Any) -> Any: ...

    def __init__(self, context: dict[str, Any] | None = None) -> None:
        self.context = {} if context is None else context
        self._atomic_actions = []

    @classmethod
    def get_default_context(cls) -> dict[str, Any]:
        """The contexts that the scenario runs in even if the task does not name them."""
        return dict(cls._meta_get("default_context", {}))

    @classmethod
    def prepare_workload(cls, written: plugin.Written, context: Mapping[str, Any]) -> Any:
        """Read the arguments once for all iterations. ``run`` gets the result as ``prepared``.

        The checks before a run call it too, so it must create nothing. To refuse the task, raise
        ``InvalidInput``, or a ``PacenoteError`` with a ``path``.
        """

    @classmethod
    def _prepares(cls) -> bool:
        return cls._depth("prepare_workload") < cls.__mro__.index(Scenario)

    @classmethod
    def concurrency_per_worker(cls) -> int:
        """How many iterations at once one worker can carry without slowing them down.

        A workload starts no more workers than that makes necessary, unless the user asks.
        """
        return 1

    @classmethod
    def _get_doc(cls) -> str | None:
        return (cls.run.__doc__ if hasattr(cls, "run") else None) or cls.__doc__

    @property
    def task(self) -> Any:
        return self.context.get("task", {})

    @task.setter
    def task(self, value: Any) -> None:
        self.context["task"] = value

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.context)

    def sleep_between(
        self, min_sleep: float, max_sleep: float | None = None, atomic_delay: float = 0.1
    ) -> None:
        """Pause for a random time, which counts as idle time and not towards the duration.

        :param atomic_delay: the seconds between the moments at which a timeout can end the pause
        """
        asyncio = sys.modules.get("asyncio")
        if asyncio and asyncio._get_running_loop():
            raise PluginError(
                "sleep_between() would block the event loop, and every iteration on it.",
                hint="In async code, write 'await self.sleep_between_async(...)'.",
            )
        if seconds := _pause(min_sleep, max_sleep):
            start = clock.now()
            with branches.Pause(idle=True):
                while (left := start + seconds - clock.now()) > 0:
                    time.sleep(min(left, atomic_delay))
            self._idle_duration += clock.now() - start

    async def sleep_between_async(self, min_sleep: float, max_sleep: float | None = None) -> None:
        """:meth:`sleep_between` for an ``async def run``."""
        import asyncio

        if seconds := _pause(min_sleep, max_sleep):
            start, branch = clock.now(), branches.current.branch
            # On an event loop that is not watched, other tasks may be at work meanwhile.
            with branches.Pause(idle=True) if branch and branch.task else nullcontext():
                await asyncio.sleep(seconds)
            self._idle_duration += clock.now() - start

    def idle_duration(self) -> float:
        """The sum of its pauses so far."""
        return self._idle_duration

    def add_output(
        self, additive: Mapping[str, Any] | None = None, complete: Mapping[str, Any] | None = None
    ) -> None:
        """Add a chart to the report: ``additive`` across iterations, ``complete`` for this one.

        Each has a ``title``, a ``chart_plugin`` and ``data``, and may have a ``description``,
        a ``label`` and an ``axis_label``.
        """
        if self._output is None:
            self._output = {"additive": [], "complete": []}
        with atomic.untimed(self):  # the check walks all of the data
            add_charts(self._output, additive, complete)


def _pause(shortest: float, longest: float | None) -> float:
    if longest is None:
        longest = shortest
    if not 0 <= shortest <= longest:
        raise PacenoteError(
            f"Cannot sleep between {shortest} and {longest} seconds.",
            hint="They must satisfy 0 <= min_sleep <= max_sleep.",
        )
    return shortest if shortest == longest else random.uniform(shortest, longest)


def configure(
    name: str, platform: str = "default", context: Mapping[str, Any] | None = None
) -> Callable[[S], S]:
    """Register a scenario.

    :param name: of the form ``Group.name``
    :param context: contexts to use by default, with their configs
    """
    register = plugin.configure(name, platform)

    def decorate(cls: S) -> S:
        if "." not in name.strip("."):
            raise PluginError(f"The scenario name {name!r} needs a dot, as in 'Group.name'.")
        register(cls)._meta_set("default_context", dict(context or {}))
        return cls

    return decorate
