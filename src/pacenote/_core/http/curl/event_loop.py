"""Run transfers on an asyncio event loop, which keeps its own connections."""

import asyncio
import math
import select
import threading
from collections.abc import Callable
from time import perf_counter

import pycurl

from pacenote._core.http.curl.transfer import CurlTransfer
from pacenote._core.http.route import Server

# libcurl walks a multi handle's connections to find an idle one, so many small groups are
# cheaper than one large one.
_GROUP_SIZE = 64


class LoopTransfer(CurlTransfer):
    def __init__(self, server: Server, group: "TransferGroup") -> None:
        super().__init__(server, group.loop)
        self._group = group
        self._waiter: asyncio.Future[None] | None = None
        group.size += 1

    def wake(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    def stop(self) -> None:
        if self._group.running.pop(self.curl, None) is not None:
            self._group.multi.remove_handle(self.curl)
        self.running = False

    def close(self) -> None:
        super().close()
        self._group.size -= 1
        if not self._group.size:
            self._group.close()

    def _begin(self) -> None:
        group = self._group
        group.running[self.curl] = self
        group.multi.add_handle(self.curl)
        if not group.runs_soon:
            group.run_soon()
        if self.check_interval < group.check_interval:
            group.check_every(self.check_interval)

    def _wait(self) -> asyncio.Future[None] | None:
        if self.chunks or self.paused:  # resuming has already brought that news
            return None
        self._waiter = self._group.loop.create_future()
        return self._waiter

    def _resume(self) -> None:
        super()._resume()
        self._group.run_soon()


class Groups:
    """Those of one pool that still take new transfers."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._reactor = Reactor(loop)
        self._open: dict[bool, TransferGroup] = {}

    def new_transfer(self, server: Server) -> LoopTransfer:
        shared = server.http2 == "shared"
        group = self._open.get(shared)
        if group is None or not group.size or (group.size >= _GROUP_SIZE and not shared):
            if not self._reactor.groups and hasattr(select, "epoll"):
                self._reactor = EpollReactor(self._loop)
            group = self._open[shared] = TransferGroup(self._reactor, shared)
        return LoopTransfer(server, group)


class TransferGroup:
    """A multi handle: transfers that share connections, and their timers."""

    def __init__(self, reactor: "Reactor", shared: bool) -> None:
        self.loop = reactor.loop
        self.running: dict[pycurl.Curl, LoopTransfer] = {}
        self.size = 0
        self.runs_soon = False
        self.check_interval = math.inf
        self._reactor = reactor
        self._check_timer: asyncio.TimerHandle | None = None
        self._curl_timer: asyncio.TimerHandle | None = None
        self._curl_due = math.inf
        self.multi = pycurl.CurlMulti()
        self.multi.setopt(pycurl.M_MAXCONNECTS, 4 * _GROUP_SIZE)
        self.multi.setopt(
            pycurl.M_PIPELINING, pycurl.PIPE_MULTIPLEX if shared else pycurl.PIPE_NOTHING
        )
        self.multi.setopt(pycurl.M_SOCKETFUNCTION, reactor.watcher_for(self))
        reactor.groups += 1

    def close(self) -> None:
        self.multi.close()
        for timer in filter(None, (self._check_timer, self._curl_timer)):
            timer.cancel()
        self._reactor.groups -= 1
        if not self._reactor.groups:
            self._reactor.close()

    def run_soon(self) -> None:
        """Have libcurl begin, in one call, all that is added during this turn of the loop."""
        self.runs_soon = True
        self.loop.call_soon(self._run_due)

    def _run_due(self) -> None:
        self.runs_soon = False
        if self.running:
            self.multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            self.collect_finished()

    def collect_finished(self) -> None:
        """Hand over the finished transfers, and see that libcurl's next timeout is served."""
        multi, running = self.multi, self.running
        _, finished, failed = multi.info_read()
        for curl in finished:
            running[curl].end()
        for curl, code, detail in failed:
            running[curl].end(code, detail)
        # Asking once for each batch is far cheaper than libcurl's timer callback. A timer that
        # proves early does no harm, so it is only ever moved forward.
        if running and (milliseconds := multi.timeout()) >= 0:
            due = perf_counter() + milliseconds / 1000
            if due < self._curl_due - 0.001:
                if self._curl_timer is not None:
                    self._curl_timer.cancel()
                self._curl_due = due
                self._curl_timer = self.loop.call_later(milliseconds / 1000, self._on_curl_timer)

    def _on_curl_timer(self) -> None:
        self._curl_due = math.inf
        self._run_due()

    def check_every(self, interval: float) -> None:
        if self._check_timer is not None:
            self._check_timer.cancel()
        self.check_interval = interval
        self._check_timer = self.loop.call_later(interval, self._check_silence)

    def _check_silence(self) -> None:
        # If the loop was blocked, answers may be waiting unread.
        self._reactor.read_ready()
        now = perf_counter()
        self.check_interval = interval = math.inf
        for transfer in list(self.running.values()):
            transfer.end_if_silent(now)
            if transfer.running:
                interval = min(interval, transfer.check_interval)
        if self.running:
            self.check_every(interval)


Watcher = Callable[[int, int, object, object], None]


class Reactor:
    """Tells libcurl which of its sockets are ready, by way of any event loop's own methods."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.groups = 0

    def close(self) -> None:
        """Its last group has gone."""

    def watcher_for(self, group: TransferGroup) -> Watcher:
        loop = self.loop

        def ready(fd: int) -> None:
            group.multi.socket_action(fd, 0)
            group.collect_finished()

        def watch(what: int, fd: int, multi: object, data: object) -> None:
            if loop.is_closed():
                return
            loop.remove_reader(fd)
            loop.remove_writer(fd)
            if what & pycurl.POLL_IN:
                loop.add_reader(fd, ready, fd)
            if what & pycurl.POLL_OUT:
                loop.add_writer(fd, ready, fd)

        return watch

    def read_ready(self) -> None:
        """Serve the sockets that are ready now, where that is possible."""


class EpollReactor(Reactor):
    """Gives the loop one descriptor for all sockets: one system call a request, not four."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self._epoll = select.epoll()
        self._wanted: dict[int, tuple[TransferGroup, int]] = {}
        loop.add_reader(self._epoll.fileno(), self.read_ready)
        self._thread = threading.get_ident()

    def close(self) -> None:
        if self.loop.is_running() and threading.get_ident() != self._thread:
            self.loop.call_soon_threadsafe(self._close_here)
        else:
            self._close_here()

    def _close_here(self) -> None:
        if not self.loop.is_closed():
            self.loop.remove_reader(self._epoll.fileno())
        self._epoll.close()

    def watcher_for(self, group: TransferGroup) -> Watcher:
        wanted, epoll = self._wanted, self._epoll
        # A one-shot registration is spent once it fires, so an idle socket needs no removal,
        # and the kernel forgets a closed one.
        entries = {
            what: (group, events | select.EPOLLONESHOT)
            for what, events in (
                (pycurl.POLL_IN, select.EPOLLIN),
                (pycurl.POLL_OUT, select.EPOLLOUT),
                (pycurl.POLL_INOUT, select.EPOLLIN | select.EPOLLOUT),
            )
        }

        def watch(what: int, fd: int, multi: object, data: object) -> None:
            if what in entries:
                wanted[fd] = entry = entries[what]
                try:
                    epoll.modify(fd, entry[1])
                except FileNotFoundError:
                    epoll.register(fd, entry[1])
            else:
                wanted.pop(fd, None)

        return watch

    def read_ready(self) -> None:
        wanted, epoll = self._wanted, self._epoll
        groups = set()
        for fd, _ in epoll.poll(0, 256):
            if entry := wanted.get(fd):
                group = entry[0]
                groups.add(group)
                group.multi.socket_action(fd, 0)
                if wanted.get(fd) is entry:
                    epoll.modify(fd, entry[1])
        for group in groups:
            group.collect_finished()
