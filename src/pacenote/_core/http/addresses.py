"""Finds a host's addresses, and spreads new connections over them."""

import concurrent.futures
import ipaddress
import itertools
import math
import os
import random
import socket
import threading
from contextlib import suppress
from time import perf_counter
from typing import TYPE_CHECKING

from pacenote._core import branches
from pacenote._core.http import errors
from pacenote._core.http.request import Request
from pacenote._core.http.transport import local_shortage

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

LONGEST_WAIT = 0.25
"""An exception injected into a thread is raised only when Python code runs."""

_KEPT_SECONDS = 60
_MOST_KEPT = 16_384
_chance = random.SystemRandom()  # it leaves a scenario's seeded numbers alone


class Addresses:
    def __init__(self, found: list[str], expires: float = math.inf) -> None:
        self._all, self.expires = found, expires
        # From a random one, or each worker's first connection would go to the same.
        self._turns = itertools.count(_chance.randrange(len(found)))
        self._working: dict[str, bool] = {}

    def in_turn(self, certain: bool = True) -> list[str]:
        """In the order in which the next connection tries them. Those that failed come last.

        :param certain: False if there may be no connection, which must then use up no turn
        """
        if len(self._all) == 1:
            return self._all.copy()
        good = [each for each in self._all if self._working.get(each, True)]
        first = (next(self._turns) if certain else _chance.getrandbits(16)) % (len(good) or 1)
        return [*good[first:], *good[:first], *(each for each in self._all if each not in good)]

    def note(self, address: str, working: bool) -> None:
        self._working[address] = working

    def note_slow(self, address: str) -> None:
        """One that has answered before is only busy, and keeps its share."""
        self._working.setdefault(address, False)


class _Search:
    """All who need a name at once wait for one search, on a thread that they can leave behind."""

    def __init__(self, host: str) -> None:
        self.result: concurrent.futures.Future[Addresses | OSError] = concurrent.futures.Future()
        self.result.set_running_or_notify_cancel()  # so that no waiter can cancel it
        self.expires = math.inf
        if known := _without_dns(host):
            self.result.set_result(known)
        else:
            with branches.OutsideIteration():
                threading.Thread(target=self._ask, args=(host,), daemon=True).start()

    def _ask(self, host: str) -> None:
        try:
            found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
        except OSError as error:
            self.expires = 0
            self.result.set_result(error)
        else:
            self.expires = perf_counter() + _KEPT_SECONDS
            distinct = dict.fromkeys(str(each[4][0]) for each in found)
            self.result.set_result(Addresses(list(distinct), self.expires))


_searches: dict[tuple[str, int], _Search] = {}
_lock = threading.Lock()


def _forget_searches() -> None:
    """A forked child lacks the threads that were at work."""
    global _lock
    _lock = threading.Lock()
    _searches.clear()


os.register_at_fork(after_in_child=_forget_searches)


async def addresses_for(
    request: Request, deadline: float, loop: "AbstractEventLoop | None"
) -> Addresses:
    server = request.route.server
    key = server.address, server.port
    with _lock:
        if (search := _searches.get(key)) is None or search.expires < perf_counter():
            if len(_searches) >= _MOST_KEPT:
                _searches.clear()
            search = _searches[key] = _Search(server.address)
    while not search.result.done():
        if (left := deadline - perf_counter()) <= 0:
            raise errors.Timeout(f"{request} timed out: no address was found for {server.host}.")
        if loop is None:
            concurrent.futures.wait([search.result], min(left, LONGEST_WAIT))
        else:
            import asyncio

            await asyncio.wait([asyncio.wrap_future(search.result)], timeout=left)
    if isinstance(found := search.result.result(), OSError):
        message = f"{request} failed: cannot find the host {server.host}: {found.strerror}."
        raise local_shortage(request, found.errno) or errors.ConnectionFailed(message)
    return found


def _without_dns(host: str) -> Addresses | None:
    if host.removesuffix(".").rpartition(".")[2] == "localhost":
        loopback = Addresses(["127.0.0.1", "::1"])
        loopback.note("::1", working=False)  # it serves only where the other does not
        return loopback
    with suppress(ValueError):
        ipaddress.ip_address(host)
        return Addresses([host])
    return None
