"""The ways of starting iterations: as others end, or at a rate."""

import contextlib
import itertools
import math
import threading
from collections import deque
from collections.abc import Iterator

from pacenote._core import clock
from pacenote._core.load.arrivals import LATE_SECONDS, Share, arrivals, concurrency_at
from pacenote._core.load.failures import Error
from pacenote._core.load.loop import Loop
from pacenote._core.load.pacing import Claim, NextIteration, Pacer
from pacenote._core.load.slots import Slot
from pacenote._core.records.rows import NOT_STARTED
from pacenote._core.records.schedule import Schedule

_CHUNK_SECONDS = 0.05
"""A worker claims about this much work at once, so none is left with a long tail."""
_BACKLOG = 5_000
"""With this many iterations unsent, a slot stops to send them."""
_LONGEST_SLEEP_SECONDS = 0.1
_LEVEL_SECONDS = 0.01
"""How often a changing concurrency is adjusted."""
_OVERRUN_SECONDS = 0.25
"""An arrival may start after the end if it is no later than this, as the last ones often are."""


class ClosedPacer(Pacer):
    """Each slot starts an iteration as soon as its last has ended."""

    def __init__(
        self, loop: Loop, schedule: Schedule, share: Share, zero: float, first: range, claim: Claim
    ) -> None:
        super().__init__()
        self.loop = loop
        self._schedule, self._share, self._zero, self._claim = schedule, share, zero, claim
        if schedule.duration is not None:
            self.until = zero + schedule.duration
        self.numbers = iter(first)
        self._lock = threading.Lock()
        self._chunks: deque[range] = deque()
        self._parked: list[Slot] = []
        self._size, self._since = len(first), zero
        self._begun = self._claiming = self._exhausted = False

    async def wait(self, slot: Slot) -> NextIteration | None:
        if self.loop.recorder.waiting > _BACKLOG:
            self.loop.recorder.flush()
        # Numbers kept in reserve for slow iterations would leave another worker's slots idle.
        quick = clock.perf_counter() - slot.start < _CHUNK_SECONDS
        while not slot.retired and clock.now() < self.until:
            with self._lock:
                if number := next(self.numbers, 0):
                    return number, 0.0
                if self._chunks:
                    self._open(self._chunks.popleft(), self._wanted() if quick else 0)
                    continue
                if self._exhausted:
                    return None
                self._parked.append(slot)
                self._ask(len(self._parked), self._wanted() if quick else 0)
            await slot.park()
        return None

    def adjust_slots(self) -> bool:
        now = clock.now()
        left = not self._exhausted or self._chunks or self.numbers.__length_hint__()  # type: ignore[attr-defined]
        # Even a schedule of no length runs once in each slot.
        if self.loop.stopped.is_set() or not left or (self._begun and now >= self.until):
            return False
        self._begun = True
        wanted = self._share.of(concurrency_at(self._schedule, now - self._zero))
        slots = self.loop.slots.copy()
        for _ in range(wanted - len(slots)):
            self.loop.add_slot()
        if self._schedule.levels:
            for slot in [slot for slot in slots if not slot.retired][wanted:]:
                self.loop.retire(slot)
        return True

    def next_change(self) -> float:
        now = clock.now()
        end = self.until if self.until > now else math.inf
        return min(end, now + _LEVEL_SECONDS) if self._schedule.levels else end

    def _wanted(self) -> int:
        """As many numbers as last for a chunk's time, at the speed that the last ones went."""
        speed = self._size / max(clock.now() - self._since, 1e-6)
        return min(int(speed * _CHUNK_SECONDS), 4 * self._size + 4)

    def _open(self, chunk: range, wanted: int) -> None:
        self.numbers, self._size, self._since = iter(chunk), len(chunk), clock.now()
        if wanted > 4:  # fast enough for the wait for an answer to show, so ask ahead
            self._ask(1, wanted)

    def _ask(self, needed: int, wanted: int) -> None:
        if not self._claiming and not self._exhausted:
            self._claiming = True
            self._claim(needed, wanted, self._granted)

    def _granted(self, chunk: range | None) -> None:
        with self._lock:
            self._claiming = False
            self._exhausted = chunk is None
            if chunk:
                self._chunks.append(chunk)
            served = self._parked[: len(chunk) if chunk else None]
            del self._parked[: len(served)]
            if self._parked:
                self._ask(len(self._parked), 0)
        for slot in served:
            slot.wake()


class OpenPacer(Pacer):
    """Iterations start when they are due, however many are under way, up to the limit.

    One free slot leads: it sleeps until the next arrival, wakes a successor, and runs the
    iteration itself. So no hand-over lies between the due time and the start.
    """

    def __init__(
        self, loop: Loop, schedule: Schedule, share: Share, zero: float, first: int, seed: int
    ) -> None:
        super().__init__()
        self.loop = loop
        self._zero, self._first = zero, first
        self._limit = share.of(schedule.concurrency)
        self._limit_name = f"the limit of {schedule.concurrency:,} at once"
        # More slots than values to lease would only wait, and would start long after the end.
        lease = loop.leases.scarcest
        self._limited_by_lease = False
        if lease and len(lease.values) < self._limit:
            self._limit, self._limited_by_lease = len(lease.values), True
            self._limit_name = f"the lack of free {lease.name}"
        self._arrivals: Iterator[tuple[int, float]] = arrivals(schedule, share, seed)
        self._next = next(self._arrivals, None)
        self._end = math.inf if schedule.duration is None else zero + schedule.duration
        if loop.leases.uneven:  # nothing then bounds the queue for a lease
            self.last_start = self._end + _OVERRUN_SECONDS
        self._missed: Iterator[tuple[int, float]] | None = None
        self._lock = threading.RLock()
        self._parked: list[Slot] = []
        self._leader: Slot | None = None
        self._successor: Slot | None = None
        self._at_limit = False
        self.pacing.last_number = first - 1

    async def wait(self, slot: Slot) -> NextIteration | None:
        while True:
            with self._lock:
                if self._successor is slot:
                    self._successor = None
                if slot.retired or self._next is None:
                    return None
                if self._leader is None:
                    self._leader = slot
                    index, seconds = self._next
                    break
                self._parked.append(slot)
            await slot.park()
        due = self._zero + seconds
        while (late := clock.now() - due) < 0 and not slot.retired:
            self._at_limit = False
            await slot.sleep(min(-late, _LONGEST_SLEEP_SECONDS))
        with self._lock:
            self._end_if_behind()
            if slot.retired or self._next is None:
                return None
            if late > LATE_SECONDS:
                self._count_late(1)
            self.pacing.last_start, self.pacing.last_number = seconds + late, self._first + index
            self._leader, self._next = None, next(self._arrivals, None)
            self._call_successor()
        return self._first + index, due

    def adjust_slots(self) -> bool:
        with self._lock:
            self._end_if_behind()
            self._call_successor()
            more = self._next is not None
        self._record_missed()
        return more and not self.loop.stopped.is_set()

    def next_change(self) -> float:
        upcoming = self._next
        if upcoming is None or self.loop.stopped.is_set():
            return math.inf
        return max(self._end, self._zero + upcoming[1] + _OVERRUN_SECONDS)

    def _end_if_behind(self) -> None:
        if self._next is not None and clock.now() >= self.next_change():
            self._missed, self._next = itertools.chain([self._next], self._arrivals), None
            self._call_successor()
            self.loop.changed.set()

    def _record_missed(self) -> None:
        """As failed iterations that waited until the end."""
        missed, self._missed = self._missed, None
        if missed is None:
            return
        cause = self._limit_name if self._at_limit else "the load generator"
        recorder, earlier = self.loop.recorder, self.pacing.not_started
        for index, seconds in missed:
            number = self.pacing.last_number = self._first + index
            self.miss(number, self._zero + seconds, cause)
            if recorder.waiting > _BACKLOG:
                recorder.flush()
                if self.loop.stopped.is_set():
                    break
        self._count_late(self.pacing.not_started - earlier)

    def miss(self, number: int, due: float, cause: str) -> None:
        message = f"It was due, but {cause} held it back until the load had ended."
        self.loop.recorder.add_unstarted(number, due, clock.raw(self._end), NOT_STARTED, message)
        self.pacing.not_started += 1

    def _count_late(self, count: int) -> None:
        if not self._at_limit:
            self.pacing.late_otherwise += count
        elif self._limited_by_lease:
            self.pacing.late_for_lease += count
        else:
            self.pacing.late_at_limit += count

    def lost(self, slot: Slot, error: Error | None) -> None:
        with self._lock:
            if self._leader is slot:
                self._leader = None
            if self._successor is slot:
                self._successor = None

    def _call_successor(self) -> None:
        if self._next is None:
            while self._parked:
                self._parked.pop().wake()
            return
        if self._leader or self._successor or self.loop.stopped.is_set():
            return
        while self._parked:
            slot = self._parked.pop()
            if not slot.retired:
                self._successor = slot
                slot.wake()
                return
        if len(self.loop.slots) >= self._limit:
            self._at_limit = True
        else:
            # When the system gives no more threads, arrivals wait, and are seen to be late.
            with contextlib.suppress(RuntimeError):
                self._successor = self.loop.add_slot()
