"""The idle connections of a thread or of an event loop."""

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pacenote._core.http.direct.connection import Connection
from pacenote._core.http.direct.sockets import Outbox
from pacenote._core.http.errors import InvalidRequest
from pacenote._core.http.route import Server
from pacenote._core.http.transport import Transfer

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_SERVERS_FOR_A_THREAD = 32
_SERVERS_FOR_A_LOOP = 1024


class Pool:
    """The last transfer in is the first out, so that few connections stay in use."""

    def __init__(self, loop: "AbstractEventLoop | None" = None) -> None:
        self.loop = loop
        self._idle: dict[Server, list[Transfer]] = {}
        self._most = _SERVERS_FOR_A_THREAD if loop is None else _SERVERS_FOR_A_LOOP
        self._outbox = None if loop is None else Outbox(loop)
        self._groups: Any = None

    def __del__(self) -> None:
        self.close()

    def take(self, server: Server, new_connection: bool) -> Transfer:
        by_curl = server.proxy or server.http2
        if (by_curl or not new_connection) and (idle := self._idle.get(server)):
            return idle.pop()
        if not by_curl:
            return Connection(self._outbox)
        if self.loop is not None:
            from pacenote._core.http.curl.event_loop import Groups

            self._groups = groups = self._groups or Groups(self.loop)
            return groups.new_transfer(server)
        if server.http2 == "shared":
            raise InvalidRequest(
                "Threads cannot share an HTTP/2 connection.",
                hint="Use AsyncClient in an 'async def run', or http2=True.",
            )
        from pacenote._core.http.curl.blocking import BlockingTransfer

        return BlockingTransfer(server)

    def give_back(self, server: Server, transfer: Transfer) -> None:
        if not transfer.finish():
            transfer.close()
        elif (idle := self._idle.get(server)) is not None:
            idle.append(transfer)
        else:
            self._idle[server] = [transfer]
            if len(self._idle) > self._most:
                self._close_oldest()

    def close(self) -> None:
        """Transfers that are in use are closed as they come back."""
        self._most = 0
        while self._idle:
            self._close_oldest()

    def _close_oldest(self) -> None:
        for transfer in self._idle.pop(next(iter(self._idle))):
            transfer.close()


class _Shared(threading.local):
    for_thread: Pool | None = None
    for_loop: Pool | None = None
    running_loop: Callable[[], "AbstractEventLoop"]


_shared = _Shared()
_inherited: list[object] = []


def thread_pool() -> Pool:
    pool = _shared.for_thread
    if pool is None:
        pool = _shared.for_thread = Pool()
    return pool


def loop_pool() -> Pool:
    pool = _shared.for_loop
    if pool is None or pool.loop is not _shared.running_loop():
        # Imported here, so that those who only use Client do not wait for asyncio to load.
        from asyncio import get_running_loop

        _shared.running_loop = get_running_loop
        pool = _shared.for_loop = Pool(get_running_loop())
    return pool


def _leave_connections_to_parent() -> None:
    # Kept alive, because closing them would end the parent's TLS sessions too.
    _inherited.append(dict(vars(_shared)))
    vars(_shared).clear()


os.register_at_fork(after_in_child=_leave_connections_to_parent)
