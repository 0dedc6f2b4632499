"""A worker in a process of its own, which reaches the ledger and the log over its channel."""

import functools
import gc
import logging
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from typing import Any

from pacenote import ledger, settings
from pacenote._core import clock, discovery, masking
from pacenote._core.load import async_tasks, threads, unseen
from pacenote._core.load.slots import Host, Threads
from pacenote._core.printing import guard_streams, masked
from pacenote._core.records.ledger import Deleted, Entry
from pacenote._core.workers import messages as m
from pacenote._core.workers.worker import Worker, flush_output
from pacenote.errors import StoreError


class ProcessWorker(Worker):
    def __init__(self, channel: m.Channel) -> None:
        super().__init__(channel.send)
        self._channel = channel
        self._writes: dict[str, queue.SimpleQueue[str]] = {}
        self._log = _ForwardedLog(channel)
        self._forked = False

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
                self.receive(self._channel.receive())

    def _disown(self) -> None:
        """A child that a scenario forked shares the channel, and must keep off it."""
        self._forked = True
        logging.getLogger().removeHandler(self._log)
        if loop := self._loop:
            loop.disown()

    def _refuse_if_forked(self) -> None:
        if self._forked:
            raise StoreError("A forked process cannot use the ledger.", hint="Use its parent's.")

    def receive(self, message: Any) -> None:
        if isinstance(message, m.Written):
            self._writes.pop(message.key).put(message.error)
        elif isinstance(message, m.Suspend):
            clock.suspend(lambda: os.killpg(0, signal.SIGSTOP))
        else:
            super().receive(message)

    def write(self, entry: Entry, *, durable: bool) -> None:
        self._refuse_if_forked()
        answer: queue.SimpleQueue[str] = queue.SimpleQueue()
        if durable:
            self._writes[entry.key] = answer
        self._channel.send(m.Write(entry, durable))
        if durable and (error := answer.get()):
            raise StoreError(error)

    def erase(self, kind: str, which: str | Deleted) -> None:
        self._refuse_if_forked()
        self._channel.send(m.Erase(kind, which))

    def _run_job(self, job: m.Job) -> None:
        _adopt_surroundings(job)
        cls, context, args, driver = pickle.loads(job.payload)
        with ledger.opened(context["owner_id"], self):
            self._run_steps(job, cls, context, args, driver)

    def _host(self, is_async: bool, slots: int) -> Host:
        # Each collection walks the objects of every iteration under way, and frees few of them.
        gc.set_threshold(5000 + 30 * slots)
        return _lasting_host(is_async)


@functools.cache
def _lasting_host(is_async: bool) -> Host:
    if not is_async:
        return Threads()
    from pacenote._core.load.async_slots import Tasks

    return Tasks()


def _adopt_surroundings(job: m.Job) -> None:
    sys.path[:] = dict.fromkeys([*job.sys_path, *sys.path, *job.copied_roots])
    os.chdir(job.folder)
    if job.environ is not None:
        os.environ.clear()
        os.environ.update(job.environ)
    settings.use(job.settings)
    masking.adopt(job.secrets)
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
