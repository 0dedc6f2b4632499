"""Collects finished iterations from every slot, and turns them into rows."""

import functools
import struct
import threading
from collections.abc import Callable
from itertools import islice
from typing import Any

import msgspec

from pacenote._core import clock, masking
from pacenote._core.branches import Changes, left_out
from pacenote._core.load.failures import Error
from pacenote._core.load.request_names import RequestNamer
from pacenote._core.load.request_rows import RequestRecorder
from pacenote._core.output import Output
from pacenote._core.records.rows import TIME_FIELDS, Rows
from pacenote.atomic import EPOCH, Action, action_span

MESSAGE_LIMIT = 10_000
_STRIDE = TIME_FIELDS + 1

Details = tuple[list[Action], Changes | None, Output | None, Error | None]
"""The actions, pauses, output and error of an iteration that has any."""


class Recorder:
    def __init__(
        self,
        zero: float,
        send: Callable[[Rows | None], None],
        namer: RequestNamer,
        entry_of: Callable[[int], int] | None = None,
    ) -> None:
        self._entry_of = entry_of
        self.requests = RequestRecorder(namer)
        self.zero = zero
        self._send = send
        self._lock = threading.Lock()
        self._flushed = 0
        self.pending: list[Any] = []
        """A slot extends this in one step, with an iteration's times and its details or None.

        When it was due is on ``clock.now()``, and the other times are on ``perf_counter``.
        """

    @property
    def waiting(self) -> int:
        return len(self.pending) // _STRIDE

    @property
    def count(self) -> int:
        return self._flushed + self.waiting

    def add_unstarted(self, number: int, due: float, at: float, kind: str, message: str) -> None:
        """An iteration that failed at that moment, before any of its code had run."""
        self.pending.extend((number, due, at, 0.0, at, ([], None, None, (kind, message, ""))))

    def flush(self) -> None:
        with self._lock:
            # Slots only add at the end, so these two steps need no lock against them.
            taken = self.pending[:]
            del self.pending[: len(taken)]
            self._flushed += len(taken) // _STRIDE
            self._send(self._rows(taken) if taken else None)
            masking.drop_old_notes()

    def _rows(self, times: list[Any]) -> Rows:
        details: list[Details | None] = times[TIME_FIELDS::_STRIDE]
        del times[TIME_FIELDS::_STRIDE]
        if clock.suspensions:
            for field in range(2, TIME_FIELDS):
                times[field::TIME_FIELDS] = map(clock.running, times[field::TIME_FIELDS])
        pauses: list[float] = []
        actions: dict[tuple[str, ...], list[float]] = {}
        errors, outputs = [], []
        masked: dict[str, str] = {}
        _masked_name.cache_clear()  # more secrets may be known by now
        for row, detail in enumerate(details if any(details) else ()):
            if detail is None:
                continue
            roots, changes, output, error = detail
            start, ready, end = times[row * TIME_FIELDS + 2 : (row + 1) * TIME_FIELDS]
            if roots:
                _flatten(roots, (), actions, row, start, end)
            if changes:
                pauses += (row, *left_out(changes, start, end))
                if ready:
                    times[row * TIME_FIELDS + 3] -= sum(left_out(changes, start, ready))
            if output:
                outputs.append((row, _encoded(output)))
            if error:
                error_type, message, text = error
                if message not in masked:
                    masked[message] = masking.mask(message)[:MESSAGE_LIMIT]
                errors.append((row, error_type, masked[message], text))
        return Rows(
            self.zero,
            _bytes(times),
            _bytes(pauses),
            {path: _bytes(calls) for path, calls in actions.items()},
            errors,
            outputs,
            self.requests.rows(islice(times, 0, None, TIME_FIELDS)),
            bytes(map(self._entry_of, times[::TIME_FIELDS])) if self._entry_of else b"",
        )


def _encoded(output: Output) -> bytes:
    try:
        return masking.mask_json(msgspec.json.encode(output))
    except UnicodeEncodeError:  # masking also spells out what is not UTF-8
        return msgspec.json.encode(masking.mask_data(output))


def _bytes(values: list[float]) -> bytes:
    return struct.pack(f"{len(values)}d", *values)  # quicker than filling an array


_masked_name = functools.lru_cache(4096)(masking.mask_name)


def _flatten(
    siblings: list[Action],
    parent: tuple[str, ...],
    into: dict[tuple[str, ...], list[float]],
    row: int,
    start: float,
    end: float,
) -> None:
    for action in siblings:
        path = (*parent, _masked_name(str(action["name"])))
        failed = "failed" in action
        started_at, finished_at = action.get("started_at"), action.get("finished_at")
        if (
            started_at
            and finished_at
            and finished_at <= end + EPOCH
            and not clock.suspensions
            and "changes" not in action
        ):
            offset, seconds = started_at - (start + EPOCH), finished_at - started_at
        else:
            started_at, seconds = action_span(action, end)
            offset = started_at - start
            # One that outlived its iteration has failed.
            failed |= not finished_at or clock.running(finished_at - EPOCH) > end + 1e-6
        calls = into.get(path)
        if calls is None:
            calls = into[path] = []
        calls += (row, offset, seconds, failed)
        if action.get("children"):
            _flatten(action["children"], path, into, row, start, end)
