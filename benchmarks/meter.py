"""Runs a command, and measures the time and memory of its whole process tree.

The measuring is done by a small process of its own. As a subreaper it inherits every descendant
that loses its parent, such as a fork server's children, whose CPU time would otherwise be lost.
"""

import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import psutil

CORES = sorted(os.sched_getaffinity(0))
GENERATOR_CORE, SERVER_CORE = CORES[0], CORES[-1]

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.25
_LIMIT_SECONDS = 600


class Unsound(Exception):
    """A run did not do the work that it was given, so its figures mean nothing."""


class Usage(NamedTuple):
    exit_code: int
    seconds: float
    cpu: float
    largest: int
    """The peak resident bytes of the largest process."""
    timeline: list[tuple[float, int]]
    """Dates, each with the resident bytes of all the processes together."""

    @property
    def memory(self) -> int:
        """The peak of the whole tree. Pages that processes share are counted in each."""
        return max([self.largest, *(total for _, total in self.timeline)])


def measure(
    command: Iterable[object],
    folder: Path,
    env: Mapping[str, str],
    *,
    pinned: bool = False,
    exit_code: int = 0,
) -> Usage:
    """Run ``command`` in ``folder``, where its output is left in the files stdout and stderr."""
    words = list(map(str, command))
    pin = ["taskset", "--cpu-list", str(GENERATOR_CORE)] if pinned else []
    meter = [sys.executable, __file__, *pin, *words]
    usage = Usage(*json.loads(subprocess.check_output(meter, cwd=folder, env=env)))
    if usage.exit_code != exit_code:
        for stream in ("stdout", "stderr"):
            print((folder / stream).read_text()[-2000:], file=sys.stderr)
        raise Unsound(f"{Path(words[0]).name} exited with {usage.exit_code}")
    return usage


def _watch(timeline: list[tuple[float, int]]) -> None:
    os.sched_setaffinity(0, {SERVER_CORE})  # this thread only
    deadline = time.monotonic() + _LIMIT_SECONDS
    while True:
        time.sleep(_SAMPLE_SECONDS)
        total = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
                if time.monotonic() > deadline:
                    process.kill()
        timeline.append((time.time(), total))


def _run(command: list[str]) -> Usage:
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("Cannot become a subreaper.")
    timeline: list[tuple[float, int]] = []
    threading.Thread(target=_watch, args=(timeline,), daemon=True).start()
    with open("stdout", "w") as out, open("stderr", "w") as err:
        start = time.perf_counter()
        code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        seconds = time.perf_counter() - start
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Usage(code, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024, timeline[:])


if __name__ == "__main__":
    print(json.dumps(_run(sys.argv[1:])))
