"""Run transfers on the calling thread, which keeps its own connections."""

import contextlib
import os
import select
import threading
import time
from typing import Any

import pycurl

from pacenote._core.http.bodies import Upload
from pacenote._core.http.curl.transfer import Transfer
from pacenote._core.http.options import DISCARD
from pacenote._core.http.request import Request

_MAX_CONNECTIONS = 32
# An exception injected into a thread is raised only when Python code runs, so never wait longer.
_LONGEST_WAIT = 0.25
_POLL_EVENTS = {
    pycurl.POLL_IN: select.POLLIN,
    pycurl.POLL_OUT: select.POLLOUT,
    pycurl.POLL_INOUT: select.POLLIN | select.POLLOUT,
}

# pycurl lets go of the GIL some fifteen times in a request, once for each header line. With many
# threads on several cores each of those becomes a thread switch, which made a request cost four
# times as much. So threads take turns inside libcurl, where nothing waits for the network.
_turn = threading.RLock()
_LONGEST_WAIT_FOR_TURN = 0.5  # seconds, after which a thread goes ahead without its turn
# On one core there is no such contest, and waiting for a turn would only add switches.
_ONE_CORE = hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) == 1


def _reset_turn() -> None:
    global _turn
    _turn = threading.RLock()


os.register_at_fork(after_in_child=_reset_turn)


class BlockingTransfer(Transfer):
    """Has a multi handle to itself: unlike ``Curl.perform``, that lets us do the waiting."""

    def __init__(self) -> None:
        super().__init__()
        self._poll = poll = select.poll()

        def watch(what: int, fd: int, multi: object, data: object) -> None:
            if what in _POLL_EVENTS:
                poll.register(fd, _POLL_EVENTS[what])
            else:
                with contextlib.suppress(KeyError):
                    poll.unregister(fd)

        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, _MAX_CONNECTIONS)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, watch)

    def start(self, request: Request, sink: Any) -> None:
        self.load(request, sink)
        self._longest_wait = int(min(request.route.check_interval, _LONGEST_WAIT) * 1000)
        # A caller's own source or sink may block, and must not hold up other threads.
        may_block = (sink is not None and sink is not DISCARD) or type(request.body) is Upload
        self._takes_turns = not (may_block or _ONE_CORE)
        self._act(None)

    def advance(self) -> None:
        """Wait a short while for the server, and handle what it sent."""
        events = self._poll.poll(self._wait)
        self._act(events[0][0] if events else pycurl.SOCKET_TIMEOUT)
        if not self.done and not events and self.check_silence(time.monotonic()):
            self.stop()

    def resume(self) -> None:
        super().resume()
        self._wait = 0

    def _act(self, fd: int | None) -> None:
        """Let libcurl serve a socket or its timers, or with None begin the transfer."""
        multi = self._multi
        try:
            if self._takes_turns:
                _turn.acquire(True, _LONGEST_WAIT_FOR_TURN)
            if fd is None:
                multi.add_handle(self.curl)
                fd = pycurl.SOCKET_TIMEOUT
            if not multi.socket_action(fd, 0)[1]:
                self._finish()
            if not self.done:
                due = multi.timeout()
                self._wait = due if 0 <= due < self._longest_wait else self._longest_wait
        finally:
            # No flag and no suppress(): an injected exception can land after any call, and on
            # entry to any Python function. The lock itself knows whether it is ours.
            try:  # noqa: SIM105
                _turn.release()
            except RuntimeError:
                pass

    def _finish(self) -> None:
        for _, code, detail in self._multi.info_read()[2]:
            if self.prepare_repeat():
                self._multi.remove_handle(self.curl)
                self._multi.add_handle(self.curl)
                return
            self.fail(code, detail)
        self.stop()

    def stop(self) -> None:
        self._multi.remove_handle(self.curl)
        self.done = True

    def close(self) -> None:
        self._multi.close()
        self.curl.close()


class BlockingPool:
    """One thread's idle transfers. It needs a second only while a stream is open."""

    def __init__(self) -> None:
        self._idle: list[BlockingTransfer] = []

    def take(self) -> BlockingTransfer:
        return self._idle.pop() if self._idle else BlockingTransfer()

    def give_back(self, transfer: BlockingTransfer) -> None:
        # One that was interrupted, at whatever point, is in no known state.
        if transfer.done:
            transfer.unload()
            self._idle.append(transfer)
        else:
            transfer.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
