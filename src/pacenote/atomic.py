"""Timing for the named parts of an iteration, which may nest."""

import functools
import inspect
import math
import time
import types
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from time import perf_counter
from typing import Any, TypeVar, cast

from pacenote._core import branches, clock
from pacenote._core.branches import current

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

    def __init__(self) -> None:
        self._atomic_actions: list[Action] = []

    def atomic_actions(self) -> list[Action]:
        """The top-level actions so far."""
        return self._atomic_actions

    def reset_atomic_actions(self) -> None:
        self._atomic_actions = []


class ActionTimer:
    """Times a block as an action: ``with ActionTimer(self, "name"): ...``"""

    __slots__ = ("_open", "_outer", "_roots", "atomic_action", "name")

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
        branch = current.branch
        self._open = [] if branch is None else branch.actions
        self._open.append(self)
        action["started_at"] = perf_counter() + EPOCH
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        self.atomic_action["finished_at"] = perf_counter() + EPOCH
        if error_type is not None:
            self.atomic_action["failed"] = True
        _innermost.set(self._outer)
        self._open.remove(self)

    def timestamp(self) -> float:
        return float(self.atomic_action["started_at"])

    def finish_timestamp(self) -> float:
        return self.timestamp() + self.duration()

    def duration(self) -> float:
        """Seconds that the finished block took."""
        return action_span(self.atomic_action)[1]


def action_span(action: Action, cut_at: float = math.inf) -> tuple[float, float]:
    """When an action began, on ``clock.now()``, and the seconds that it took up to ``cut_at``."""
    start = min(clock.running(action.get("started_at", math.inf) - EPOCH), cut_at)
    end = min(clock.running(action.get("finished_at", math.inf) - EPOCH), cut_at)
    _, untimed = branches.left_out(action.get("changes", []), start, end)
    return start, end - start - untimed


def action_timer(name: str) -> Callable[[F], F]:
    """Time each call of a method, sync or async, as an action.

    A generator is timed from the request for its first item until the last one that is taken.
    """

    def decorate(method: F) -> F:
        def timed(self: ActionTimerMixin, *args: Any, **kwargs: Any) -> Any:
            with ActionTimer(self, name) as timer:
                result = method(self, *args, **kwargs)
            # It may have returned its work rather than done it.
            if resume := _RESUMERS.get(type(result)):
                return resume(result, _ResumedAction(timer))
            if hasattr(type(result), "add_done_callback"):
                del timer.atomic_action["finished_at"]
                result.add_done_callback(functools.partial(_end_with_future, timer.atomic_action))
            return result

        def timed_generator(self: ActionTimerMixin, *args: Any, **kwargs: Any) -> Any:
            result = method(self, *args, **kwargs)
            return _RESUMERS[type(result)](result, _ResumedAction(ActionTimer(self, name)))

        async def timed_async(self: ActionTimerMixin, *args: Any, **kwargs: Any) -> Any:
            with ActionTimer(self, name):
                return await method(self, *args, **kwargs)

        wrapper = timed_async if inspect.iscoroutinefunction(method) else timed
        if inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method):
            wrapper = timed_generator
        return cast(F, functools.wraps(method)(wrapper))

    return decorate


def untimed(instance: ActionTimerMixin) -> AbstractContextManager[None]:
    """Leave a block of bookkeeping out of the iteration's duration and of the open actions.

    What the iteration's other threads and tasks do meanwhile is still timed.
    """
    return branches.Pause(untimed=True)


class _ResumedAction:
    """Keeps one action going over several blocks. What runs between them does not nest in it."""

    def __init__(self, timer: ActionTimer) -> None:
        self._timer = timer
        self._begun = False

    def __enter__(self) -> None:
        timer, self._outer = self._timer, _innermost.get()
        if not hasattr(timer, "atomic_action"):
            timer.__enter__()
        elif not self._begun and current.branch is not None:
            timer._open = current.branch.actions
            timer._open.append(timer)
        self._begun = True
        timer.atomic_action.pop("finished_at", None)
        _innermost.set(timer)

    def __exit__(self, error_type: object, *rest: object) -> None:
        action = self._timer.atomic_action
        action["finished_at"] = perf_counter() + EPOCH
        if error_type not in (None, StopIteration, StopAsyncIteration):
            action["failed"] = True
        _innermost.set(self._outer)

    def close(self) -> None:
        if self._timer in self._timer._open:
            self._timer._open.remove(self._timer)


def _end_with_future(action: Action, future: Any) -> None:
    action["finished_at"] = perf_counter() + EPOCH
    if future.cancelled() or getattr(future, "_exception", None):  # exception() would mark it read
        action["failed"] = True


async def _resume_coroutine(coroutine: Awaitable[Any], resumed: _ResumedAction) -> Any:
    try:
        with resumed:
            return await coroutine
    finally:
        resumed.close()


def _resume_generator(items: Generator[Any, Any, Any], resumed: _ResumedAction) -> Any:
    step: Callable[[Any], Any] = items.send
    given = None
    try:
        while True:
            with resumed:
                item = step(given)
            try:
                step, given = items.send, (yield item)
            except GeneratorExit:
                items.close()
                raise
            except BaseException as error:
                step, given = items.throw, error
    except StopIteration as end:
        return end.value
    finally:
        resumed.close()


async def _resume_async_generator(items: AsyncGenerator[Any, Any], resumed: _ResumedAction) -> Any:
    step: Callable[[Any], Any] = items.asend
    given = None
    try:
        while True:
            with resumed:
                item = await step(given)
            try:
                step, given = items.asend, (yield item)
            except GeneratorExit:
                await items.aclose()
                raise
            except BaseException as error:
                step, given = items.athrow, error
    except StopAsyncIteration:
        return
    finally:
        resumed.close()


_RESUMERS: dict[type, Callable[[Any, _ResumedAction], Any]] = {
    types.CoroutineType: _resume_coroutine,
    types.GeneratorType: _resume_generator,
    types.AsyncGeneratorType: _resume_async_generator,
}
