"""Run transfers on an asyncio event loop, which keeps its own connections."""

import asyncio
import math
import select
import time
from collections.abc import Callable
from typing import Any

import pycurl

from pacenote._core.http.bodies import Upload
from pacenote._core.http.curl.transfer import Transfer
from pacenote._core.http.request import Request

# libcurl walks a multi handle's connections to find an idle one, so many small groups are
# cheaper than one large one.
_GROUP_SIZE = 64
_MAX_CONNECTIONS = 4 * _GROUP_SIZE


class LoopTransfer(Transfer):
    waiter: asyncio.Future[None]
    """Completes when the transfer is done or needs attention."""

    def __init__(self, group: "TransferGroup") -> None:
        super().__init__()
        self.group = group

    def start(self, request: Request, sink: Any) -> None:
        self.load(request, sink)
        group = self.group
        self.waiter = group.loop.create_future()
        group.running[self.curl] = self
        group.multi.add_handle(self.curl)
        if not group.runs_soon:
            group.run_soon()
        if request.route.check_interval < group.check_interval:
            group.check_every(request.route.check_interval)

    def wake_on_header_lines(self, wanted: bool) -> None:
        """A stream must learn that the head is in, though no body may follow for long."""

        def on_line(line: bytes) -> None:
            self.lines.append(line)
            self.wake()

        self.curl.setopt(pycurl.HEADERFUNCTION, on_line if wanted else self.lines.append)

    def wake(self) -> None:
        if not self.waiter.done():
            self.waiter.set_result(None)

    def pause(self) -> None:
        super().pause()
        self.wake()

    def resume(self) -> None:
        super().resume()
        self.group.run_soon()

    async def advance(self) -> None:
        """Wait until something happens, and read more of an upload that needs it."""
        try:
            await self.waiter
        finally:
            self.waiter = self.group.loop.create_future()
        body = self.request.body
        if isinstance(body, Upload) and body.needs_refill and not self.done:
            await body.refill()
            self.resume()

    def stop(self) -> None:
        if self.group.running.pop(self.curl, None) is not None:
            self.group.multi.remove_handle(self.curl)
        self.done = True


class TransferGroup:
    """A multi handle: transfers that share connections, and their timers."""

    def __init__(self, reactor: "Reactor") -> None:
        self.loop = reactor.loop
        self.running: dict[pycurl.Curl, LoopTransfer] = {}
        self.members: list[LoopTransfer] = []
        self.runs_soon = False
        self.check_interval = math.inf
        self._reactor = reactor
        self._check_timer: asyncio.TimerHandle | None = None
        self._curl_timer: asyncio.TimerHandle | None = None
        self._curl_due = math.inf
        self.multi = pycurl.CurlMulti()
        self.multi.setopt(pycurl.M_MAXCONNECTS, _MAX_CONNECTIONS)
        self.multi.setopt(pycurl.M_SOCKETFUNCTION, reactor.watcher_for(self))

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
        for curl, code, detail in failed:
            if running[curl].prepare_repeat():
                multi.remove_handle(curl)
                multi.add_handle(curl)
            else:
                running[curl].fail(code, detail)
                finished.append(curl)
        for curl in finished:
            transfer = running[curl]
            transfer.stop()
            transfer.wake()
        # Asking once for each batch is far cheaper than libcurl's timer callback. A timer that
        # proves early does no harm, so it is only ever moved forward.
        if running and (milliseconds := multi.timeout()) >= 0:
            due = time.monotonic() + milliseconds / 1000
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
        now = time.monotonic()
        self.check_interval = interval = math.inf
        for transfer in list(self.running.values()):
            if transfer.check_silence(now):
                transfer.stop()
                transfer.wake()
            else:
                interval = min(interval, transfer.request.route.check_interval)
        if self.running:
            self.check_every(interval)

    def close(self) -> None:
        for transfer in list(self.running.values()):
            transfer.fail(pycurl.E_ABORTED_BY_CALLBACK, "its client was closed")
            transfer.stop()
            if not self.loop.is_closed():
                transfer.wake()
        self.multi.close()


Watcher = Callable[[int, int, object, object], None]


class Reactor:
    """Tells libcurl which of its sockets are ready, by way of any event loop's own methods."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop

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


def reactor_for(loop: asyncio.AbstractEventLoop) -> Reactor:
    return EpollReactor(loop) if hasattr(select, "epoll") else Reactor(loop)


class LoopPool:
    """One loop's idle transfers. The last one in is the first out, to reuse its connection."""

    def __init__(self, reactor: Reactor) -> None:
        self.reactor = reactor
        self.loop = reactor.loop
        self._groups: list[TransferGroup] = []
        self._idle: list[LoopTransfer] = []

    def take(self) -> LoopTransfer:
        if self._idle:
            return self._idle.pop()
        if not self._groups or len(self._groups[-1].members) == _GROUP_SIZE:
            self._groups.append(TransferGroup(self.reactor))
        transfer = LoopTransfer(self._groups[-1])
        transfer.group.members.append(transfer)
        return transfer

    def give_back(self, transfer: LoopTransfer) -> None:
        if not transfer.done:
            transfer.stop()
        transfer.unload()
        self._idle.append(transfer)

    def close(self) -> None:
        self._idle.clear()
        while self._groups:
            self._groups.pop().close()
