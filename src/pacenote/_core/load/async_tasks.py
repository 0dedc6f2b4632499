"""Makes each asyncio task that an iteration starts a branch of it, and watches every step."""

import asyncio
import functools
import sys
from collections.abc import Callable, Coroutine, Iterable
from time import perf_counter
from typing import Any

from pacenote._core import branches, clock
from pacenote._core.branches import Branch, Changes, Pause, current
from pacenote._core.counters import totals
from pacenote._core.load import unseen
from pacenote._core.load.threads import is_own

_LONG_STEP_SECONDS = 0.002
"""Code that waits properly gives the event loop back sooner than this."""


class BranchCoroutine(Coroutine[Any, Any, Any]):
    """Stands in for a task's coroutine, and makes its branch the current one while it runs."""

    __slots__ = ("_branch", "_coroutine", "_waiting")

    def __init__(self, coroutine: Coroutine[Any, Any, Any], branch: Branch) -> None:
        self._coroutine, self._branch = coroutine, branch
        self._waiting: tuple[Changes, ...] = ()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._coroutine, name)  # libraries read a task's name and frames from it

    def __await__(self) -> Any:
        return self

    def send(self, value: Any = None, error: BaseException | None = None) -> Any:
        branch, outer = self._branch, current.branch
        current.branch = branch
        if self._waiting:
            branches.note(self._waiting, 1)
            self._waiting = ()
        start = perf_counter()
        try:
            future = self._coroutine.send(value) if error is None else self._coroutine.throw(error)
        except BaseException:
            branch.end()
            raise
        else:
            iteration = branch.iteration
            if iteration and iteration.branches and _waits_for_branches(self._coroutine, future):
                self._waiting = branch.spans()
                branches.note(self._waiting, -1)
            return future
        finally:
            current.branch, error = outer, None
            if perf_counter() - start > _LONG_STEP_SECONDS:
                totals["blocked_seconds"] += clock.now() - clock.running(start)
                totals["blocking_steps"] += 1

    __next__ = send

    def throw(self, error: Any, *rest: Any) -> Any:
        return self.send(None, error)

    def close(self) -> None:
        self._coroutine.close()


class _Task(asyncio.Task[Any]):
    def cancel(self, msg: Any = None) -> bool:
        # asyncio takes the cancelling of a task that has failed for a reading of its error.
        if self.done() and not isinstance(sys.exception(), Exception):
            return False
        return super().cancel(msg)


def install() -> None:
    """Watch the event loops that plugins make too, as ``asyncio.run`` does."""
    initialize = asyncio.BaseEventLoop.__init__

    def initialize_watched(loop: asyncio.BaseEventLoop) -> None:
        initialize(loop)
        watch(loop)

    asyncio.BaseEventLoop.__init__ = initialize_watched  # type: ignore[method-assign,assignment]
    for name in ("gather", "shield"):  # each reads its tasks' errors, and hands them to a future
        setattr(asyncio, name, _noting_its_end(getattr(asyncio, name)))


def _noting_its_end(make_future: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(make_future)
    def make(*args: Any, **kwargs: Any) -> Any:
        future = make_future(*args, **kwargs)
        if current.branch is not None:
            iteration = current.branch.its_iteration()
            future.add_done_callback(lambda done: unseen.note_ended(done, iteration))
        return future

    return make


def watch(loop: Any) -> None:
    loop.set_task_factory(_new_task)
    loop.set_exception_handler(_handle_error)
    loop.run_in_executor = functools.partial(_run_in_executor, loop.run_in_executor)
    loop.run_until_complete = functools.partial(_run_until_complete, loop)


def _new_task(loop: Any, coroutine: Any, **options: Any) -> "asyncio.Task[Any]":
    if current.branch is None or not asyncio.iscoroutine(coroutine):
        return asyncio.Task(coroutine, loop=loop, **options)
    branch = current.branch.start()
    task: Any = _Task(BranchCoroutine(coroutine, branch), loop=loop, **options)
    task._pacenote_branch, branch.task = branch, task
    task.add_done_callback(_on_done)
    return branch.task  # type: ignore[no-any-return]


def _on_done(future: Any) -> None:
    branch: Branch = future._pacenote_branch
    unseen.note_ended(future, branch.its_iteration())
    branch.task = None


def _run_in_executor(run_in_executor: Callable[..., Any], *args: Any) -> Any:
    future = run_in_executor(*args)
    if current.branch is not None:
        future._pacenote_branch = stand_in = Branch()
        stand_in.iteration = current.branch.its_iteration()
        future.add_done_callback(_on_done)
    return future


def _run_until_complete(loop: Any, awaitable: Any) -> Any:
    future = asyncio.ensure_future(awaitable, loop=loop)
    if not _is_own(future):
        return type(loop).run_until_complete(loop, future)
    with Pause(), branches.OutsideIteration():
        return type(loop).run_until_complete(loop, future)


def _handle_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    error = context.get("exception")
    # Libraries leave plain futures unread as a connection breaks, and raise that error elsewhere.
    if error and ("handle" in context or isinstance(context.get("future"), asyncio.Task)):
        unseen.report(error)
    else:
        loop.default_exception_handler(context)


def _is_own(future: Any) -> bool:
    gathered = getattr(future, "_children", None)
    return all(map(_is_own, gathered)) if gathered else is_own(future)


def _waits_for_branches(coroutine: Any, future: Any) -> bool:
    """Whether a task that is suspended on ``future`` only waits for its iteration's others."""
    if _is_own(future):
        return True
    # asyncio's ways of waiting for several use a plain future, so only their frames tell.
    while (frame := getattr(coroutine, "cr_frame", None)) is not None:
        inner = coroutine.cr_await
        module, name = frame.f_globals.get("__name__"), frame.f_code.co_qualname
        if name == "TaskGroup.__aexit__" or name.endswith("._wait_for_one"):
            return True
        if module == "asyncio.tasks" and not hasattr(inner, "cr_frame"):
            variables = frame.f_locals
            awaited: Iterable[Any] = variables.get("fs") or [variables.get("fut")]
            return all(map(_is_own, awaited))
        coroutine = inner
    return False
