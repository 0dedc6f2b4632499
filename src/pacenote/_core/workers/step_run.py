"""Runs one step of a workload's load in a worker, and reports as it goes."""

import math
import time
from collections.abc import Callable

from pacenote._core import clock
from pacenote._core.counters import totals
from pacenote._core.load import unseen
from pacenote._core.load.arrivals import opening_count
from pacenote._core.load.leases import Leases
from pacenote._core.load.loop import Loop
from pacenote._core.load.pacers import ClosedPacer, OpenPacer
from pacenote._core.load.pacing import Claim, Pacer
from pacenote._core.load.recorder import Recorder
from pacenote._core.load.request_names import RequestNamer
from pacenote._core.load.work import Stage
from pacenote._core.printing import flush_output
from pacenote._core.records.rows import Rows
from pacenote._core.workers import messages as m

_HEARTBEAT_SECONDS = 0.5
"""How often a worker with no news says so."""
_START_REPORT_SECONDS = 0.01
_BUSY_REPORT_SECONDS = 0.05
_QUIET_REPORT_SECONDS = 0.25
_QUIET_ROWS = 20
"""With fewer to send than this, waking up costs more than the sending."""
_GRACE_SECONDS = 1.0
"""What iterations under way get to finish in, when the load is stopped."""
_THREADS_SECONDS = 1.0
"""What threads that outlived their iterations get to finish in, or to fail in, after the load."""

MakePacer = Callable[[Loop, int], Pacer]
"""Takes the loop, and the number of its first iteration."""


class StepRun:
    """``stop`` is called by the thread that reads the channel, beside ``run``."""

    def __init__(
        self, channel: m.Channel, step: m.Step, claim: Claim, leases: Leases, namer: RequestNamer
    ) -> None:
        self._channel, self._step, self._claim, self._leases = channel, step, claim, leases
        self._namer = namer
        self._cut_at = math.inf
        self._reported, self._heartbeat_at = 0, 0.0
        self.loop: Loop | None = None

    def stop(self) -> None:
        self._cut_at = clock.now() + _GRACE_SECONDS
        if loop := self.loop:
            loop.stop()

    def run(self, stage: Stage, zero: float, own_pacer: MakePacer | None) -> None:
        step = self._step
        recorder = Recorder(zero, lambda rows: self._report(loop, rows), self._namer, stage.pick)
        loop = Loop(stage, self._leases, recorder, step.schedule.timeout)
        if own_pacer and not step.schedule.warmup:
            loop.pacer = own_pacer(loop, step.first_number)
        else:
            loop.pacer = self._pacer(loop, zero)
        self.loop = loop
        if self._cut_at < math.inf:
            loop.stop()
        time.sleep(max(zero - clock.now(), 0))
        cpu = time.process_time()
        totals.clear()
        cut_short = self._watch(loop)
        recorder.flush()
        cpu = time.process_time() - cpu
        self._tell_stories(loop, last=True)
        if loop.fault:
            raise loop.fault
        if not loop.stopped.is_set():
            unseen.wait_for_threads(_THREADS_SECONDS)
            self._leases.settle(_THREADS_SECONDS)
            unseen.look_for_unawaited()
        flush_output()
        self._channel.send(
            m.Ended(
                started=loop.started,
                cut_short=cut_short,
                abandoned=bool(loop.abandoned),
                cpu_seconds=cpu,
                counters={str(name): total for name, total in totals.copy().items()},
                generator_errors=loop.generator_errors,
                late_errors=unseen.take_late_errors(),
                pacing=loop.pacer.pacing,
            )
        )

    def _report(self, loop: Loop, rows: Rows | None) -> None:
        if rows or loop.started != self._reported or clock.now() >= self._heartbeat_at:
            self._reported, self._heartbeat_at = loop.started, clock.now() + _HEARTBEAT_SECONDS
            longest = loop.longest_latencies() if self._step.report_longest else {}
            wait = self._leases.longest_wait()
            self._channel.send(m.Progress(self._reported, rows, longest, loop.busy, wait))
        self._tell_stories(loop)

    def _tell_stories(self, loop: Loop, *, last: bool = False) -> None:
        if told := loop.stories.tell(last=last):
            self._channel.send(m.Stories(told))

    def _watch(self, loop: Loop) -> int:
        """Supervise the loop and report on it until it ends. Returns how many were cut short."""
        report_starts = self._step.report_starts
        report_at = clock.now() + (0 if report_starts else _BUSY_REPORT_SECONDS)
        while (due_at := loop.supervise()) is not None:
            now = clock.now()
            if now >= self._cut_at:
                return loop.cut_short()
            if now >= report_at:
                # An abandoned iteration may stall its event loop, which only a look will show.
                quiet = loop.recorder.waiting < _QUIET_ROWS and not loop.abandoned
                rest = _QUIET_REPORT_SECONDS if quiet else _BUSY_REPORT_SECONDS
                report_at = now + (_START_REPORT_SECONDS if report_starts else rest)
                loop.recorder.flush()
            loop.changed.wait(max(min(due_at, report_at, self._cut_at) - clock.now(), 0))
        return 0

    def _pacer(self, loop: Loop, zero: float) -> Pacer:
        step = self._step
        schedule, share = step.schedule, step.share
        if schedule.rate:
            return OpenPacer(loop, schedule, share, zero, step.first_number, step.seed)
        opening = opening_count(schedule)
        first = step.first_number + share.before(opening)
        numbers = range(first, first + share.of(opening))
        return ClosedPacer(loop, schedule, share, zero, numbers, self._claim)
