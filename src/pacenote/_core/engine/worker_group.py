"""The workers of one workload: gives them schedules, and answers what they ask."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from pacenote._core import clock
from pacenote._core.calling import QUICK, failure_of
from pacenote._core.engine.lender import Lending
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.engine.session_desk import SessionDesk
from pacenote._core.load.arrivals import Share, opening_count
from pacenote._core.load.leases import Borrow, Transfer
from pacenote._core.load.story_keeper import Told
from pacenote._core.records.results import Failure
from pacenote._core.records.rows import KeptNames, Rows
from pacenote._core.records.schedule import Schedule
from pacenote._core.workers import messages as m
from pacenote._core.workers.pool import Pool, WorkerHandle
from pacenote.errors import Interrupted, PacenoteError, ResourceError, WorkerError
from pacenote.scenario import Scenario

_SILENCE_SECONDS = 3.0
_POLL_SECONDS = 0.5
_INBOX_SIZE = 256
_LONE_CHUNK = 100
"""The fewest numbers that a worker is given if no other could use them."""
_SLOTS_PER_WORKER = 16
"""Under a rate, a limit split more finely would hold back one worker while another has room."""


def workers_for(scenarios: Sequence[type[Scenario]], schedule: Schedule, pool: Pool) -> int:
    limits = [schedule.concurrency, schedule.planned, schedule.max_workers]
    limits.append(pool.workers or pool.backend.capacity())
    if not pool.workers:
        carried = min(scenario.concurrency_per_worker() for scenario in scenarios)
        each = 1 if pool.backend.SPREADS else max(carried, 1)
        limits.append(math.ceil(schedule.concurrency / each))
        if schedule.rate and schedule.concurrency != schedule.planned:
            limits.append(schedule.concurrency // _SLOTS_PER_WORKER)
    return max(1, min(limit for limit in limits if limit is not None))


class WorkerGroup:
    """Call ``prepare``, ``go``, then ``poll`` while ``busy``, for each schedule; then ``close``."""

    def __init__(
        self,
        pool: Pool,
        job: m.Job,
        open_ledger: OpenLedger,
        seed: int,
        lending: Lending,
        sessions: SessionDesk,
    ) -> None:
        self._pool, self._job, self._ledger, self._seed = pool, job, open_ledger, seed
        self._lending, self._sessions = lending, sessions
        self._handles: list[WorkerHandle] = []
        self._to_kill: set[WorkerHandle] = set()
        self._spent: set[WorkerHandle] = set()
        """Those that have ended their job well, but can take no other."""
        self._occupied: set[WorkerHandle] = set()
        """Those that are getting ready for a step, or running it."""
        self._lost: set[WorkerHandle] = set()
        self._inbox: queue.SimpleQueue[tuple[WorkerHandle | None, Any]] = queue.SimpleQueue()
        self._closing = False
        self._lock = threading.Lock()
        self._next_number = 1
        self._end_number: int | None = None
        self._schedule = Schedule()
        self._heard: dict[WorkerHandle, float] = {}
        self._started: dict[WorkerHandle, int] = {}
        self.stopped_at: float | None = None
        """When the workers were told to stop, on ``clock.now()``."""
        self.longest: dict[int, float] = {}
        """By entry: the greatest latency that an iteration was seen to reach while under way."""
        self.ended: list[m.Ended] = []
        self.stories: list[Told] = []
        """Those that have come in, until the caller takes them."""
        self.failure: Failure | None = None
        """The first thing that went wrong with a worker."""

    @property
    def leased(self) -> str:
        """What messages call the values that its iterations lease."""
        return self._lending.names

    @property
    def busy(self) -> bool:
        return bool(self._heard)

    @property
    def size(self) -> int:
        return len(self._started)

    @property
    def started(self) -> int:
        return sum(self._started.values())

    def prepare(
        self,
        scenarios: Sequence[type[Scenario]],
        schedule: Schedule,
        report_starts: bool,
        report_longest: bool,
        aborted: Callable[[], bool],
    ) -> None:
        """Return when every worker is ready to start.

        :param report_starts: each start of an iteration must be heard of at once
        :param report_longest: keep ``longest`` up to date
        """
        count = workers_for(scenarios, schedule, self._pool)
        new = [self._pool.take(self._listen) for _ in range(count - len(self._handles))]
        self._handles += new
        self._schedule, self.ended, self.stopped_at = schedule, [], None
        self._started = dict.fromkeys(self._handles[:count], 0)
        self._heard = dict.fromkeys(self._started, clock.now())
        first = self._next_number
        self._occupied = set(self._started)
        for handle in new:
            handle.send(self._job)
        self._lending.share_out(schedule, self._handles[:count])
        for position, handle in enumerate(self._started):
            step = m.Step(
                schedule=schedule,
                share=Share(position, count),
                first_number=first,
                seed=self._seed + first,
                report_starts=report_starts,
                report_longest=report_longest,
            )
            handle.post(step)
        self._end_number = None if schedule.times is None else first + schedule.times
        if not schedule.rate:
            self._next_number += opening_count(schedule)
        # Even if one fails, so that the others can close what they have opened.
        while self._occupied - self._lost:
            if aborted():
                raise Interrupted
            self._next_message(_POLL_SECONDS)
        if self.failure:
            raise WorkerError(self.failure.message)

    def go(self, zero: float) -> None:
        self._occupied = set(self._heard)
        for handle in self._heard:
            handle.send(m.Go(zero + handle.process.clock_offset()))
            self._heard[handle] = clock.running(zero)

    def wake(self) -> None:
        """End the wait for a message. A signal handler may call this."""
        self._inbox.put((None, None))

    def poll(self, seconds: float) -> Rows | None:
        """Wait for a message for about that long, and return any finished iterations."""
        # A SimpleQueue whose timeout passes just as it begins to wait may wait without end.
        message = self._next_message(max(seconds, 0.05))
        if message is None:
            self._end_silent_workers()
        if self.failure:
            self.stop()
        return message.rows if isinstance(message, m.Progress) else None

    def tell(self, kept: KeptNames) -> None:
        for handle in self._heard:
            handle.post(kept)

    def stop(self) -> None:
        if self.stopped_at is None:
            self.stopped_at = clock.now()
            for handle in self._heard:
                handle.send(m.Stop())

    def close(self, aborted: Callable[[], bool]) -> bool:
        """After this no iteration's code is running. Returns whether any had to be ended."""
        self._lending.stop()
        try:
            self._release(aborted)
        finally:
            self._closing = True
            self._sessions.close()
            ended = self._to_kill | self._occupied | self._heard.keys()
            for handle in self._handles:
                if handle in ended or handle in self._spent:
                    self._pool.discard(handle)
        for error in self._lending.close():
            self.failure = self.failure or failure_of(error)
        for handle in set(self._handles) - ended - self._spent:
            self._pool.give_back(handle)
        return bool(ended)

    def _release(self, aborted: Callable[[], bool]) -> None:
        """Let each worker that is between two steps close what it has opened."""
        idle = set(self._handles) - self._occupied - self._lost
        self._heard = dict.fromkeys(idle, start := clock.now())
        for handle in idle:
            handle.post(m.Release())
        while self._heard:
            # An iteration that was given up on may hold what is being closed, and must be ended.
            hurried = aborted() or self._to_kill or self._occupied
            if clock.now() - start > _SILENCE_SECONDS + (0 if hurried else QUICK.get() or math.inf):
                return
            self._next_message(_POLL_SECONDS)

    def _listen(self, handle: WorkerHandle, message: Any) -> None:
        """Runs on the worker's own thread, so that its questions don't wait behind results."""
        match message:
            case m.Claim(needed, wanted):
                handle.post(m.Grant(self._grant(needed, wanted)))
            case m.Write(entry, durable):
                refusal = ""
                try:
                    self._ledger.write(entry, durable=durable)
                except (PacenoteError, Interrupted) as error:
                    refusal = str(error) or "The load has ended."
                if durable:
                    handle.post(m.Written(entry.key, refusal))
            case m.Erase(kind, which):
                self._ledger.erase(kind, which)
            case Borrow() | Transfer() | m.Unreleased():
                self._lending.receive(handle, message)
            case m.SessionsWanted() | m.SessionUpdate():
                self._sessions.receive(handle, message)
            case m.Log(logger, level, text):
                logging.getLogger(logger).log(level, "%s", text)
            case _:
                # A full inbox holds the worker back, rather than letting memory grow.
                while self._inbox.qsize() >= _INBOX_SIZE and not self._closing:
                    time.sleep(0.01)
                self._inbox.put((handle, message))

    def _grant(self, needed: int, wanted: int) -> range | None:
        with self._lock:
            first = self._next_number
            count = max(needed, wanted)
            if self._end_number is not None:
                # Chunks shrink towards the end, so that the workers finish together.
                left = self._end_number - first
                count = min(left, max(needed, min(wanted, left // (4 * self.size))))
                if self.size == 1 and self._schedule.duration is None:
                    count = min(left, max(needed, wanted, _LONE_CHUNK))
            self._next_number += count
        return range(first, first + count) if count else None

    def _next_message(self, seconds: float) -> Any:
        try:
            handle, message = self._inbox.get(timeout=seconds)
        except queue.Empty:
            return None
        if handle is None or handle not in self._heard:
            return None
        self._heard[handle] = clock.now()
        match message:
            case m.Ready():
                self._occupied.remove(handle)
            case m.Progress():
                if reason := self._lending.deadlock(message):
                    self.failure = self.failure or failure_of(ResourceError(reason))
                self._started[handle] = max(self._started[handle], message.started)
                for entry, latency in message.longest.items():
                    self.longest[entry] = max(self.longest.get(entry, 0.0), latency)
            case m.Stories(told):
                self.stories += told
            case m.Ended():
                self._started[handle] = message.started
                self.ended.append(message)
                with self._lock:
                    self._next_number = max(self._next_number, message.pacing.last_number + 1)
                del self._heard[handle]
                self._occupied.remove(handle)
                if message.abandoned:
                    self._to_kill.add(handle)
            case m.Released():
                del self._heard[handle]
                self.failure = self.failure or message.failure
                if message.still_running:
                    self._to_kill.add(handle)
                if not message.reusable:
                    self._spent.add(handle)
            case Failure():
                self._lose(handle, f"failed: {message.message}", message.traceback)
            case None:
                self._lose(handle, _how_it_ended(handle))
        return message

    def _end_silent_workers(self) -> None:
        now = clock.now()
        # A worker reports at least twice a second, unless a call holds the GIL. Each busy thread
        # can also delay the report by one switch interval of 5 ms.
        allowed = _SILENCE_SECONDS + min(self._schedule.concurrency, 1000) * 0.005
        for handle, heard in list(self._heard.items()):
            timeout = self._schedule.timeout
            if timeout and now - heard > timeout + allowed:
                self._lose(handle, f"was blocked past the timeout of {timeout:g} s, and was ended")
            elif self.stopped_at and now - max(heard, self.stopped_at) > _SILENCE_SECONDS:
                self._lose(handle, "did not stop, and was ended")
            elif now - heard > _SILENCE_SECONDS and (ending := handle.process.how_it_ended()):
                self._lose(handle, ending)  # a child of it is keeping its channel open

    def _lose(self, handle: WorkerHandle, ending: str, traceback: str = "") -> None:
        del self._heard[handle]
        self._to_kill.add(handle)
        self._lost.add(handle)
        handle.process.kill()
        message = f"A worker ({handle.process.name}) {ending}"
        self.failure = self.failure or Failure(
            type="WorkerError", message=message.removesuffix(".") + ".", traceback=traceback
        )


def _how_it_ended(handle: WorkerHandle) -> str:
    """Its channel closes a moment before its end can be seen."""
    for _ in range(100):
        if ending := handle.process.how_it_ended():
            return ending
        time.sleep(0.01)
    return "closed its channel"
