"""Runs a function over many items on a bounded number of threads."""

import atexit
import contextvars
import functools
import os
import queue
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

from pacenote._core import branches

Item = TypeVar("Item")
Result = TypeVar("Result")

_Done = queue.SimpleQueue[None]
_Job = tuple[Callable[[], None], _Done]

_IDLE_SECONDS = 2.0
"""A thread waits this long for more work, because its open connections would end with it."""

_idle: list[queue.SimpleQueue[_Job]] = []
os.register_at_fork(after_in_child=_idle.clear)
atexit.register(_idle.clear)  # then none closes its connections while the libraries unload


def map_parallel(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    limit: int = 20,
    progress: Callable[[int, int], None] | None = None,
) -> list[Result]:
    """The results in the order of ``items``.

    After a call raises, no more are started; the error is raised once those under way end.
    ``progress`` is told how many are done, and of how many.
    """
    pending = list(items)
    numbered = enumerate(pending)
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def work() -> None:
        for position, item in numbered:
            if errors:
                return
            try:
                results[position] = function(item)
                if progress:
                    progress(len(results), len(pending))
            except BaseException as error:
                errors.append(error)

    done, busy = _Done(), min(max(limit, 1), len(pending))
    try:
        with branches.OutsideIteration() as caller:  # the threads go on to serve others
            for _ in range(busy):
                job = work if caller is None else functools.partial(caller.start().run, work)
                _start((functools.partial(contextvars.copy_context().run, job), done))
        with branches.Pause():
            while busy > 0:
                try:
                    done.get(timeout=0.25)  # an interruption reaches a thread only between waits
                except queue.Empty:
                    continue
                busy -= 1
    except BaseException as error:
        errors.append(error)
        raise
    if errors:
        raise errors[0]
    return [results[position] for position in range(len(pending))]


def _start(job: _Job) -> None:
    try:
        _idle.pop().put(job)
    except IndexError:
        inbox: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        inbox.put(job)
        # Unlike an executor's threads, daemons don't hold up the exit of an aborted run.
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()


def _serve(inbox: queue.SimpleQueue[_Job]) -> None:
    while True:
        try:
            work, done = inbox.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            try:
                _idle.remove(inbox)
            except ValueError:
                continue  # it has just been chosen
            return
        work()
        _idle.append(inbox)
        done.put(None)
