"""Timing for the named parts of an iteration, which may nest."""

import functools
import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import Any, TypeVar, cast

__all__ = ["ActionTimer", "ActionTimerMixin", "action_timer", "untimed"]

F = TypeVar("F", bound=Callable[..., Any])

Action = dict[str, Any]
"""``name``, ``started_at``, ``finished_at``, ``children``, and ``failed`` if it did."""

EPOCH = time.time() - perf_counter()
"""Turns the monotonic clock into dates, which then never step with the system's clock."""

# Kept for each thread and asyncio task, so that concurrent actions don't nest in each other.
_innermost: ContextVar["ActionTimer | None"] = ContextVar("innermost action", default=None)


class ActionTimerMixin:
    """Gives a class somewhere to keep the actions that it times."""

    _untimed = 0.0

    def __init__(self) -> None:
        self._atomic_actions: list[Action] = []

    def atomic_actions(self) -> list[Action]:
        """The top-level actions so far."""
        return self._atomic_actions

    def reset_atomic_actions(self) -> None:
        self._atomic_actions = []


class ActionTimer:
    """Times a block as an action: ``with ActionTimer(self, "name"): ...``"""

    __slots__ = ("_outer", "_roots", "atomic_action", "name")

    def __init__(self, instance: ActionTimerMixin, name: str) -> None:
        self._roots = instance._atomic_actions
        self.name = name

    def __enter__(self) -> "ActionTimer":
        outer = self._outer = _innermost.get()
        action: Action = {"name": self.name, "children": []}
        self.atomic_action = action
        if outer is not None and outer._roots is self._roots:
            outer.atomic_action["children"].append(action)
        else:
            self._roots.append(action)
        _innermost.set(self)
        action["started_at"] = perf_counter() + EPOCH
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        self.atomic_action["finished_at"] = perf_counter() + EPOCH
        if error_type is not None:
            self.atomic_action["failed"] = True
        _innermost.set(self._outer)

    def timestamp(self) -> float:
        return float(self.atomic_action["started_at"])

    def duration(self) -> float:
        """Seconds that the finished block took."""
        action = self.atomic_action
        return float(action["finished_at"] - action["started_at"] - action.get("untimed", 0.0))


def action_timer(name: str) -> Callable[[F], F]:
    """Time each call of a method, sync or async, as an action."""

    def decorate(method: F) -> F:
        def timed(self: ActionTimerMixin, *args: Any, **kwargs: Any) -> Any:
            with ActionTimer(self, name):
                return method(self, *args, **kwargs)

        async def timed_async(self: ActionTimerMixin, *args: Any, **kwargs: Any) -> Any:
            with ActionTimer(self, name):
                return await method(self, *args, **kwargs)

        wrapper = timed_async if inspect.iscoroutinefunction(method) else timed
        return cast(F, functools.wraps(method)(wrapper))

    return decorate


@contextmanager
def untimed(instance: ActionTimerMixin) -> Iterator[None]:
    """Leave a block of bookkeeping out of the iteration's duration and of the open actions."""
    start = perf_counter()
    try:
        yield
    finally:
        seconds = perf_counter() - start
        instance._untimed += seconds
        timer = _innermost.get()
        while timer is not None:
            timer.atomic_action["untimed"] = timer.atomic_action.get("untimed", 0.0) + seconds
            timer = timer._outer
