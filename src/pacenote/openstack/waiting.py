"""Polling that starts fast and backs off."""

import time
from collections.abc import Iterator

from pacenote.errors import PacenoteError
from pacenote.settings import Setting

# Both stay a little under the promise: a wait overstates by at most 0.1 s or 10%.
_SHORTEST_INTERVAL = 0.09
_SHARE_OF_ELAPSED = 0.09


class ResourceFailed(PacenoteError):
    """A resource went into a state of error, or vanished."""


class WaitTimeout(PacenoteError):
    """A resource did not reach a state in time."""


def timeout(name: str, seconds: float, what: str) -> Setting[float]:
    """Declare how long to wait for ``what``, such as "a server to boot"."""
    return Setting("openstack", name, float(seconds), f"Seconds to wait for {what}.")


def polls(seconds: float) -> Iterator[None]:
    """Yields whenever it is time to look again: first at once, and last at the deadline."""
    start = time.monotonic()
    while True:
        asked = time.monotonic()
        yield
        now = time.monotonic()
        if asked - start >= seconds:
            return
        pause(delay(asked - start, now - start, seconds))


def delay(asked: float, answered: float, deadline: float) -> float:
    """How long to rest after a look. All are in seconds since the wait began."""
    interval = max(_SHORTEST_INTERVAL, asked * _SHARE_OF_ELAPSED)
    # The look itself counts towards the interval, but a slow service still gets a rest.
    return max(0.0, min(max(asked + interval - answered, interval / 2), deadline - answered))


def pause(seconds: float) -> None:
    """Sleep in slices, because a timeout or an abort reaches a thread only between them."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, 0.25))
