"""Run transfers on the calling thread, which keeps its own connections."""

import contextlib
import os
import select
import threading
from time import perf_counter

import pycurl

from pacenote._core.http.addresses import LONGEST_WAIT
from pacenote._core.http.bodies import Upload
from pacenote._core.http.curl.transfer import CurlTransfer
from pacenote._core.http.route import Server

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


class BlockingTransfer(CurlTransfer):
    """Has a multi handle to itself: unlike ``Curl.perform``, that lets us do the waiting."""

    def __init__(self, server: Server) -> None:
        super().__init__(server, None)
        self._poll = poll = select.poll()
        self._milliseconds = 0

        def watch(what: int, fd: int, multi: object, data: object) -> None:
            if what in _POLL_EVENTS:
                poll.register(fd, _POLL_EVENTS[what])
            else:
                with contextlib.suppress(KeyError):
                    poll.unregister(fd)

        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, watch)

    def finish(self) -> bool:
        # One that was interrupted, at whatever point, is in no known state.
        return self.done and super().finish()

    def stop(self) -> None:
        self._multi.remove_handle(self.curl)
        self.running = False

    def close(self) -> None:
        self._multi.close()
        super().close()

    def _begin(self) -> None:
        self._act(None)

    def _wait(self) -> None:
        events = self._poll.poll(self._milliseconds)
        self._act(events[0][0] if events else pycurl.SOCKET_TIMEOUT)
        if self.running and not events:
            self.end_if_silent(perf_counter())

    def _resume(self) -> None:
        super()._resume()
        self._milliseconds = 0

    def _act(self, fd: int | None) -> None:
        """Let libcurl serve a socket or its timers, or with None begin the transfer."""
        multi = self._multi
        try:
            # A caller's own source may block, and must not hold up other threads.
            if not _ONE_CORE and type(self.request.body) is not Upload:
                _turn.acquire(True, _LONGEST_WAIT_FOR_TURN)
            if fd is None:
                multi.add_handle(self.curl)
                fd = pycurl.SOCKET_TIMEOUT
            if multi.socket_action(fd, 0)[1]:
                due, longest = multi.timeout(), int(min(self.check_interval, LONGEST_WAIT) * 1000)
                self._milliseconds = due if 0 <= due < longest else longest
            else:
                failed = multi.info_read()[2]
                self.end(*(failed[0][1:] if failed else ()))
        finally:
            # No flag and no suppress(): an injected exception can land after any call, and on
            # entry to any Python function. The lock itself knows whether it is ours.
            try:  # noqa: SIM105
                _turn.release()
            except RuntimeError:
                pass
