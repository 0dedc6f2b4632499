"""Slots: the places where iterations run, one after another. This file has those on threads.

The loop is written once, as a coroutine. On a thread its awaits simply block.
"""

import contextlib
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from typing import Any

from pacenote._core import branches
from pacenote._core.calling import interrupt
from pacenote._core.load.failures import Stack
from pacenote.errors import Interrupted
from pacenote.scenario import Scenario

Body = Callable[["Slot"], Coroutine[Any, Any, None]]


class Slot:
    """What the loop and its watchdog share about one slot. Any thread may call its methods."""

    __slots__ = (
        *("branch", "due", "ended", "error", "given_up"),
        *("last_iteration", "leased", "resolved", "retired", "scenario", "start"),
    )

    def __init__(self) -> None:
        self.retired = False
        """It starts no further iteration."""
        self.given_up = False
        """The watchdog has recorded its last iteration, whose code may still be running."""
        self.ended = False
        self.leased: dict[str, int] | None = None
        self.resolved: tuple[int, list[Any]] = 0, []
        """The number of its latest iteration that had deferred values, and those values."""
        self.last_iteration: branches.Iteration | None = None
        """The latest that its branch has let go of."""
        self.branch = branches.Branch()
        """That of the ``run`` of each of its iterations in turn."""
        self.branch.requests = []
        self.start = self.due = 0.0
        self.scenario: Scenario | None = None
        self.error: tuple[str, str, str] | None = None

    async def park(self) -> None:
        """Wait for ``wake``, which may have come already."""
        raise NotImplementedError

    async def sleep(self, seconds: float) -> None:
        raise NotImplementedError

    def wake(self) -> None:
        raise NotImplementedError

    def interrupt(self) -> None:
        """Try to end the iteration that it is in, which has been given up on."""
        raise NotImplementedError

    def stack(self) -> Stack:
        """Where it is at this moment."""
        return ()

    def has_ended(self) -> bool:
        """Whether it has left its last iteration for good, and all that that started has ended."""
        iteration = self.branch.iteration or self.last_iteration
        return self.ended and not (iteration and iteration.is_at_work())

    async def run_blocking(self, function: Callable[[], None]) -> None:
        """Without holding up other slots."""
        function()

    async def wait_for(self, tasks: list[Any]) -> None:
        """Let the cancelled tasks of its last iteration unwind, if they are on its event loop."""


def stack_of(thread: threading.Thread) -> Stack:
    frame = sys._current_frames().get(thread.ident or 0)
    return traceback.walk_stack(frame) if frame else ()


class Host:
    """Starts slots. It lasts as long as the worker, so that pooled connections do too."""

    def share_loop(self) -> None:
        """Run async calls to plugins on its event loop, so that slots can use what those open."""

    def reserve(self, count: int) -> None:
        """Do beforehand whatever is slow about starting that many slots."""

    def start(self, body: Body, register: Callable[[Slot], None]) -> Slot:
        """Run ``body`` in a new slot, which is passed to ``register`` first."""
        raise NotImplementedError

    def stalled(self) -> bool:
        """Whether its slots are stuck behind an interrupted iteration. New ones won't be."""
        return False


class _ThreadSlot(Slot):
    __slots__ = ("_signal", "_thread")

    def __init__(self, thread: threading.Thread) -> None:
        super().__init__()
        self._thread = thread
        self._signal: queue.SimpleQueue[None] = queue.SimpleQueue()

    async def park(self) -> None:
        self._signal.get()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def wake(self) -> None:
        self._signal.put(None)

    def interrupt(self) -> None:
        interrupt(self._thread)

    def stack(self) -> Stack:
        return stack_of(self._thread)

    def has_ended(self) -> bool:
        self.ended |= not self._thread.is_alive()  # the interruption may come at any line
        return super().has_ended()


_Jobs = queue.SimpleQueue[tuple[Body, _ThreadSlot]]


class ThreadHost(Host):
    def __init__(self) -> None:
        self._idle: list[tuple[threading.Thread, _Jobs]] = []

    def reserve(self, count: int) -> None:
        self._idle += [self._new_thread() for _ in range(count - len(self._idle))]

    def start(self, body: Body, register: Callable[[Slot], None]) -> Slot:
        try:
            thread, jobs = self._idle.pop()
        except IndexError:
            thread, jobs = self._new_thread()
        slot = _ThreadSlot(thread)
        register(slot)
        jobs.put((body, slot))
        return slot

    def _new_thread(self) -> tuple[threading.Thread, _Jobs]:
        jobs = _Jobs()
        # No daemon, or every thread that a scenario starts would be one too.
        thread = threading.Thread(target=self._serve, args=(jobs,), daemon=False)
        with branches.OutsideIteration():
            thread.start()
        return thread, jobs

    def _serve(self, jobs: _Jobs) -> None:
        with contextlib.suppress(Interrupted):
            while True:
                body, slot = jobs.get()
                branches.current.branch = slot.branch
                with contextlib.suppress(StopIteration):
                    body(slot).send(None)
                if slot.given_up:
                    break  # an interruption may still be on its way to this thread
                self._idle.append((threading.current_thread(), jobs))
