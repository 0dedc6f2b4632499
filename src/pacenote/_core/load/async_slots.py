"""Slots as tasks on an event loop, for ``async def run``."""

import asyncio
import contextvars
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import FrameType
from typing import Any

import uvloop

from pacenote._core import branches, calling, clock
from pacenote._core.load import async_tasks
from pacenote._core.load.failures import Stack
from pacenote._core.load.slots import Body, Host, Slot, stack_of

_STALL_SECONDS = 0.25
"""A loop that takes longer to cancel a timed-out iteration is blocked by it."""
_UNWIND_SECONDS = 1.0
_MOST_THREADS = 10_000


class _Loop:
    """An event loop on a thread of its own."""

    def __init__(self) -> None:
        self.loop = uvloop.new_event_loop()
        async_tasks.watch(self.loop)
        # With the usual few threads, to_thread() would queue, and the target would get the blame.
        self.loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
        self.context = contextvars.copy_context()
        self.cancelling_since: float | None = None
        self._timers: queue.SimpleQueue[tuple[float, Callable[[], None]]] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._run, daemon=False)  # as for thread slots
        self.thread.start()
        threading.Thread(target=self._run_timers, daemon=True).start()

    def call(self, function: Callable[[], Any]) -> None:
        if threading.get_ident() == self.thread.ident:
            function()
        else:
            self.loop.call_soon_threadsafe(function)

    def call_after(self, seconds: float, function: Callable[[], None]) -> None:
        """The loop's own timers count whole milliseconds, which would show up as lateness."""
        self._timers.put((time.perf_counter() + seconds, function))

    def _run(self) -> None:
        while True:
            try:
                self.loop.run_forever()
            except (SystemExit, KeyboardInterrupt):
                continue  # from a task that a scenario started; whoever awaits it gets it too

    def _run_timers(self) -> None:
        while True:
            moment, function = self._timers.get()
            time.sleep(max(moment - time.perf_counter(), 0))
            self.call(function)


class _TaskSlot(Slot):
    __slots__ = ("_loop", "_task", "_waiter", "_woken")

    def __init__(self, loop: _Loop) -> None:
        super().__init__()
        self._loop = loop
        self._waiter: asyncio.Future[None] | None = None
        self._woken = False

    def begin(self, body: Body) -> None:
        steps = async_tasks.BranchCoroutine(body(self), self.branch)
        # In a context of its own, or it would inherit the open actions of whichever slot began it.
        context = self._loop.context.copy()
        self.branch.task = self._task = asyncio.Task(steps, loop=self._loop.loop, context=context)

    async def park(self) -> None:
        if not self._woken:
            self._waiter = self._loop.loop.create_future()
            await self._waiter
        self._woken = False

    async def sleep(self, seconds: float) -> None:
        if seconds:
            self._loop.call_after(seconds, self._wake_here)
            await self.park()
        else:
            await asyncio.sleep(0)

    def wake(self) -> None:
        self._loop.call(self._wake_here)

    def interrupt(self) -> None:
        self._loop.cancelling_since = self._loop.cancelling_since or clock.now()
        self._loop.call(self._cancel_here)

    def stack(self) -> Stack:
        coroutine: Any = self._task.get_coro()
        if coroutine.cr_running:  # it blocks the event loop
            return stack_of(self._loop.thread)
        stack: list[tuple[FrameType, int]] = []
        while frame := getattr(coroutine, "cr_frame", None):
            stack.append((frame, frame.f_lineno))
            coroutine = coroutine.cr_await
        return reversed(stack)

    async def run_blocking(self, function: Callable[[], None]) -> None:
        with branches.OutsideIteration():
            done = self._loop.loop.run_in_executor(None, function)
        await done

    async def wait_for(self, tasks: list[Any]) -> None:
        if tasks := [task for task in tasks if task.get_loop() is self._loop.loop]:
            await asyncio.wait(tasks, timeout=_UNWIND_SECONDS)

    def _wake_here(self) -> None:
        self._woken = True
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    def _cancel_here(self) -> None:
        self._loop.cancelling_since = None
        self._task.cancel()


class TaskHost(Host):
    def __init__(self) -> None:
        self._loop = _Loop()

    def share_loop(self) -> None:
        calling.use_loop(self._loop.loop, self._loop.thread)

    def start(self, body: Body, register: Callable[[Slot], None]) -> Slot:
        slot = _TaskSlot(self._loop)
        register(slot)
        self._loop.call(lambda: slot.begin(body))
        return slot

    def stalled(self) -> bool:
        since = self._loop.cancelling_since
        if since is None or clock.now() - since < _STALL_SECONDS:
            return False
        self._loop = _Loop()
        return True
