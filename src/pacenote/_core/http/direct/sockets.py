"""A socket that never blocks, and the two ways to wait for it: on a thread, or on a loop."""

import math
import select
import socket
import ssl
import threading
from time import perf_counter
from typing import TYPE_CHECKING

from pacenote._core.http.addresses import LONGEST_WAIT

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Future, TimerHandle

WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Socket:
    def __init__(self, raw: socket.socket) -> None:
        self.raw = raw
        """TLS replaces it with another for the same descriptor."""
        self.unsent: bytes | memoryview = b""
        self.broken = False
        """Writing has failed. An answer may have come before that, and reading will tell."""
        self._fd = raw.fileno()
        self._poll = select.poll()
        self._poll.register(self._fd, select.POLLIN)

    def write(self) -> bool:
        """As much of ``unsent`` as the socket takes. Returns whether that was anything."""
        unsent = before = self.unsent
        try:
            while unsent and (count := self.raw.send(unsent)) < len(unsent):
                unsent = memoryview(unsent)[count:]
            unsent = b""
        except WOULD_BLOCK:
            pass
        except OSError:
            unsent, self.broken = b"", True
        self.unsent = unsent
        return unsent is not before

    def write_and_wait(self, deadline: float) -> "Future[None] | None":
        """On a socket that was idle: write, unless data or a close has arrived meanwhile.

        If all was written, wait as ``wait`` does.
        """
        if not self._poll.poll(0) and self.write() and not self.unsent:
            self.wait(deadline, False)
        return None

    def is_writable(self) -> bool:
        return self._poll_both_ways(0)

    def wait(self, deadline: float, writing: bool) -> "Future[None] | None":
        """Until it can be read, or written if ``writing``. Await the result, if there is one.

        It may end early and for no reason, so the caller tries, and looks at the time.
        """
        seconds = deadline - perf_counter()
        milliseconds = 1000 * (LONGEST_WAIT if seconds > LONGEST_WAIT else max(seconds, 0))
        if writing:
            self._poll_both_ways(milliseconds)
        else:
            self._poll.poll(milliseconds)
        return None

    def close(self) -> None:
        self.raw.close()

    def _poll_both_ways(self, milliseconds: float) -> bool:
        both = select.poll()
        both.register(self._fd, select.POLLIN | select.POLLOUT)
        return bool(both.poll(milliseconds))


class Outbox:
    """Writes the requests of one turn of a loop together, as uvloop does for its own sockets.

    One system call then looks at all of their sockets, and a server on this machine is woken once.
    """

    def __init__(self, loop: "AbstractEventLoop") -> None:
        self.loop = loop
        self.waiting: list[LoopSocket] = []

    def write_all(self) -> None:
        links, self.waiting, poll = self.waiting, [], select.poll()
        for link in links:
            poll.register(link._fd, select.POLLIN)
        with_news = dict(poll.poll(0))
        for link in links:
            if link._fd not in with_news:
                link.write()
            if link.unsent:
                link.wake()


class LoopSocket(Socket):
    """Its reader and its timer stay with the loop between waits, since changing them is dear."""

    def __init__(self, raw: socket.socket, outbox: Outbox) -> None:
        super().__init__(raw)
        self._outbox, self._loop, self._thread = outbox, outbox.loop, threading.get_ident()
        self._waiter: Future[None] | None = None
        self._reading = False
        self._woken = False
        """The loop has reported news since the request began."""
        self._timer: TimerHandle | None = None
        self._deadline = self._timer_due = math.inf

    def write_and_wait(self, deadline: float) -> "Future[None]":
        outbox, self._woken = self._outbox, False
        if not outbox.waiting:
            self._loop.call_soon(outbox.write_all)
        outbox.waiting.append(self)
        return self.wait(deadline, False)

    def wake(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    def wait(self, deadline: float, writing: bool) -> "Future[None]":
        # uvloop reports a reset only once and then drops the socket, though data may precede it.
        if self._woken and any(events & select.POLLHUP for _, events in self._poll.poll(0)):
            self._reading = False
            self._loop.remove_reader(self._fd)
            self._loop.remove_writer(self._fd)
        if not self._reading:
            self._reading = True
            self._loop.add_reader(self._fd, self._on_readable)
        if writing:
            self._loop.add_writer(self._fd, self._on_writable)
        self._deadline = deadline
        if deadline < self._timer_due:
            self._set_timer()
        waiter = self._waiter = self._loop.create_future()
        return waiter

    def close(self) -> None:
        if self._loop.is_running() and threading.get_ident() != self._thread:
            self._loop.call_soon_threadsafe(self._close_here)
        else:
            self._close_here()

    def _close_here(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        if self.raw.fileno() >= 0 and not self._loop.is_closed():
            self._loop.remove_reader(self._fd)
            self._loop.remove_writer(self._fd)
        self.raw.close()

    def _on_readable(self) -> None:
        waiter, self._woken = self._waiter, True
        if waiter is not None and not waiter.done():
            waiter.set_result(None)
        else:  # nobody reads for now, and the loop would spin
            self._reading = False
            self._loop.remove_reader(self._fd)

    def _on_writable(self) -> None:
        self._loop.remove_writer(self._fd)
        self.wake()

    def _set_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer_due = self._deadline
        self._timer = self._loop.call_later(self._deadline - perf_counter(), self._on_timer)

    def _on_timer(self) -> None:
        """A wait that has a later deadline begins again, and so sets the next timer."""
        self._timer, self._timer_due = None, math.inf
        self.wake()
