"""Runs the steps of a worker's jobs, and reports as it goes."""

import functools
import gc
import inspect
import math
import os
import queue
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pacenote._core import branches, clock
from pacenote._core.calling import LENGTHY, call, failure_of
from pacenote._core.counters import totals
from pacenote._core.load import threads, unseen
from pacenote._core.load.arrivals import opening_count
from pacenote._core.load.async_tasks import Steps
from pacenote._core.load.loop import Loop, Pacer, Work
from pacenote._core.load.pacers import Closed, Driven, Open
from pacenote._core.load.recorder import Recorder
from pacenote._core.load.slots import Host
from pacenote._core.preloading import preload
from pacenote._core.records.rows import Rows
from pacenote._core.workers import messages as m

_HEARTBEAT_SECONDS = 0.5
"""How often a worker with no news says so."""
_PROMPT_REPORT_SECONDS = 0.01
_BUSY_REPORT_SECONDS = 0.05
_QUIET_REPORT_SECONDS = 0.25
_QUIET_ROWS = 20
"""With fewer to send than this, waking up costs more than the sending."""
_THREADS_SECONDS = 1.0
"""What threads that outlived their iterations get to finish in, or to fail in, after the load."""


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
                self._cut_at = clock.now() + grace
                if loop := self._loop:
                    loop.stop()
            case _:
                self._orders.put(message)

    def _work(self) -> None:
        try:
            while True:
                self._run_job(self._orders.get())
        except BaseException as error:
            with suppress(EOFError):
                self._send(m.Failed(failure_of(error)))

    def _run_job(self, job: m.Job) -> None:
        raise NotImplementedError

    def _host(self, is_async: bool, slots: int) -> Host:
        raise NotImplementedError

    def _run_steps(self, job: m.Job, cls: Any, context: Any, args: Any, driver: Any) -> None:
        threads.own_packages = {each.__module__.partition(".")[0] for each in cls.__mro__}
        if hasattr(cls, "prepare_worker"):
            self._host(inspect.iscoroutinefunction(cls.run), 0).share_loop()
            _prepare(cls, context)
        preload()
        work = Work(cls, context, args, job.shared_keys)
        gc.freeze()  # or each full collection would walk the whole context
        while isinstance(step := self._orders.get(), m.Step):
            self._run_step(work, step, functools.partial(_drive, driver, cls, context, args))
        gc.unfreeze()

    def _run_step(self, work: Work, step: m.Step, drive: Callable[[Driven], None]) -> None:
        schedule = step.schedule
        slots = 2 if schedule.rate else step.share.of(schedule.concurrency)
        host = self._host(work.is_async, slots)
        host.reserve(slots)
        self._cut_at = math.inf
        self._send(m.Ready())
        zero = clock.running(self._orders.get().zero)
        reported, heartbeat_at = 0, zero

        def started() -> int:
            return recorder.count + loop.running - int(getattr(pacer, "not_started", 0))

        def report(rows: Rows | None) -> None:
            nonlocal reported, heartbeat_at
            if rows or started() != reported or clock.now() >= heartbeat_at:
                reported, heartbeat_at = started(), clock.now() + _HEARTBEAT_SECONDS
                longest = loop.longest_latency() if step.watchful else 0.0
                self._send(m.Progress(reported, rows, longest))

        recorder = Recorder(zero, report)
        loop = Loop(work, host, recorder, schedule.timeout)
        pacer = loop.pacer = self._pacer(loop, step, zero, drive)
        self._loop = loop
        if self._cut_at < math.inf:
            loop.stop()
        time.sleep(max(zero - clock.now(), 0))
        cpu = time.process_time()
        totals.clear()
        cut_short = self._watch(loop, step.prompt)
        self._loop = None
        recorder.flush()
        cpu = time.process_time() - cpu
        if loop.fault:
            raise loop.fault
        if not loop.stopped.is_set():
            unseen.wait_for_threads(_THREADS_SECONDS)
            unseen.look_for_unawaited()
        flush_output()
        stray_errors, stray_error = unseen.strays.take()
        kept = ("last_number", "last_start", "not_started", "late_at_limit", "late_otherwise")
        self._send(
            m.Ended(
                started=started(),
                cut_short=cut_short,
                spoiled=bool(loop.abandoned or branches.unfinished or _has_children()),
                cpu_seconds=cpu,
                tally={str(name): total for name, total in totals.copy().items()},
                own_errors=loop.own_errors,
                own_error=loop.own_error,
                stray_errors=stray_errors,
                stray_error=stray_error,
                **{name: getattr(pacer, name) for name in kept if hasattr(pacer, name)},
            )
        )

    def _watch(self, loop: Loop, prompt: bool) -> int:
        """Tend the loop and report on it until it ends. Returns how many it had to cut short."""
        report_at = clock.now() + (0 if prompt else _BUSY_REPORT_SECONDS)
        while (tend_at := loop.tend()) is not None:
            now = clock.now()
            if now >= self._cut_at:
                return loop.cut_short()
            if now >= report_at:
                # An abandoned iteration may stall its event loop, which only a look will show.
                quiet = loop.recorder.waiting < _QUIET_ROWS and not loop.abandoned
                rest = _QUIET_REPORT_SECONDS if quiet else _BUSY_REPORT_SECONDS
                report_at = now + (_PROMPT_REPORT_SECONDS if prompt else rest)
                loop.recorder.flush()
            loop.changed.wait(max(min(tend_at, report_at, self._cut_at) - clock.now(), 0))
        return 0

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


def _prepare(cls: Any, context: Any) -> None:
    """What it starts may go on, but like an iteration's threads it ends before the cleanup."""
    root = branches.Branch()

    def prepare() -> Any:
        returned = root.run(cls.prepare_worker, context)
        return Steps(returned, root) if inspect.iscoroutine(returned) else returned

    call(prepare, deadline=LENGTHY)
    root.its_iteration().over = True
    for branch in root.its_iteration().branches.copy():
        branch.role = None


def _drive(driver: Any, cls: type, context: Any, args: Any, pacer: Driven) -> None:
    runner_cls, config = driver
    instance = runner_cls(context["task"], config)
    instance.drive(pacer.run_once, pacer.loop.stopped, cls, context, args)


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def flush_output() -> None:
    """A worker is ended without notice, so what scenarios printed must not wait in a buffer."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
