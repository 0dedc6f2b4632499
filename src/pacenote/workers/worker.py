"""A worker: takes jobs from a channel, runs their schedules, and reports as it goes."""

import functools
import gc
import logging
import math
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

from pacenote import ledger, masking, settings
from pacenote.calling import failure_of, finish
from pacenote.errors import StoreError
from pacenote.load.arrivals import opening_count
from pacenote.load.lanes import Host, Threads
from pacenote.load.loop import Loop, Pacer, Work
from pacenote.load.pacers import Closed, Driven, Open
from pacenote.load.recorder import Recorder
from pacenote.plugins import discovery
from pacenote.printing import guard_streams
from pacenote.records.ledger import Entry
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
    def __init__(self, channel: m.Channel) -> None:
        self._channel = channel
        self._orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._writes: dict[str, queue.SimpleQueue[str]] = {}
        self._grants: queue.SimpleQueue[Callable[[range | None], None]] = queue.SimpleQueue()
        self._loop: Loop | None = None
        self._cut_at = math.inf
        self._log = _ForwardedLog(channel)
        self._forked = False

    def serve(self) -> None:
        """Work until the channel closes. The caller must then end the process."""
        guard_streams()
        logging.getLogger().addHandler(self._log)
        os.register_at_fork(before=_flush_output, after_in_child=self._disown)
        threading.Thread(target=self._work, daemon=True).start()
        with suppress(EOFError):
            while True:
                self._receive(self._channel.receive())

    def _disown(self) -> None:
        """A child that a scenario forked shares the channel, and must keep off it."""
        self._forked = True
        logging.getLogger().removeHandler(self._log)
        if loop := self._loop:
            loop.disown()

    def _refuse_if_forked(self) -> None:
        if self._forked:
            raise StoreError("A forked process cannot use the ledger.", hint="Use its parent's.")

    def _receive(self, message: Any) -> None:
        match message:
            case m.Grant(numbers):
                self._grants.get()(numbers)
            case m.Written(key, error):
                self._writes.pop(key).put(error)
            case m.Stop(grace):
                self._cut_at = perf_counter() + grace
                if loop := self._loop:
                    loop.stop()
            case _:
                self._orders.put(message)

    def write(self, entry: Entry, *, durable: bool) -> None:
        self._refuse_if_forked()
        answer: queue.SimpleQueue[str] = queue.SimpleQueue()
        if durable:
            self._writes[entry.key] = answer
        self._channel.send(m.Write(entry, durable))
        if durable and (error := answer.get()):
            raise StoreError(error)

    def erase(self, kind: str, key_or_id: str) -> None:
        self._refuse_if_forked()
        self._channel.send(m.Erase(kind, key_or_id))

    def _work(self) -> None:
        try:
            while True:
                self._run_job(self._orders.get())
        except BaseException as error:
            with suppress(EOFError):
                self._channel.send(m.Failed(failure_of(error)))

    def _run_job(self, job: m.Job) -> None:
        _adopt_surroundings(job)
        cls, context, args, driver = pickle.loads(job.payload)
        with ledger.opened(context["owner_id"], self):
            if hasattr(cls, "prepare_worker"):
                finish(cls.prepare_worker(context))
            work = Work(cls, context, args)
            gc.freeze()  # or each full collection would walk the whole context
            while isinstance(step := self._orders.get(), m.Step):
                drive = functools.partial(_drive, driver, cls, context, args)
                self._run_step(work, step, drive)
            work.close()
            gc.unfreeze()

    def _run_step(self, work: Work, step: m.Step, drive: Callable[[Driven], None]) -> None:
        schedule, host = step.schedule, _host(work.is_async)
        lanes = 2 if schedule.rate else step.share.of(schedule.concurrency)
        host.reserve(lanes)
        # Each collection walks the objects of every iteration under way, and frees few of them.
        gc.set_threshold(5000 + 30 * lanes)
        self._cut_at = math.inf
        self._channel.send(m.Ready())
        zero = self._orders.get().zero
        cut_short = reported = 0
        heartbeat_at = zero

        def report(rows: Rows | None) -> None:
            nonlocal reported, heartbeat_at
            started = recorder.count + loop.running + cut_short
            if rows or started != reported or perf_counter() >= heartbeat_at:
                reported, heartbeat_at = started, perf_counter() + _HEARTBEAT_SECONDS
                self._channel.send(m.Progress(started, rows))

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
        _flush_output()
        if loop.fault:
            raise loop.fault
        kept = ("last_number", "last_start", "unfinished", "late_at_limit", "late_otherwise")
        self._channel.send(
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
        self._channel.send(m.Claim(needed, wanted))


def _drive(driver: Any, cls: type, context: Any, args: Any, pacer: Driven) -> None:
    runner_cls, config = driver
    instance = runner_cls(context["task"], config)
    instance.drive(pacer.run_once, pacer.loop.stopped, cls, context, args)


@functools.cache
def _host(is_async: bool) -> Host:
    if not is_async:
        return Threads()
    from pacenote.load.async_lanes import Tasks

    return Tasks()


def _adopt_surroundings(job: m.Job) -> None:
    sys.path[:] = dict.fromkeys([*job.sys_path, *sys.path, *job.copied_roots])
    os.chdir(job.folder)
    if job.environ is not None:
        os.environ.clear()
        os.environ.update(job.environ)
    settings.use(job.settings)
    masking.register(*job.secrets)
    logging.getLogger().setLevel(job.log_level)
    if job.foreign:
        discovery.install_importers()
    for path, module in job.plugin_files.items():
        discovery.load_file(path, module)


def _flush_output() -> None:
    """A worker is ended without notice, so what scenarios printed must not wait in a buffer."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()


class _ForwardedLog(logging.Handler):
    def __init__(self, channel: m.Channel) -> None:
        super().__init__()
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = masking.mask(self.format(record))
            self._channel.send(m.Log(record.name, record.levelno, text))
        except EOFError:
            pass
        except Exception:
            self.handleError(record)
