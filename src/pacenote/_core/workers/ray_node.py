"""The actor on each node of a Ray cluster. It runs ordinary workers, and relays their bytes."""

import os
import pickle
import shutil
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pacenote._core.workers.local import LocalProcess
from pacenote._core.workers.ray_streams import OUTPUT_KEYS, Chunks, Outbox, Streams
from pacenote.errors import describe

# Removes a folder once its input closes. It detaches itself, as Ray may kill an actor together
# with its children.
_REMOVE_AT_END_OF_INPUT = 'exec 3<&0; (read -r _ <&3; rm -rf "$0") &'


class Node:
    def __init__(self, lease_seconds: float) -> None:
        self._folder = tempfile.mkdtemp(prefix="pacenote-")
        self._remover = subprocess.Popen(
            ["/bin/sh", "-c", _REMOVE_AT_END_OF_INPUT, self._folder],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        self._remover.wait()
        self._workers: dict[int, LocalProcess] = {}
        self._writers: dict[int, ThreadPoolExecutor] = {}
        self._streams = Streams()
        self._outbox = Outbox()
        self._outputs = []
        for key in OUTPUT_KEYS:  # left to Ray, what scenarios print would end up in its logs
            ours, theirs = os.pipe()
            self._streams.add(key, os.fdopen(ours, "rb", buffering=0))
            self._outputs.append(theirs)
        self._renewed_at = float("inf")
        threading.Thread(target=self._watch_lease, args=(lease_seconds,), daemon=True).start()
        threading.Thread(target=self._collect, daemon=True).start()

    def call(self, *pieces: bytes) -> tuple[Any, str]:
        """The result of a method, and its error. Nothing is raised, since Ray would log it."""
        try:
            method, args = pickle.loads(b"".join(pieces))
            return getattr(self, method)(*args), ""
        except Exception as error:
            return None, describe(error)

    def read(self, count: int) -> Any:
        """What the workers have sent, as that many return values."""
        pieces = self._outbox.take(count, 1.0)
        return pieces if count > 1 else pieces[0]

    def folder(self) -> str:
        return self._folder

    def heartbeat(self) -> float:
        """Renews the lease, and tells the time."""
        self._renewed_at = now = time.perf_counter()
        return now

    def create(self, name: str, mode: int, data: bytes) -> None:
        path = Path(self._folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # a running workload may be reading the earlier one
        path.touch(mode | 0o600)
        path.write_bytes(data)

    def append(self, name: str, data: bytes) -> None:
        with Path(self._folder, name).open("ab") as file:
            file.write(data)

    def start(self, key: int) -> None:
        stdout, stderr = self._outputs
        self._workers[key] = worker = LocalProcess(cwd=self._folder, stdout=stdout, stderr=stderr)
        self._writers[key] = ThreadPoolExecutor(1)  # one that does not read holds up no other
        self._streams.add(key, worker.socket)

    def write(self, chunks: Chunks) -> None:
        for key, data in chunks:
            if writer := self._writers.get(key):
                writer.submit(self._workers[key].socket.sendall, data)

    def how_it_ended(self, key: int) -> str | None:
        return self._workers[key].how_it_ended()

    def resume(self, key: int) -> None:
        self._workers[key].resume()

    def kill(self, key: int) -> None:
        self._workers[key].kill()
        self._writers.pop(key, None)

    def close(self) -> None:
        for key in list(self._workers):
            self.kill(key)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _collect(self) -> None:
        while True:
            self._outbox.put(self._streams.gather(1.0))

    def _watch_lease(self, seconds: float) -> None:
        """A coordinator that cannot be heard cannot stop the load or clean up after it either."""
        while time.perf_counter() - self._renewed_at < seconds:
            time.sleep(0.1)
        try:
            self.close()
        finally:
            os._exit(1)
