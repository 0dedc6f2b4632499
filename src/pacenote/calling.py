"""Calls plugin code in a way that a deadline or an abort can always end."""

import ctypes
import functools
import inspect
import queue
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any

from pacenote import masking
from pacenote.errors import Interrupted, PacenoteError, describe
from pacenote.records.results import Failure

if TYPE_CHECKING:
    import asyncio

_POLL_SECONDS = 0.2
_UNWIND_SECONDS = 0.5


class DeadlinePassed(PacenoteError):
    pass


class Caller:
    """Runs calls in turn on one thread, so that a plugin's set-up and cleanup share it.

    A call that is given up on is interrupted, and its thread is left to itself.
    """

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]

    def call(
        self,
        function: Callable[[], Any],
        *,
        timeout: float | None = None,
        cancelled: Callable[[], bool] = bool,
    ) -> Any:
        """What ``function`` returns, awaited if it is async.

        Raises ``DeadlinePassed`` after ``timeout``, and ``Interrupted`` once ``cancelled()``.
        """
        if cancelled():
            raise Interrupted
        if self._thread is None:
            self._jobs = queue.SimpleQueue()
            self._thread = threading.Thread(target=_serve, args=(self._jobs,), daemon=True)
            self._thread.start()
        result: Future[Any] = Future()
        self._jobs.put((function, result))
        start = time.monotonic()
        try:
            while not wait([result], _POLL_SECONDS).done:
                if cancelled():
                    raise Interrupted
                if timeout is not None and time.monotonic() - start > timeout:
                    raise DeadlinePassed(f"There was no answer within {timeout:g} s.")
        except BaseException:
            interrupt(self._thread)
            self.close()
            wait([result], _UNWIND_SECONDS)
            raise
        return result.result()

    def close(self) -> None:
        if self._thread is not None:
            self._jobs.put(None)
            self._thread = None


def interrupt(thread: threading.Thread) -> None:
    """Raise ``Interrupted`` in a thread, as soon as it next runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Interrupted)
    )


def failure_of(error: BaseException) -> Failure:
    """An exception as a record that is safe to store."""
    import traceback

    text = "".join(traceback.format_exception(error))
    message = "The task was aborted." if isinstance(error, Interrupted) else describe(error)
    return Failure(
        type=type(error).__name__, message=masking.mask(message), traceback=masking.mask(text)
    )


def finish(value: Any) -> Any:
    """``value`` itself, or if it is awaitable its result, from one shared event loop."""
    if not inspect.isawaitable(value):
        return value
    import asyncio

    result = asyncio.run_coroutine_threadsafe(_guarded(value), _background_loop())
    try:
        while not wait([result], _POLL_SECONDS).done:
            pass
    finally:
        result.cancel()
    return result.result()


async def _guarded(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except (SystemExit, KeyboardInterrupt) as error:  # either would stop the loop for good
        raise PacenoteError(f"The plugin raised {error!r}.") from error


@functools.cache
def _background_loop() -> "asyncio.AbstractEventLoop":
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _serve(jobs: "queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]") -> None:
    try:
        while job := jobs.get():
            function, result = job
            try:
                value = finish(function())
            except BaseException as error:
                result.set_exception(error)
            else:
                result.set_result(value)
    except Interrupted:
        pass  # it arrived just as the call ended
