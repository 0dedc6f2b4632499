"""Polling that starts fast, backs off, and outlasts a service's passing refusals."""

import math
import re
import time
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

from pacenote import http, settings
from pacenote.errors import PacenoteError
from pacenote.settings import Setting

T = TypeVar("T")

# Both stay a little under the promise: a wait overstates by at most 0.1 s or 10%.
_SHORTEST_INTERVAL = 0.09
_SHARE_OF_ELAPSED = 0.09
_LONGEST_FIRST_INTERVAL = 2.0  # Rally's usual one
_LONGEST_BACKOFF = 8.0
_FAULTS_IN_A_ROW = 3

_quickest: dict[Hashable, float] = {}
"""For each series of like waits, the seconds that all of them are known to have lasted."""


class ResourceFailed(PacenoteError):
    """A resource went into a state of error, or vanished."""


class WaitTimeout(PacenoteError):
    """A resource did not reach a state in time."""


def timeout(name: str, seconds: float, what: str) -> Setting[float]:
    """Declare how long to wait for ``what``, such as "a server to boot"."""
    return Setting("openstack", name, float(seconds), f"Seconds to wait for {what}.")


def watch(look: Callable[[], T], limit: Setting[float], series: Hashable = None) -> Iterator[T]:
    """What each look finds, until the caller has seen enough or the time is up.

    :param series: names waits that are alike. Once one has taken long, the next need not begin
        with many looks.
    """
    prepoll, interval = _beside(limit, "prepoll_delay"), _beside(limit, "poll_interval")
    start, deadline = time.monotonic(), prepoll + limit.get()
    in_vain, refusals, faults = 0.0, 0, 0
    pause(prepoll)
    while True:
        asked = time.monotonic() - start
        try:
            found = look()
        except (http.StatusError, http.ConnectionFailed, http.Timeout) as error:
            status = error.status_code if isinstance(error, http.StatusError) else 0
            refusals, faults = refusals + 1, faults + (status not in (429, 503))
            passing = status in (0, 429, 502, 503, 504) and not isinstance(error, http.TLSError)
            if not passing or faults > _FAULTS_IN_A_ROW:
                raise
            if asked >= deadline:
                raise timed_out(error.message, " for an answer", limit) from error
            backoff = min(0.125 * 2 ** min(refusals, 10), _LONGEST_BACKOFF)
            rest = max(interval, backoff, retry_after(getattr(error, "response", None)))
        else:
            try:
                yield found
            except GeneratorExit:
                if series is not None:
                    _quickest[series] = min(in_vain, _quickest.get(series, math.inf))
                raise
            if asked >= deadline:
                return
            in_vain, refusals, faults = asked, 0, 0
            answered = time.monotonic() - start
            rest = interval or delay(asked, answered, deadline, _quickest.get(series, 0.0))
        pause(min(rest, start + deadline - time.monotonic()))


def timed_out(description: str, goal: str, limit: Setting[float]) -> WaitTimeout:
    return WaitTimeout(
        f"{description} Waited {limit.get():g} s{goal}.",
        hint=f"The limit is the setting {limit.name}.",
    )


def _beside(limit: Setting[float], suffix: str) -> float:
    """One of the two settings that Rally has beside a timeout, or 0 if it is not set."""
    name = f"{limit.name.removesuffix('_timeout')}_{suffix}"
    if (limit.section, name) not in settings.values():
        return 0.0
    seconds = Setting(limit.section, name, 0.0, f"See {limit.name}.").get()
    if not 0 <= seconds < math.inf:
        raise PacenoteError(f"The setting {name} is {seconds:g}.", hint="Give seconds, from 0.")
    return seconds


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


def delay(asked: float, answered: float, deadline: float, quickest: float = 0.0) -> float:
    """How long to rest after a look. All are in seconds since the wait began.

    :param quickest: the least that the earlier waits of its series have taken
    """
    first = min(quickest * _SHARE_OF_ELAPSED, _LONGEST_FIRST_INTERVAL)
    interval = max(_SHORTEST_INTERVAL, first, asked * _SHARE_OF_ELAPSED)
    # The look itself counts towards the interval, but a slow service still gets a rest.
    return max(0.0, min(max(asked + interval - answered, interval / 2), deadline - answered))


def retry_after(response: http.Response | None) -> float:
    """The seconds for which an answer asks to be left alone."""
    from email.utils import mktime_tz, parsedate_tz

    value = "" if response is None else response.headers.get("retry-after", "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    date = parsedate_tz(value)
    return mktime_tz(date) - time.time() if date else 0.0


def pause(seconds: float) -> None:
    """Sleep in slices, because a timeout or an abort reaches a thread only between them."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, 0.25))
