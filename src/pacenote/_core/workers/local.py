"""Workers as processes on this machine."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from pacenote._core.workers.backend import Backend
from pacenote._core.workers.sockets import SocketChannel
from pacenote.errors import WorkerError


class LocalBackend(Backend):
    def capacity(self) -> int:
        if sys.platform == "linux":
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1

    def start(self) -> "LocalProcess":
        try:
            return LocalProcess()
        except OSError as error:
            raise WorkerError(f"Cannot start a worker process: {error}.") from error


class LocalProcess(SocketChannel):
    def __init__(self, module: str = "pacenote._core.workers", **popen_options: Any) -> None:
        # With glibc's arena for each thread, memory that one slot frees is of no use to the next.
        popen_options.setdefault("env", {"MALLOC_ARENA_MAX": "1", **os.environ})
        ours, theirs = socket.socketpair()
        lifeline, held = os.pipe()
        self._lifeline = open(held, "wb", buffering=0)  # noqa: SIM115 - open for the worker's life
        with theirs, open(lifeline, "rb", buffering=0):
            descriptors = (theirs.fileno(), lifeline)
            # A new interpreter, since forking a process with threads is unsafe; and a session of
            # its own, so that Ctrl-C reaches only the coordinator, which stops it in good order.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                start_new_session=True,
                **popen_options,
            )
        super().__init__(ours)
        self.name = f"process {self._process.pid}"

    def clock_offset(self) -> float:
        return 0.0

    def how_it_ended(self) -> str | None:
        code = self._process.poll()
        if code is None:
            return None
        if code >= 0:
            return f"exited with code {code}"
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"

    def resume(self) -> None:
        def once_stopped() -> None:
            with suppress(ChildProcessError, ProcessLookupError):
                os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                os.killpg(self._process.pid, signal.SIGCONT)

        threading.Thread(target=once_stopped, daemon=True).start()

    def kill(self) -> None:
        if not self._lifeline.closed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._lifeline.close()
