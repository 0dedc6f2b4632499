"""A worker: takes jobs, runs their schedules, and reports as it goes."""

import functools
import gc
import math
import queue
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

from pacenote.calling import failure_of, finish
from pacenote.load.arrivals import opening_count
from pacenote.load.lanes import Host
from pacenote.load.loop import Loop, Pacer, Work
from pacenote.load.pacers import Closed, Driven, Open
from pacenote.load.recorder import Recorder
from pacenote.records.rows import Rows
from pacenote.workers import messages as m

_LEVEL_SECONDS = 0.01
"""How often a changing concurrency is adjusted."""
_HEARTBEAT_SECONDS = 0.5
"""How often a worker with no news says so."""
_PROMPT_REPORT_SECONDS = 0.01
_BUSY_REPORT_SECONDS = 0.05
_QUIET_REPORT_SECONDS = 0.25
_QUIET_ROWS = 20
"""With fewer to send than this, waking up costs more than the sending."""


class Worker:
    """What all workers do. A subclass says where they do it."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self._send = send
        self._orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._grants: queue.SimpleQueue[Callable[[range | None], None]] = queue.SimpleQueue()
        self._loop: Loop | None = None
        self._cut_at = math.inf

    def receive(self, message: Any) -> None:
        match message:
            case m.Grant(numbers):
                self._grants.get()(numbers)
            case m.Stop(grace):
                self._cut_at = perf_counter() + grace
                if loop := self._loop:
                    loop.stop()
            case _:
                self._orders.put(message)

    def _next_order(self) -> Any:
        """None means that there will be no more, whoever asks next."""
        if (order := self._orders.get()) is None:
            self._orders.put(None)
        return order

    def _work(self) -> None:
        try:
            while job := self._next_order():
                self._run_job(job)
        except BaseException as error:
            with suppress(EOFError):
                self._send(m.Failed(failure_of(error)))

    def _run_job(self, job: m.Job) -> None:
        raise NotImplementedError

    def _host(self, is_async: bool, lanes: int) -> Host:
        raise NotImplementedError

    def _run_steps(self, cls: Any, context: Any, args: Any, driver: Any) -> None:
        if hasattr(cls, "prepare_worker"):
            finish(cls.prepare_worker(context))
        work = Work(cls, context, args)
        gc.freeze()  # or each full collection would walk the whole context
        while isinstance(step := self._next_order(), m.Step):
            self._run_step(work, step, functools.partial(_drive, driver, cls, context, args))
        work.close()
        gc.unfreeze()

    def _run_step(self, work: Work, step: m.Step, drive: Callable[[Driven], None]) -> None:
        schedule = step.schedule
        lanes = 2 if schedule.rate else step.share.of(schedule.concurrency)
        host = self._host(work.is_async, lanes)
        host.reserve(lanes)
        self._cut_at = math.inf
        self._send(m.Ready())
        if (go := self._next_order()) is None:
            return
        zero = go.zero
        cut_short = reported = 0
        heartbeat_at = zero

        def report(rows: Rows | None) -> None:
            nonlocal reported, heartbeat_at
            started = recorder.count + loop.running + cut_short
            if rows or started != reported or perf_counter() >= heartbeat_at:
                reported, heartbeat_at = started, perf_counter() + _HEARTBEAT_SECONDS
                self._send(m.Progress(started, rows))

        recorder = Recorder(zero, report)
        loop = Loop(work, host, recorder, schedule.timeout)
        pacer = loop.pacer = self._pacer(loop, step, zero, drive)
        self._loop = loop
        if self._cut_at < math.inf:
            loop.stop()
        time.sleep(max(zero - perf_counter(), 0))
        cpu = time.process_time()
        report_at = zero + (0 if step.prompt else _BUSY_REPORT_SECONDS)
        while True:
            loop.changed.clear()
            deadline = loop.enforce_deadlines()
            if not pacer.tend() and not loop.lanes and not loop.running:
                break
            now = perf_counter()
            if now >= self._cut_at:
                cut_short = loop.abandon_running()
                break
            if now >= report_at:
                # An abandoned iteration may stall its event loop, which only a look will show.
                quiet = recorder.waiting < _QUIET_ROWS and not loop.abandoned
                rest = _QUIET_REPORT_SECONDS if quiet else _BUSY_REPORT_SECONDS
                report_at = now + (_PROMPT_REPORT_SECONDS if step.prompt else rest)
                recorder.flush()
            wake_at = min(
                deadline,
                report_at,
                self._cut_at,
                pacer.until if pacer.until > now else math.inf,
                now + _LEVEL_SECONDS if schedule.levels else math.inf,
            )
            loop.changed.wait(max(wake_at - perf_counter(), 0))
        self._loop = None
        recorder.flush()
        flush_output()
        if loop.fault:
            raise loop.fault
        kept = ("last_number", "last_start", "unfinished", "late_at_limit", "late_otherwise")
        self._send(
            m.Ended(
                started=recorder.count + cut_short,
                cut_short=cut_short,
                abandoned=loop.abandoned,
                cpu_seconds=time.process_time() - cpu,
                **{name: getattr(pacer, name) for name in kept if hasattr(pacer, name)},
            )
        )

    def _pacer(
        self, loop: Loop, step: m.Step, zero: float, drive: Callable[[Driven], None]
    ) -> Pacer:
        schedule, share = step.schedule, step.share
        if schedule.driven:
            return Driven(loop, step.first_number, drive)
        if schedule.rate:
            return Open(loop, schedule, share, zero, step.first_number, step.seed)
        opening = opening_count(schedule)
        first = step.first_number + share.before(opening)
        numbers = range(first, first + share.of(opening))
        return Closed(loop, schedule, share, zero, numbers, self._claim)

    def _claim(self, needed: int, wanted: int, tell: Callable[[range | None], None]) -> None:
        self._grants.put(tell)
        self._send(m.Claim(needed, wanted))


def _drive(driver: Any, cls: type, context: Any, args: Any, pacer: Driven) -> None:
    runner_cls, config = driver
    instance = runner_cls(context["task"], config)
    instance.drive(pacer.run_once, pacer.loop.stopped, cls, context, args)


def flush_output() -> None:
    """A worker is ended without notice, so what scenarios printed must not wait in a buffer."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
