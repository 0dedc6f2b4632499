"""A worker on threads of the coordinator, for a load that is lighter than a process's start."""

import pickle
import queue
import threading
from typing import Any

from pacenote.load.lanes import Host, Threads
from pacenote.workers import messages as m
from pacenote.workers.backend import Backend
from pacenote.workers.worker import Worker

_ENDING_SECONDS = 5.0
"""Our scenarios heed an interruption within a fraction of this. One that is stuck in the system,
as on a file that never answers, finds the ledger closed to it afterwards."""


class InlineBackend(Backend):
    """Only for built-in sync scenarios, since a thread cannot be killed."""

    def capacity(self) -> int:
        return 1

    def start(self) -> "InlineProcess":
        return InlineProcess()

    def dumps(self, value: Any) -> bytes:
        return pickle.dumps(value)


class InlineProcess:
    name = "in the coordinator"

    def __init__(self) -> None:
        self._said: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._worker = _InlineWorker(self._said)

    def send(self, message: Any) -> None:
        self._worker.receive(message)

    def receive(self) -> Any:
        if (message := self._said.get()) is None:
            raise EOFError
        return message

    def clock_offset(self) -> float:
        return 0.0

    def fate(self) -> str | None:
        return None

    def kill(self) -> None:
        self._worker.end()
        self._said.put(None)


class _InlineWorker(Worker):
    """It shares the coordinator's ledger, log and settings."""

    def __init__(self, said: queue.SimpleQueue[Any]) -> None:
        super().__init__(said.put)
        self._threads = Threads()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def end(self) -> None:
        self.receive(m.Stop(grace=0))
        self.receive(None)
        self._thread.join(_ENDING_SECONDS)
        self._threads.close(_ENDING_SECONDS)

    def _run_job(self, job: m.Job) -> None:
        self._run_steps(*pickle.loads(job.payload))

    def _host(self, is_async: bool, lanes: int) -> Host:
        return self._threads
