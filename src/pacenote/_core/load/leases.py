"""A worker's part of the values that iterations lease, each known by its position.

The coordinator lends each worker a share. A worker that runs out borrows more, and the coordinator
recalls those from the others. So an iteration sends no message while there are enough.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from pacenote._core import branches, clock
from pacenote._core.calling import call
from pacenote._core.core_settings import RESOURCE_TIMEOUT
from pacenote._core.isolation import Copier
from pacenote._core.load import unseen
from pacenote._core.load.context_views import user_lease
from pacenote._core.load.slots import Slot
from pacenote._core.parallel import map_parallel
from pacenote._core.resources.deferred import Lease, deferred_in
from pacenote.errors import PacenoteError, describe

Leased = dict[str, int]
"""What one iteration holds: a position for each key."""

_POLL_SECONDS = 0.002


class Borrow(msgspec.Struct, frozen=True):
    """From a worker: it has run out."""

    key: str


class Recall(msgspec.Struct, frozen=True):
    """To a worker: another has run out."""

    key: str


class Transfer(msgspec.Struct, frozen=True):
    """Either way: free positions, which now belong to the receiver."""

    key: str
    positions: list[int]


def leases_in(context: Mapping[str, Any], args: Any) -> dict[str, list[Lease]]:
    """By key, in the order in which every iteration takes them, so that none deadlocks."""
    found: dict[str, list[Lease]] = {}
    for each in (user_lease(context), *deferred_in(args)):
        if isinstance(each, Lease):
            found.setdefault(each.key, []).append(each)
    return dict(sorted(found.items()))


def held_by_all(context: Mapping[str, Any], args: Iterable[Any]) -> set[str]:
    """The keys that every iteration holds, given the arguments of each entry of the workload."""
    return set.intersection(*(set(leases_in(context, each)) for each in args))


def release(leases: Mapping[str, Sequence[Lease]], leased: Leased) -> list[PacenoteError]:
    """Call each ``release`` that is defined, once for each class. Returns what went wrong."""
    errors = []
    for key, position in leased.items():
        for lease in {type(each): each for each in leases[key] if _releases(each)}.values():
            try:
                value = Copier().copy(lease.values[position], {})
                call(lease.release, value, deadline=RESOURCE_TIMEOUT, grace=math.inf)
            except (Exception, SystemExit) as error:
                name = type(lease).__name__
                errors.append(PacenoteError(f"{name}.release() failed: {describe(error)}"))
    return errors


def _releases(lease: Lease) -> bool:
    return type(lease).release is not Lease.release


class _Waiter:
    __slots__ = ("done", "leased", "since", "slot")

    def __init__(self, slot: Slot, leased: Leased) -> None:
        self.slot, self.leased, self.since, self.done = slot, leased, clock.now(), False


class _Share:
    """What this worker has of one key's positions."""

    def __init__(self, key: str, send: Callable[[Any], None]) -> None:
        self.key, self._send = key, send
        self.free: deque[int] = deque()
        """Taking one and adding one are single steps, so neither needs the lock."""
        self.waiters: deque[_Waiter] = deque()
        self.recalled = self.borrowing = self.closed = False
        self.lock = threading.Lock()

    def distribute(self) -> None:
        """Pass what is free to those who wait. Another worker comes first, or it could starve."""
        with self.lock:
            if self.closed:
                return
            if self.recalled and (spare := self._take((len(self.free) + 1) // 2)):
                self.recalled = False
                self._send(Transfer(self.key, spare))
            self.serve_waiters()

    def serve_waiters(self) -> None:
        """Call it with the lock."""
        while self.waiters and (taken := self._take(1)):
            waiter = self.waiters.popleft()
            waiter.leased[self.key], waiter.done = taken[0], True
            waiter.slot.wake()
        if self.waiters and not self.borrowing:
            self.borrowing = True
            self._send(Borrow(self.key))

    def _take(self, count: int) -> list[int]:
        taken: list[int] = []
        with suppress(IndexError):  # a slot has taken the last
            while len(taken) < count:
                taken.append(self.free.popleft())
        return taken


class Leases:
    """Those of one job in one worker."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self._send = send
        self._by_key: dict[str, _Share] = {}
        self._shares: list[_Share] = []
        self._leases: Mapping[str, Sequence[Lease]] = {}
        self._lock = threading.Lock()
        self._lingering: list[tuple[Leased, Callable[[], bool]]] = []
        """What recorded iterations still hold, each with a test of whether its code has ended."""
        self._releasing: set[int] = set()
        self._watching = False
        self.scarcest: Lease | None = None
        """The one with the fewest values, of those that every iteration holds."""
        self.uneven = False
        """Whether some entries of a mix hold what others do not."""
        self.have_release = False

    def use(self, leases: Mapping[str, Sequence[Lease]], common: Collection[str]) -> None:
        every = [each for same in leases.values() for each in same]
        self._leases, self._shares = leases, [self._share(key) for key in leases]
        limiting = (each for each in every if each.key in common)
        self.scarcest = min(limiting, key=lambda each: len(each.values), default=None)
        self.uneven = len(common) < len(leases)
        self.have_release = any(map(_releases, every))

    def receive(self, message: Recall | Transfer) -> None:
        share = self._share(message.key)
        with share.lock:
            if isinstance(message, Recall):
                share.recalled = True
            else:
                share.borrowing = False
                share.free.extend(message.positions)
                share.serve_waiters()  # before a recall, or two workers could pass one to and fro
        share.distribute()

    def take(self, leased: Leased, keys: Sequence[str]) -> bool:
        """Add to ``leased`` the keys that it lacks. Returns False if it has to wait for some."""
        for key in keys:
            if key not in leased:
                try:
                    leased[key] = self._by_key[key].free.popleft()
                except IndexError:
                    return False
        return True

    async def wait(self, slot: Slot, leased: Leased, keys: Sequence[str]) -> bool:
        """Complete ``leased``. Returns False if the wait was cancelled."""
        while not self.take(leased, keys):
            share, waiter = self._by_key[keys[len(leased)]], _Waiter(slot, leased)
            with share.lock:
                share.waiters.append(waiter)
                share.serve_waiters()
            await slot.park()
            while not waiter.done:
                await slot.park()
            if share.key not in leased:
                return False
        return True

    def cancel_waits(self) -> None:
        for share in self._shares:
            with share.lock:
                while share.waiters:
                    waiter = share.waiters.popleft()
                    waiter.done = True
                    waiter.slot.wake()

    def longest_wait(self) -> tuple[float, str]:
        """The seconds that a slot has waited so far, and what it waits for."""
        waits = [(0.0, "")]
        for share in self._shares:
            with share.lock:
                if share.waiters:
                    waits.append((clock.now() - share.waiters[0].since, share.key))
        return max(waits)

    @property
    def releasing(self) -> bool:
        return bool(self._releasing)

    def give_back(self, leased: Leased) -> None:
        for share in self._shares:
            if share.key in leased:
                share.free.append(leased[share.key])
                if share.waiters or share.recalled:
                    share.distribute()

    def release_and_give_back(self, leased: Leased) -> None:
        """It blocks for as long as the plugins take."""
        self._releasing.add(id(leased))
        try:
            with branches.OutsideIteration():
                for error in release(self._leases, leased):
                    unseen.report(error)
            self.give_back(leased)
        finally:
            self._releasing.discard(id(leased))

    def give_back_later(self, leased: Leased, has_ended: Callable[[], bool]) -> None:
        """For an iteration that is recorded, but whose code still runs.

        Another thread watches for its end, since its own may be interrupted at any point.
        """
        with self._lock, branches.OutsideIteration():
            self._lingering.append((leased, has_ended))
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._watch, daemon=True).start()

    def settle(self, seconds: float) -> None:
        """After a load: give its last releases the time to run, or to fail."""
        deadline = clock.now() + seconds
        while self.have_release and (self._watching or self._releasing) and clock.now() < deadline:
            time.sleep(_POLL_SECONDS)

    def close(self) -> list[Leased]:
        """Send no more messages. Returns what is held by code that has not ended."""
        for share in self._shares:
            with share.lock:
                share.closed = True
        with self._lock:
            lingering, self._lingering = self._lingering, []
        self.settle(RESOURCE_TIMEOUT.get())
        return [leased for leased, _ in lingering]

    def _share(self, key: str) -> _Share:
        return self._by_key.setdefault(key, _Share(key, self._send))

    def _watch(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            with self._lock:
                if not self._lingering:
                    self._watching = False
                    return
                states = [(each, each[1]()) for each in self._lingering]
                self._lingering = [each for each, ended in states if not ended]
            if ended := [each[0] for each, ended in states if ended]:
                map_parallel(self.release_and_give_back, ended, 20 if self.have_release else 1)
