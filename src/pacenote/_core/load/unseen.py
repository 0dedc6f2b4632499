"""Finds an iteration's work that never ran, was left running, or failed with nobody looking."""

import asyncio
import gc
import inspect
import logging
import time
import traceback
import types
from contextlib import suppress
from typing import Any

from pacenote._core import branches, clock, unawaited
from pacenote._core.branches import Branch, Iteration
from pacenote._core.load.failures import ErrorCount
from pacenote.errors import PacenoteError, describe

LOG = logging.getLogger(__name__)


class LeftRunning(PacenoteError):
    pass


_late_errors = ErrorCount()
"""Errors that came after their iteration was recorded as a success, or from an unknown one."""


def take_late_errors() -> ErrorCount:
    global _late_errors
    taken, _late_errors = _late_errors, ErrorCount()
    return taken


def report(error: BaseException, iteration: Iteration | None = None) -> None:
    """Fail an iteration, by default the current one, or else its workload."""
    branch = branches.current.branch
    if iteration is None and branch is not None and not unawaited.is_collecting():
        iteration = branch.its_iteration()
    if iteration is not None and not iteration.over:
        iteration.error = iteration.error or error
    elif iteration is None or not iteration.failed:
        _late_errors.add(describe(error))


def note_ended(future: Any, iteration: Iteration) -> None:
    """Note a task or future that has ended. It fails the iteration if its error is never read."""
    if iteration.over:
        if is_unseen(future):
            report(future.exception(), iteration)
    elif is_unseen(future):
        iteration.futures.append(future)


def is_unseen(future: Any) -> bool:
    """asyncio keeps this flag until a future's error is read. ``threads.py`` does so for others."""
    unread = getattr(future, "_log_traceback", False)
    return unread and not isinstance(future._exception, asyncio.CancelledError)


def conclude(root: Branch, failed: bool) -> BaseException | None:
    """End the root's iteration and cancel its tasks. Returns why it fails after all, if it does."""
    iteration = root.its_iteration()
    root.iteration, root.inherited, root.actions = None, (), []
    errors = [iteration.error, *(each.exception() for each in iteration.futures if is_unseen(each))]
    for branch in iteration.branches.copy():
        if (task := branch.task) is None:
            errors += map(_left_open, branch.actions[:1])
        elif not task.cancelling():
            errors.append(_left_running(task))
            if root.task and task.get_loop() is root.task.get_loop():
                task.cancel()
            else:
                with suppress(RuntimeError):  # its loop is closed
                    task.get_loop().call_soon_threadsafe(task.cancel)
    error = next((each for each in errors if each is not None), None)
    iteration.failed, iteration.over = failed or error is not None, True
    iteration.futures, iteration.error = [], None
    return error


def release_frames(error: BaseException | None) -> None:
    """Let go of what a failed iteration had yet to await, while that is known to be its own."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        # The first frame is the one that caught it, which is often still running.
        traceback.clear_frames(error.__traceback__ and error.__traceback__.tb_next)
        error = error.__cause__ or error.__context__


def look_for_unawaited() -> None:
    """After the load: report the coroutines that are still held somewhere, and never ran."""
    gc.collect()
    objects = gc.get_objects()
    # A task that waits for its turn on a blocked event loop has not been forgotten.
    tasks = (each for each in objects if issubclass(type(each), asyncio.Task))
    queued = {getattr(task.get_coro(), "cr_frame", None) for task in tasks}
    for each in objects:
        if type(each) is types.CoroutineType and each.cr_frame not in queued and _is_new(each):
            _late_errors.add(str(unawaited.NeverAwaited.of(each)))
            each.close()


def wait_for_threads(seconds: float) -> None:
    """After the load: let threads and jobs that outlived their iterations finish, or fail."""
    deadline = clock.now() + seconds
    while (left := _awaited_branches()) and clock.now() < deadline:
        time.sleep(0.005)
    for branch in left:
        if branch.role == "job":
            _late_errors.add(
                "A job that an iteration gave to an executor had not finished after the load. "
                "Wait for its result in run()."
            )
    if threads := sum(branch.role == "thread" for branch in left):
        LOG.warning("The load is over, so %d threads that it started are ended.", threads)


def _awaited_branches() -> list[Branch]:
    return [
        branch
        for branch in branches.unfinished.copy()
        if branch.role and not branch.its_iteration().failed
    ]


def install() -> None:
    unawaited.listen(_report_dropped)


def _report_dropped(error: unawaited.NeverAwaited) -> bool:
    report(error)
    return True


def _is_new(coroutine: Any) -> bool:
    return inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED


def _left_running(task: Any) -> LeftRunning:
    name = getattr(task.get_coro(), "__qualname__", "?")
    return LeftRunning(
        f"The task {name}() had not finished when run() returned, and was cancelled.",
        hint="Await it, or cancel it if it need not finish.",
    )


def _left_open(timer: branches.Timed) -> LeftRunning:
    name = timer.atomic_action["name"]
    return LeftRunning(
        f"The action {name!r} was still running on another thread when run() returned.",
        hint="Wait for that thread in run().",
    )
