"""Finished iterations as a worker sends them: flat arrays, which need no NumPy to fill."""

import msgspec

ABORTED = "Aborted"
"""The type of error of an iteration that was still running when its load was stopped."""
NOT_STARTED = "NotStarted"
"""That of an arrival which could not start before the end of its load. It has no duration."""

TIME_FIELDS = 5
"""For each iteration: its number, and when it was due, started, had its arguments and ended."""
PAUSE_FIELDS = 3
"""For each iteration that paused: its row, its idle time and its untimed bookkeeping."""
ACTION_FIELDS = 4
"""For each call: the row, the offset from the iteration's start, the duration, 1 if it failed."""
REQUEST_COLUMNS = {
    "count": "I",
    "name": "I",
    "start": "d",
    "first_byte": "d",
    "end": "d",
    "status": "H",
    "size": "q",
    "connected": "?",
    "failed": "?",
}
"""The type of each, as ``struct`` and NumPy write it. ``count`` has a value for each iteration,
and the others for each request. ``name`` is a position among the names."""

OTHER_REQUESTS = "(other requests)"
"""The name of the requests whose own names came after a workload had the most that it may."""
MOST_AUTOMATIC_NAMES = 200
MOST_GIVEN_NAMES = 500

RequestName = tuple[str, bool]
"""A name, and whether it was given with ``name=``."""


class KeptNames(msgspec.Struct, frozen=True):
    """The request names of a workload so far, and which kinds of name have no room left."""

    names: frozenset[str] = frozenset()
    automatic_full: bool = False
    given_full: bool = False

    def refuses(self, name: str, given: bool) -> bool:
        return (self.given_full if given else self.automatic_full) and name not in self.names


class RequestRows(msgspec.Struct, frozen=True):
    names: list[RequestName]
    columns: dict[str, bytes]


class Rows(msgspec.Struct, frozen=True):
    """The arrays hold float64. Times are on the worker's clock; 0 stands for "does not apply"."""

    zero: float
    """The start of the load on that clock."""
    times: bytes
    pauses: bytes
    actions: dict[tuple[str, ...], bytes]
    errors: list[tuple[int, str, str, str]]
    """The row, and the error's type, message and traceback."""
    outputs: list[tuple[int, bytes]]
    """The row, and its output as JSON."""
    requests: RequestRows | None = None
    entries: bytes = b""
    """In a mix, a byte for each iteration: the position of its entry. Empty if all are 0."""

    def __len__(self) -> int:
        return len(self.times) // (8 * TIME_FIELDS)
