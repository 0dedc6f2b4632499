"""A worker process: takes jobs from its channel, and reaches the ledger and the log over it."""

import functools
import gc
import inspect
import logging
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pacenote import ledger, settings
from pacenote._core import branches, clock, discovery, masking, sessions, tracing
from pacenote._core.calling import failure_of
from pacenote._core.load import async_tasks, failures, threads, unseen
from pacenote._core.load.leases import Leases, Recall, Transfer, held_by_all, leases_in
from pacenote._core.load.live_values import LiveValues
from pacenote._core.load.request_names import RequestNamer
from pacenote._core.load.slots import Host, ThreadHost
from pacenote._core.load.work import Stage
from pacenote._core.preloading import preload
from pacenote._core.printing import flush_output, guard_streams, masked
from pacenote._core.records.ledger import Deleted, Entry
from pacenote._core.records.rows import KeptNames
from pacenote._core.workers import messages as m
from pacenote._core.workers.session_copies import SessionCopies
from pacenote._core.workers.step_run import MakePacer, StepRun
from pacenote.errors import PacenoteError, StoreError


class Worker:
    """The main thread reads the channel, and another runs the jobs."""

    def __init__(self, channel: m.Channel) -> None:
        self._channel = channel
        self._orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._grants: queue.SimpleQueue[Callable[[range | None], None]] = queue.SimpleQueue()
        self._writes: dict[str, queue.SimpleQueue[str]] = {}
        self._log = _ForwardedLog(channel)
        self._forked = False
        self._step: StepRun | None = None
        self._leases = Leases(self._send)
        self._sessions = SessionCopies(self._send)
        self._namer = RequestNamer()

    def serve(self) -> None:
        """Work until the channel closes. The caller must then end the process."""
        guard_streams()
        for module in (threads, async_tasks, unseen):
            module.install()
        logging.getLogger().addHandler(self._log)
        os.register_at_fork(before=flush_output, after_in_child=self._disown)
        threading.Thread(target=self._work, daemon=True).start()
        with suppress(EOFError):
            while True:
                self._receive(self._channel.receive())

    def _disown(self) -> None:
        """A child that a scenario forked shares the channel, and must keep off it."""
        self._forked = True
        logging.getLogger().removeHandler(self._log)
        if self._step and self._step.loop:
            self._step.loop.disown()

    def _send(self, message: Any) -> None:
        if self._forked:
            raise StoreError(
                "A forked process cannot use the ledger, or renew a session.",
                hint="Do that in its parent.",
            )
        self._channel.send(message)

    def _receive(self, message: Any) -> None:
        match message:
            case m.Written(key, error):
                self._writes.pop(key).put(error)
            case m.Suspend():
                clock.suspend(lambda: os.killpg(0, signal.SIGSTOP))
            case m.Grant(numbers):
                self._grants.get()(numbers)
            case m.Stop():
                if step := self._step:
                    step.stop()
            case Recall() | Transfer():
                self._leases.receive(message)
            case m.SessionsGiven() | m.SessionChanged():
                self._sessions.receive(message)
            case KeptNames():
                self._namer.kept = message
            case m.Job():
                # Here, since news of them may come before the job has been read.
                self._leases, self._sessions = Leases(self._send), SessionCopies(self._send)
                self._namer = RequestNamer()
                self._orders.put(message)
            case _:
                self._orders.put(message)

    def write(self, entry: Entry, *, durable: bool) -> None:
        answer: queue.SimpleQueue[str] = queue.SimpleQueue()
        if durable:
            self._writes[entry.key] = answer
        self._send(m.Write(entry, durable))
        if durable and (error := answer.get()):
            raise StoreError(error)

    def erase(self, kind: str, which: str | Deleted) -> None:
        self._send(m.Erase(kind, which))

    def _claim(self, needed: int, wanted: int, on_grant: Callable[[range | None], None]) -> None:
        self._grants.put(on_grant)
        self._channel.send(m.Claim(needed, wanted))

    def _work(self) -> None:
        try:
            while True:
                self._run_job(self._orders.get())
        except BaseException as error:
            with suppress(EOFError):
                self._channel.send(failure_of(error))

    def _run_job(self, job: m.Job) -> None:
        _adopt_surroundings(job)
        sessions.keeper_in_worker = self._sessions.keeper
        lineup, context, own_pacer = pickle.loads(job.payload)
        ancestors = {each for cls in lineup.classes for each in cls.__mro__}
        failures.own_packages = {each.__module__.partition(".")[0] for each in ancestors}
        host = _host(any(inspect.iscoroutinefunction(cls.run) for cls in lineup.classes))
        host.share_loop()
        self._leases.use(leases_in(context, lineup.args), held_by_all(context, lineup.args))
        with ledger.opened(context["owner_id"], self), LiveValues() as live:
            works = lineup.open(context, job.shared_keys, live)
            preload()
            gc.freeze()  # the search for forgotten coroutines then sees only the load's objects
            self._run_steps(Stage(works, lineup.picker, host, _host(False)), own_pacer)
            gc.unfreeze()
            released = self._release(live)
        self._channel.send(released)

    def _run_steps(self, stage: Stage, own_pacer: MakePacer | None) -> None:
        while isinstance(step := self._orders.get(), m.Step):
            slots = 2 if step.schedule.rate else step.share.of(step.schedule.concurrency)
            # Each collection walks the objects of every iteration under way, and frees few.
            gc.set_threshold(5000 + 30 * slots)
            stage.reserve(slots)
            self._sessions.fetch_all()
            self._step = StepRun(self._channel, step, self._claim, self._leases, self._namer)
            self._channel.send(m.Ready())
            if not isinstance(go := self._orders.get(), m.Go):
                break  # another worker could not get ready
            self._step.run(stage, clock.running(go.zero), own_pacer)
        self._step = None

    def _release(self, live: LiveValues) -> m.Released:
        self._channel.send(m.Unreleased(self._leases.close()))
        # A plugin may keep a closed object in a global, where a later job would find it.
        reusable, failure = not live.closes_any, None
        try:
            live.close()
        except PacenoteError as error:
            failure = failure_of(error)
        self._sessions.close()
        flush_output()
        return m.Released(
            still_running=bool(branches.unfinished or _has_children()),
            reusable=reusable,
            failure=failure,
        )


@functools.cache
def _host(is_async: bool) -> Host:
    if not is_async:
        return ThreadHost()
    from pacenote._core.load.async_slots import TaskHost

    return TaskHost()


def _adopt_surroundings(job: m.Job) -> None:
    sys.path[:] = dict.fromkeys([*job.sys_path, *sys.path, *job.copied_roots])
    os.chdir(job.folder)
    if job.environ is not None:
        os.environ.clear()
        os.environ.update(job.environ)
    settings.use(job.settings)
    masking.adopt(job.secrets)
    tracing.enabled = job.trace
    logging.getLogger().setLevel(job.log_level)
    for install in job.importers:
        install()
    for path, module in job.plugin_files.items():
        discovery.load_file(path, module)


class _ForwardedLog(logging.Handler):
    def __init__(self, channel: m.Channel) -> None:
        super().__init__()
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = masked(self.format(record))
            self._channel.send(m.Log(record.name, record.levelno, text))
        except EOFError:
            pass
        except Exception:
            self.handleError(record)


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
