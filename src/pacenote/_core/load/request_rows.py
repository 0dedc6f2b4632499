"""Keeps the requests of finished iterations, and turns them into columns."""

import struct
from collections.abc import Iterable
from itertools import chain, repeat
from typing import Any

from msgspec.structs import replace

from pacenote._core import clock
from pacenote._core.branches import Branch, Iteration
from pacenote._core.load.request_names import RequestNamer
from pacenote._core.records.rows import REQUEST_COLUMNS, RequestName, RequestRows
from pacenote._core.sent_requests import SentRequest


class RequestRecorder:
    def __init__(self, namer: RequestNamer) -> None:
        self._namer = namer
        self._taken: dict[int, list[SentRequest]] = {}

    def take(self, number: int, root: Branch, iteration: Iteration | None, end: float) -> None:
        """Take an iteration's requests from its branches, just before it is recorded."""
        noted, root.requests = root.requests or [], []
        if iteration:
            iteration.stop_noting_requests()
        requests = noted[:]  # another thread may be just about to add to it
        for each in requests:
            if not 0.0 < each.end <= end:
                requests = [_as_of(end, each) for each in requests if each.start <= end]
                break
        if requests:
            self._taken[number] = requests

    def of(self, number: int) -> list[SentRequest]:
        """Those that were taken of an iteration which is yet to be recorded."""
        return self._taken.get(number, [])

    def rows(self, numbers: Iterable[int]) -> RequestRows | None:
        """The requests of those iterations, if they made any."""
        if not self._taken:
            return None
        groups = list(map(self._taken.pop, numbers, repeat(())))
        if not (requests := list(chain.from_iterable(groups))):
            return None
        if clock.suspensions:
            requests = list(map(_without_suspensions, requests))
        return request_rows(list(map(len, groups)), requests, *self._namer.number(requests))


def request_rows(
    counts: list[int], requests: list[SentRequest], names: list[RequestName], positions: list[int]
) -> RequestRows:
    # A comprehension for each column is quicker than attrgetter, or than transposing tuples.
    columns: dict[str, list[Any]] = {
        "count": counts,
        "name": positions,
        "start": [each.start for each in requests],
        "first_byte": [each.first_byte for each in requests],
        "end": [each.end for each in requests],
        "status": [each.status for each in requests],
        "size": [each.size for each in requests],
        "connected": [each.connected for each in requests],
        "failed": [each.failed for each in requests],
    }
    packed = {
        name: struct.Struct(f"{len(values)}{REQUEST_COLUMNS[name]}").pack(*values)
        for name, values in columns.items()
    }
    return RequestRows(names, packed)


def _without_suspensions(request: SentRequest) -> SentRequest:
    start, first_byte, end = map(clock.running, (request.start, request.first_byte, request.end))
    return replace(request, start=start, first_byte=first_byte, end=end)


def _as_of(end: float, request: SentRequest) -> SentRequest:
    """One that outlived its iteration has failed, after the time that it had taken until then."""
    if 0.0 < request.end <= end:
        return request
    first_byte = request.first_byte if request.first_byte <= end else 0.0
    return replace(request, first_byte=first_byte, end=end, status=0, failed=True)
