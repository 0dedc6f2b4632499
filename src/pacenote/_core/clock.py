"""The clock of loads and deadlines. It stands still while the process is suspended by Ctrl-Z."""

import threading
from collections.abc import Callable
from time import perf_counter

__all__ = ["now", "perf_counter", "raw", "running", "suspend", "suspensions"]

suspensions: list[tuple[float, float]] = []
"""The start and the end of each, on ``perf_counter``."""

_lock = threading.Lock()


def now() -> float:
    return running(perf_counter())


def running(moment: float) -> float:
    """A reading of ``perf_counter``, less the time that the process was suspended before it."""
    if not suspensions:
        return moment
    with _lock:
        return moment - sum(
            min(end, moment) - start for start, end in suspensions if start < moment
        )


def raw(moment: float) -> float:
    """The reading of ``perf_counter`` at a past reading of ``now``."""
    with _lock:
        for start, end in suspensions:
            if start < moment:
                moment += end - start
    return moment


def suspend(stop: Callable[[], None]) -> None:
    """Call ``stop``, which returns once the process has been continued."""
    # Other threads wake together with this one, and must not read the clock before it is set.
    with _lock:
        start = perf_counter()
        suspensions.append((start, start))
        stop()
        suspensions[-1] = start, perf_counter()
