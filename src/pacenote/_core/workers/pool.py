"""The coordinator's workers, which are started early and reused from workload to workload."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from pacenote._core.workers.backend import Backend, Process
from pacenote._core.workers.messages import Suspend

Listener = Callable[["WorkerHandle", Any], None]
"""Takes a worker's message, or None once there will be no more."""


class WorkerHandle:
    """One worker, with a thread that passes what it says to the current listener."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.listener: Listener | None = None
        self._outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._write, daemon=True).start()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, message: Any) -> None:
        with suppress(EOFError):  # the reader reports the loss
            self.process.send(message)

    def post(self, message: Any) -> None:
        """Send it from another thread, in order with what else is posted.

        A listener must not wait for a worker, which may itself be waiting to be listened to.
        """
        self._outbox.put(message)

    def kill(self) -> None:
        self.process.kill()
        self._reader.join(1)  # its last messages may be ledger entries

    def _read(self) -> None:
        try:
            with suppress(EOFError):
                while True:
                    self._deliver(self.process.receive())
        finally:
            self._outbox.put(None)
            self._deliver(None)

    def _write(self) -> None:
        while (message := self._outbox.get()) is not None:
            self.send(message)

    def _deliver(self, message: Any) -> None:
        if listener := self.listener:
            listener(self, message)


class Pool:
    def __init__(self, backend: Backend, workers: int | None = None) -> None:
        self.backend = backend
        self.workers = workers
        """How many the user asked for, if any."""
        self._lock = threading.Lock()
        self._idle: list[WorkerHandle] = []
        self._all: set[WorkerHandle] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for handle in self._all.copy():
            self.discard(handle)
        self.backend.close()

    def prestart(self, count: int) -> None:
        """Let that many start up while the coordinator does other things."""
        with self._lock:
            while len(self._idle) < count:
                self._idle.append(self._start())

    def take(self, listener: Listener) -> WorkerHandle:
        with self._lock:
            while self._idle and self._idle[0].process.how_it_ended():
                self.discard(self._idle.pop(0))
            handle = self._idle.pop(0) if self._idle else self._start()
        handle.listener = listener
        return handle

    def give_back(self, handle: WorkerHandle) -> None:
        handle.listener = None
        with self._lock:
            self._idle.append(handle)

    def discard(self, handle: WorkerHandle) -> None:
        handle.kill()
        self._all.discard(handle)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Within the block, every worker and all that it has started stand still."""
        handles = self._all.copy()
        for handle in handles:
            handle.send(Suspend())
        try:
            yield
        finally:
            for handle in handles:
                handle.process.resume()

    def _start(self) -> WorkerHandle:
        handle = WorkerHandle(self.backend.start())
        self._all.add(handle)
        return handle
