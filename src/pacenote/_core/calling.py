"""The one way to call a plugin: it may be async, has a deadline, and yields to an abort."""

import contextvars
import ctypes
import inspect
import math
import os
import queue
import threading
import traceback
import weakref
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from pacenote._core import clock, core_settings, masking, unawaited
from pacenote._core.records.results import Failure
from pacenote.errors import Interrupted, PacenoteError, PluginError, describe
from pacenote.settings import Setting

if TYPE_CHECKING:
    import asyncio

QUICK, LENGTHY = core_settings.PLUGIN_TIMEOUT, core_settings.CONTEXT_TIMEOUT

_POLL_SECONDS = 0.2
_UNWIND_SECONDS = 0.5

_aborted: contextvars.ContextVar[Callable[[], bool]] = contextvars.ContextVar(
    "abort", default=lambda: False
)
_dropped: contextvars.ContextVar[list[Exception] | None] = contextvars.ContextVar(
    "the first coroutine that the call dropped", default=None
)
_local = threading.local()
_shared_loop: "tuple[asyncio.AbstractEventLoop, threading.Thread] | None" = None
_starting_loop = threading.Lock()


class DeadlinePassed(PacenoteError):
    pass


@contextmanager
def yielding_to(aborted: Callable[[], bool]) -> Iterator[None]:
    """Within the block, calls end with ``Interrupted`` once ``aborted()``."""
    token = _aborted.set(aborted)
    try:
        yield
    finally:
        _aborted.reset(token)


def call(
    function: Callable[..., Any],
    /,
    *args: Any,
    deadline: Setting[float] | None = QUICK,
    grace: float = 0.0,
) -> Any:
    """What ``function`` returns, awaited if it is async.

    It runs on a thread that serves the calling one alone, so that a plugin's set-up and cleanup
    share a thread. A call that is given up on is interrupted, and its thread is left to itself.

    :param deadline: the setting after whose seconds ``DeadlinePassed`` is raised
    :param grace: the seconds that it may go on for after an abort; ``math.inf`` for a cleanup
    """
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        name = getattr(function, "__name__", "The method")
        raise PluginError(f"{name}() contains 'yield', so its body would never run.")
    aborted = _aborted.get()
    if not grace and aborted():
        raise Interrupted
    seconds = (deadline and deadline.get()) or math.inf
    thread: _PluginThread = getattr(_local, "thread", None) or _PluginThread()
    _local.thread = thread
    result = thread.submit(lambda: _call_completely(function, *args))
    start, aborted_at = clock.now(), math.inf
    try:
        while not wait([result], _POLL_SECONDS).done:
            now = clock.now()
            if aborted():
                aborted_at = min(aborted_at, now)
            if now - aborted_at >= grace:
                raise Interrupted
            if deadline and now - start > seconds:
                raise DeadlinePassed(
                    f"There was no answer within {seconds:g} s.",
                    hint=f"The setting {deadline.name} gives it longer.",
                )
    except BaseException:
        _local.thread = None
        thread.abandon()
        wait([result], _UNWIND_SECONDS)
        raise
    return result.result()


def finish(value: Any) -> Any:
    """Within a call: ``value`` itself, or if it is awaitable its result."""
    pending = inspect.isawaitable(value)
    while pending:
        value = _awaited(value)
        # A finished object may itself be awaitable, as many pools and connections are.
        pending = inspect.iscoroutine(value) or hasattr(value, "_asyncio_future_blocking")
    return value


def iterate(values: Iterable[Any] | AsyncIterable[Any] | Awaitable[Any]) -> Iterator[Any]:
    """Within a call: the items of what a method returned or yields, whether it is async or not."""
    values = finish(values)
    if not isinstance(values, AsyncIterable):
        yield from values
        return
    items, end = aiter(values), object()
    while (item := finish(anext(items, end))) is not end:
        yield item


def use_loop(loop: "asyncio.AbstractEventLoop", thread: threading.Thread) -> None:
    """From now on, async calls run on this loop, which that thread runs."""
    global _shared_loop
    _shared_loop = loop, thread


def interrupt(thread: threading.Thread) -> None:
    """Raise ``Interrupted`` in a thread, as soon as it next runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Interrupted)
    )


def failure_of(error: BaseException) -> Failure:
    """An exception as a record that is safe to store."""
    text = "".join(traceback.format_exception(error))
    message = "The task was aborted." if isinstance(error, Interrupted) else describe(error)
    return Failure(
        type=type(error).__name__, message=masking.mask(message), traceback=masking.mask(text)
    )


def _call_completely(function: Callable[..., Any], *args: Any) -> Any:
    """A call that forgot to await a part of its work has failed."""
    unawaited.listen(_note_dropped)
    dropped: list[Exception] = []
    _dropped.set(dropped)
    try:
        value = finish(function(*args))
        if dropped:
            raise dropped[0]
        return value
    finally:
        # Only an empty list is added to, so this keeps out tasks that outlive the call.
        dropped.append(PacenoteError())


def _note_dropped(error: unawaited.NeverAwaited) -> bool:
    dropped = _dropped.get()
    if dropped is None or dropped or unawaited.is_collecting():
        return False
    dropped.append(error)
    return True


_Jobs = queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class _PluginThread:
    """It ends when nothing refers to it any more, as when the thread that it serves has ended."""

    def __init__(self) -> None:
        self._jobs = _Jobs()
        self._thread = threading.Thread(target=_serve, args=(self._jobs,), daemon=True)
        self._thread.start()
        self._close = weakref.finalize(self, self._jobs.put, None)
        self._close.atexit = False

    def submit(self, function: Callable[[], Any]) -> Future[Any]:
        result: Future[Any] = Future()
        context = contextvars.copy_context()
        self._jobs.put((lambda: context.run(function), result))
        return result

    def abandon(self) -> None:
        interrupt(self._thread)
        self._close()


def _serve(jobs: _Jobs) -> None:
    with suppress(Interrupted):  # it arrived just as the call ended
        while job := jobs.get():
            try:
                job[1].set_result(job[0]())
            except BaseException as error:
                if not job[1].done():
                    job[1].set_exception(error)
            del job  # or an idle thread would keep the plugin and its data alive


def _awaited(awaitable: Awaitable[Any]) -> Any:
    """All async calls share one event loop, so that what one opens another can use."""
    import asyncio

    global _shared_loop
    with _starting_loop:
        _shared_loop = shared = _shared_loop or _new_loop()
    result = asyncio.run_coroutine_threadsafe(_guarded(awaitable), shared[0])
    try:
        while not wait([result], _POLL_SECONDS).done:
            pass
    except BaseException:
        result.cancel()
        answering = threading.Event()
        shared[0].call_soon_threadsafe(answering.set)
        if not answering.wait(_POLL_SECONDS) and _shared_loop is shared:
            _shared_loop = None  # it is blocked, and would hold up the cleanup
            interrupt(shared[1])
        raise
    return result.result()


async def _guarded(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except (SystemExit, KeyboardInterrupt) as error:  # either would stop the loop for good
        raise PacenoteError(f"The plugin raised {error!r}.") from error


def _new_loop() -> "tuple[asyncio.AbstractEventLoop, threading.Thread]":
    import asyncio

    loop = asyncio.new_event_loop()

    def run() -> None:
        with suppress(Interrupted):
            loop.run_forever()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return loop, thread


def _forget_threads() -> None:
    global _shared_loop, _starting_loop
    _local.thread, _shared_loop, _starting_loop = None, None, threading.Lock()


os.register_at_fork(after_in_child=_forget_threads)
