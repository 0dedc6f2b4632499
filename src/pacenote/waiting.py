"""Create a resource under the ledger, wait until it is ready, and outlast a busy service.

::

    with waiting.creating(self.ledger, "disk", name) as creation:
        disk = web.post("/disks", json={"name": name}).raise_for_status().json()
        creation.confirm(disk["id"])
    waiting.until(lambda: get_disk(disk["id"])["state"] == "ready", limit=60)

Time spent here counts towards the iteration. Time in which the run was suspended does not.
"""

import inspect
import math
import re
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from pacenote._core import branches, clock
from pacenote._core.http import errors as http
from pacenote._core.http.response import StatusError
from pacenote._core.seen_waits import SeenWait
from pacenote.errors import PacenoteError, PluginError
from pacenote.ledger import Entry, Ledger
from pacenote.settings import Setting

__all__ = [
    "Limit",
    "ResourceFailed",
    "WaitTimeout",
    "creating",
    "polls",
    "retry",
    "sleep",
    "timed_out",
    "until",
    "until_async",
]

T = TypeVar("T")

Limit = float | Setting[float] | Setting[int]
"""Seconds, or the setting that holds them. A timeout's message names the setting."""

# Both stay a little under the promise: a wait overstates by at most 0.1 s or 10%.
_SHORTEST_INTERVAL = 0.09
_SHARE_OF_ELAPSED = 0.09
_LONGEST_FIRST_INTERVAL = 2.0
_LONGEST_POLL_BACKOFF = 8.0
_LONGEST_RETRY_BACKOFF = 30.0
_FAULTS_IN_A_ROW = 3
_RESTS_AFTER_FAULTS = (0.2, 1.0, 3.0)
_GATEWAY_FAULTS = (502, 503, 504)
_WORDS = re.compile(r"(?=.{1,40}$)(?:(?:[A-Z]?[a-z]{2,15}|[A-Z]{2,15})[ _-]?){1,4}+")

_quickest: dict[Hashable, float] = {}
"""For each series of waits, the seconds that all of them are known to have lasted."""


class ResourceFailed(PacenoteError):
    """A resource went into a state of error, or vanished."""


class WaitTimeout(PacenoteError):
    """A resource did not reach a state in time."""


def sleep(seconds: float) -> None:
    """Sleep in slices, because a timeout or an abort reaches a thread only between them."""
    end = clock.now() + seconds
    while (left := end - clock.now()) > 0:
        time.sleep(min(left, 0.1))


async def _sleep_async(seconds: float) -> None:
    import asyncio

    end = clock.now() + seconds
    while (left := end - clock.now()) > 0:
        await asyncio.sleep(left)


class creating:
    """A ``with`` or ``async with`` block around the one request that creates a resource.

    It takes the arguments of ``Ledger.intend``, and records the intent on entry. If the request
    is certainly refused, the entry is dropped. After any other failure the resource may exist,
    so the entry stays and cleanup looks for it.
    """

    entry: Entry

    def __init__(self, ledger: Ledger, kind: str, name: Any = "", **more: Any) -> None:
        self._ledger, self._kind, self._name, self._more = ledger, kind, name, more
        self._answered = False

    def confirm(self, id: Any = None, **data: Any) -> None:
        """Record the id, as ``Ledger.confirm`` does. Call it before any further request."""
        self._answered = True
        self.entry = self._ledger.confirm(self.entry, id, **data)

    def __enter__(self) -> Self:
        self.entry = self._ledger.intend(self._kind, self._name, **self._more)
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        if not self._answered and _created_nothing(error):
            self._ledger.forget(self.entry)

    async def __aenter__(self) -> Self:
        self.entry = await self._ledger.intend_async(self._kind, self._name, **self._more)
        return self

    async def __aexit__(self, *failure: Any) -> None:
        self.__exit__(*failure)


def _created_nothing(error: BaseException | None) -> bool:
    if not isinstance(error, StatusError):
        return isinstance(error, http.InvalidRequest)
    # After a redirect, what was refused may be a look at the resource that has just been made.
    redirected = error.response is not None and bool(error.response.history)
    return 400 <= error.status_code < 500 and error.status_code != 408 and not redirected


def until(
    look: Callable[[], T],
    ready: Callable[[T], object] = bool,
    *,
    limit: Limit,
    goal: str = "",
    describe: Callable[[T], str] | None = None,
    interval: float | None = None,
    delay: float = 0.0,
    series: Hashable = None,
    state: Callable[[T], str] | None = None,
) -> T:
    """Call ``look`` at once and then ever less often, and return the first result that is ready.

    HTTP 429 and 503 are waited out until the limit. 502, 504 and a lack of any answer fail the
    wait at the fourth in a row. Any other error, from ``look`` or ``ready``, ends it at once.

    :param goal: completes "Waited 60 s for ..." in the message of ``WaitTimeout``
    :param describe: gives a sentence about the last result, which opens that message
    :param interval: a fixed rest between looks, in place of the growing one
    :param delay: seconds before the first look, which do not count towards the limit
    :param series: a key for waits that are alike. Once all of them have taken long, the next
        begins with fewer looks.
    :param state: names the state that a result shows, so that the iteration's story has the time
        in each. By default, a result that is a word, or else its ``status`` or ``state``.
    """
    with _Wait(limit, goal, describe, interval, delay, series, state) as wait:
        while True:
            sleep(wait.rest)
            wait.begin_look()
            try:
                if wait.is_over(found := look(), ready):
                    return found
            except http.HttpError as error:
                wait.outlast(error)


async def until_async(
    look: Callable[[], Awaitable[T]],
    ready: Callable[[T], object] = bool,
    *,
    limit: Limit,
    goal: str = "",
    describe: Callable[[T], str] | None = None,
    interval: float | None = None,
    delay: float = 0.0,
    series: Hashable = None,
    state: Callable[[T], str] | None = None,
) -> T:
    """:func:`until` for an async ``look``. ``ready`` stays a plain function."""
    with _Wait(limit, goal, describe, interval, delay, series, state) as wait:
        while True:
            await _sleep_async(wait.rest)
            wait.begin_look()
            try:
                if wait.is_over(found := await look(), ready):
                    return found
            except http.HttpError as error:
                wait.outlast(error)


def polls(
    limit: Limit, *, interval: float | None = None, goal: str = ""
) -> Iterator[Callable[[str], None]]:
    """The bare schedule of :func:`until`: yields at once, ever less often, and last at the limit.

    It catches nothing and raises nothing. What follows the loop runs when the time is up.
    What it yields may be called with the state that a look has shown, for the iteration's story.
    """
    with _Wait(limit, goal, interval=interval) as wait:
        while True:
            wait.begin_look()
            yield wait.saw
            if wait.was_last_look():
                wait.seen.failed = True
                return
            wait.plan_next_look()
            sleep(wait.rest)


def timed_out(limit: Limit, goal: str = "", state: str = "") -> WaitTimeout:
    """The error that :func:`until` raises, for a loop over :func:`polls`.

    :param state: a sentence about what was last seen
    """
    waited = f"Waited {_seconds(limit):g} s for {goal}" if goal else f"Waited {_seconds(limit):g} s"
    hint = f"The limit is the setting {limit.name}." if isinstance(limit, Setting) else ""
    return WaitTimeout(f"{state} {waited}.".lstrip(), hint=hint)


@dataclass
class _Wait:
    """Decides when to look next, and when to give up. Times are seconds since the wait began."""

    limit: Limit
    goal: str = ""
    describe: Callable[[Any], str] | None = None
    interval: float | None = None
    delay: float = 0.0
    series: Hashable = None
    state: Callable[[Any], str] | None = None

    def __post_init__(self) -> None:
        self.rest = self.delay
        self._start = clock.now()
        self._deadline = self.delay + _seconds(self.limit)
        self._asked = self._last_unready = 0.0
        self._refusals = self._faults = 0
        self.seen = SeenWait(str(self.goal), self._start)

    def __enter__(self) -> Self:
        if branch := branches.current.branch:
            branch.its_iteration().note_wait(self.seen)
        return self

    def __exit__(self, error_type: object, *rest: object) -> None:
        self.seen.failed |= error_type not in (None, GeneratorExit)
        self.seen.end = clock.now()

    def saw(self, state: str) -> None:
        if state:
            self.seen.saw(clock.now(), str(state))

    def begin_look(self) -> None:
        self._asked = self._elapsed()

    def was_last_look(self) -> bool:
        return self._asked >= self._deadline

    def is_over(self, found: T, ready: Callable[[T], object]) -> bool:
        self.saw((self.state or _state_of)(_awaited(found)))
        if _awaited(ready(found)):
            if self.series is not None:
                known = _quickest.get(self.series, math.inf)
                _quickest[self.series] = min(self._last_unready, known)
            return True
        if self.was_last_look():
            raise timed_out(self.limit, self.goal, self.describe(found) if self.describe else "")
        self._last_unready, self._refusals, self._faults = self._asked, 0, 0
        self.plan_next_look()
        return False

    def plan_next_look(self) -> None:
        if self.interval is not None:
            self._rest_for(self.interval)
            return
        first = min(_quickest.get(self.series, 0.0) * _SHARE_OF_ELAPSED, _LONGEST_FIRST_INTERVAL)
        interval = max(_SHORTEST_INTERVAL, first, self._asked * _SHARE_OF_ELAPSED)
        # The look itself counts towards the interval, but a slow service still gets a rest.
        self._rest_for(max(self._asked + interval - self._elapsed(), interval / 2))

    def outlast(self, error: http.HttpError) -> None:
        """Plan a later look if the error may pass, and else raise it."""
        status = error.status_code if isinstance(error, StatusError) else None
        self._refusals += 1
        if status not in (429, 503):
            self._faults += 1
            may_pass = status in _GATEWAY_FAULTS or isinstance(error, http.Timeout)
            if not (may_pass or _is_lost_connection(error)) or self._faults > _FAULTS_IN_A_ROW:
                raise error
        if self.was_last_look():
            raise timed_out(self.limit, "an answer", error.message) from error
        backoff = min(0.125 * 2 ** min(self._refusals, 10), _LONGEST_POLL_BACKOFF)
        self._rest_for(max(self.interval or 0.0, backoff, _retry_after(error)))

    def _rest_for(self, seconds: float) -> None:
        self.rest = max(0.0, min(seconds, self._deadline - self._elapsed()))

    def _elapsed(self) -> float:
        return clock.now() - self._start


def retry(send: Callable[[], T], *, repeatable: bool = False, limit: Limit = 600.0) -> T:
    """Call ``send`` again for as long as the service answers 429, heeding ``Retry-After``.

    ``send`` may return the response or raise ``StatusError``. What its last call returned or
    raised is passed on, also when the next try would come after the limit.

    :param repeatable: the request does no harm if it arrives twice, as a GET or a DELETE. It is
        then also sent up to three more times after 502, 503, 504 or a failed connection.
    """
    deadline = clock.now() + _seconds(limit)
    rests_after_faults = list(_RESTS_AFTER_FAULTS) if repeatable else []
    backoff = 0.5

    def rest_after(outcome: object) -> float | None:
        """None if the request is not to be sent again."""
        nonlocal backoff
        status = getattr(outcome, "status_code", None)
        if status == 429:
            rest, backoff = backoff, min(backoff * 2, _LONGEST_RETRY_BACKOFF)
        elif rests_after_faults and (status in _GATEWAY_FAULTS or _is_lost_connection(outcome)):
            rest = rests_after_faults.pop(0)
        else:
            return None
        rest = max(rest, _retry_after(outcome))
        return rest if clock.now() + rest <= deadline else None

    while True:
        try:
            if (rest := rest_after(outcome := _awaited(send()))) is None:
                return outcome
        except http.HttpError as error:
            if (rest := rest_after(error)) is None:
                raise
        sleep(rest)


def _state_of(found: object) -> str:
    if isinstance(found, Mapping):
        found = found.get("status", found.get("state"))
    # Anything else may be what was waited for, such as a key.
    return str.__str__(found) if isinstance(found, str) and _WORDS.fullmatch(found) else ""


def _is_lost_connection(outcome: object) -> bool:
    return isinstance(outcome, http.ConnectionFailed) and not isinstance(outcome, http.TLSError)


def _retry_after(outcome: Any) -> float:
    """The seconds for which a response, or the one in an error, asks to be left alone."""
    from email.utils import mktime_tz, parsedate_tz

    response = getattr(outcome, "response", None) if isinstance(outcome, Exception) else outcome
    value = "" if response is None else response.headers.get("retry-after", "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    try:
        return mktime_tz(date) - time.time() if (date := parsedate_tz(value)) else 0.0
    except (ValueError, OverflowError):  # a date that no calendar has
        return 0.0


def _seconds(limit: Limit) -> float:
    return limit.get() if isinstance(limit, Setting) else limit


def _awaited(result: T) -> T:
    """Refuse a coroutine, which is true and so would pass for success."""
    if inspect.iscoroutine(result):
        result.close()
        raise PluginError(
            f"{result.__qualname__}() is async, so it was called but never run.",
            hint="Give a plain function. Only the 'look' of 'waiting.until_async' may be async.",
        )
    return result
