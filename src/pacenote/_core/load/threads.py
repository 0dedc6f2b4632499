"""Makes each thread that an iteration starts, and each job that it gives a pool, a branch of it.

Python tells nobody of either, so a worker wraps the standard library's own methods. They behave
as before wherever no iteration is under way.
"""

import concurrent.futures
import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from pacenote._core.branches import Branch, OutsideIteration, Pause, current
from pacenote._core.load import unseen
from pacenote._core.load.failures import is_library


def install() -> None:
    _wrap(threading.Thread, "start", _start)
    _wrap(threading.Thread, "join", _join)
    for pool in (ThreadPoolExecutor, ProcessPoolExecutor):
        _wrap(pool, "submit", _submit)
        _wrap(pool, "shutdown", _shutdown)
    _wrap(Future, "cancel", _cancel)
    _wrap(Future, "result", _read)
    _wrap(Future, "exception", _read)
    _wrap(concurrent.futures, "wait", _wait)
    _wrap(concurrent.futures, "as_completed", _as_completed)


def is_own(started: Any) -> bool:
    """Whether a thread, task or future is a branch of the current iteration."""
    branch, theirs = current.branch, getattr(started, "_pacenote_branch", None)
    return branch is not None and theirs is not None and theirs.iteration is branch.iteration


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def _waiting_for(started: Iterable[Any]) -> AbstractContextManager[None]:
    """A wait for anything but the iteration's own branches is part of its work."""
    return Pause() if all(map(is_own, started)) else nullcontext()


def _start(start: Callable[..., None], thread: Any) -> None:
    if current.branch is None or thread.ident is not None:
        return start(thread)
    # A library's daemon thread mostly idles, so only the code that waits for it counts as work.
    idles = thread.daemon and is_library(sys._getframe(2))
    branch, run = current.branch.start(works=not idles), thread.run
    branch.role = None if thread.daemon else "thread"

    def watched() -> None:
        try:
            run()
        except Exception as error:
            unseen.release_frames(error)
            unseen.report(error, branch.iteration)
        finally:
            del thread.run  # it refers back to the thread

    thread.run, thread._pacenote_branch = functools.partial(branch.run, watched), branch
    try:
        return start(thread)
    except RuntimeError:
        branch.end()
        raise


def _join(join: Callable[..., None], thread: Any, *args: Any, **kwargs: Any) -> None:
    works = is_own(thread) and thread._pacenote_branch.works
    with Pause() if works else nullcontext():
        join(thread, *args, **kwargs)


def _submit(submit: Callable[..., Any], pool: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    with OutsideIteration() as parent:  # the pool's own threads serve any iteration
        if parent is None:
            return submit(pool, job, *args, **kwargs)
        branch = parent.start()
        branch.role = "job"
        if isinstance(pool, ThreadPoolExecutor):
            job = functools.partial(branch.run, job)
        try:
            future = submit(pool, job, *args, **kwargs)
        except BaseException:
            branch.end()
            raise
    future._pacenote_branch = pool._pacenote_branch = branch
    future.add_done_callback(_on_done)
    return future


def _on_done(future: Any) -> None:
    branch: Branch = future._pacenote_branch
    if not future.cancelled() and future._exception is not None:
        vars(future).setdefault("_log_traceback", True)
        unseen.note_ended(future, branch.its_iteration())
    branch.end()


def _shutdown(shutdown: Callable[..., None], pool: Any, *args: Any, **kwargs: Any) -> None:
    with _waiting_for([pool]):
        shutdown(pool, *args, **kwargs)


def _cancel(cancel: Callable[..., bool], future: Any) -> bool:
    # map() cancels its other jobs while it raises one's error. Theirs then count as seen.
    if isinstance(sys.exception(), Exception):
        future._log_traceback = False
    return cancel(future)


def _read(read: Callable[..., Any], future: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        with _waiting_for([future]):
            return read(future, *args, **kwargs)
    finally:
        if future.done():
            future._log_traceback = False


def _wait(wait: Callable[..., Any], fs: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
    futures = list(fs)
    with _waiting_for(futures):
        return wait(futures, *args, **kwargs)


def _as_completed(
    as_completed: Callable[..., Iterator[Any]], fs: Iterable[Any], *args: Any, **kwargs: Any
) -> Iterator[Any]:
    futures = list(fs)
    waiting, completed = _waiting_for(futures), as_completed(futures, *args, **kwargs)
    while True:
        with waiting:
            future = next(completed, None)
        if future is None:
            return
        yield future
