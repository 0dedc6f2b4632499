"""Collects finished iterations from every lane, and turns them into rows."""

import functools
import struct
import threading
import traceback
from collections.abc import Callable
from typing import Any

import msgspec

from pacenote import masking
from pacenote.atomic import EPOCH, Action
from pacenote.errors import describe
from pacenote.output import Output
from pacenote.records.rows import TIME_FIELDS, Rows

MESSAGE_LIMIT = 10_000
_STRIDE = TIME_FIELDS + 1

Error = tuple[str, str, str]
"""The type, the message and the traceback."""
Details = tuple[list[Action], float, float, Output | None, Error | None]
"""The actions, idle time, untimed time, output and error of an iteration that has any."""


class Recorder:
    def __init__(self, zero: float, send: Callable[[Rows | None], None]) -> None:
        self._zero = zero
        self._send = send
        self._lock = threading.Lock()
        self._flushed = 0
        self.pending: list[Any] = []
        """A lane extends this in one step, with an iteration's times and its details or None."""

    @property
    def waiting(self) -> int:
        return len(self.pending) // _STRIDE

    @property
    def count(self) -> int:
        return self._flushed + self.waiting

    def flush(self) -> None:
        with self._lock:
            # Lanes only add at the end, so these two steps need no lock against them.
            taken = self.pending[:]
            del self.pending[: len(taken)]
            self._flushed += len(taken) // _STRIDE
            self._send(self._rows(taken) if taken else None)
            masking.tend()

    def _rows(self, times: list[Any]) -> Rows:
        details: list[Details | None] = times[TIME_FIELDS::_STRIDE]
        del times[TIME_FIELDS::_STRIDE]
        pauses: list[float] = []
        actions: dict[tuple[str, ...], list[float]] = {}
        errors, outputs = [], []
        masked: dict[str, str] = {}
        _masked_name.cache_clear()  # more secrets may be known by now
        for row, detail in enumerate(details if any(details) else ()):
            if detail is None:
                continue
            roots, idle, untimed, output, error = detail
            if roots:
                start, end = times[row * TIME_FIELDS + 2], times[row * TIME_FIELDS + 4]
                _flatten(roots, (), actions, row, start + EPOCH, end + EPOCH)
            if idle or untimed:
                pauses += (row, idle, untimed)
            if output:
                outputs.append((row, _encoded(output)))
            if error:
                error_type, message, text = error
                if message not in masked:
                    masked[message] = masking.mask(message)[:MESSAGE_LIMIT]
                errors.append((row, error_type, masked[message], text))
        return Rows(
            self._zero,
            _bytes(times),
            _bytes(pauses),
            {path: _bytes(calls) for path, calls in actions.items()},
            errors,
            outputs,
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
        started_at = action.get("started_at", end)
        finished_at = action.get("finished_at", end + 1)
        failed = "failed" in action
        if finished_at > end:  # it outlived its iteration
            finished_at, failed = end, True
        seconds = finished_at - started_at
        if "untimed" in action:
            seconds -= action["untimed"]
        calls = into.get(path)
        if calls is None:
            calls = into[path] = []
        calls += (row, started_at - start, seconds if seconds > 0 else 0.0, failed)
        if action["children"]:
            _flatten(action["children"], path, into, row, start, end)


_tracebacks: dict[tuple[Any, ...], str] = {}


def describe_error(error: BaseException) -> Error:
    """The traceback leaves out the messages, so that it is formatted and stored only once."""
    chain = [error]
    while cause := _cause(chain[-1]):
        if len(chain) == 5 or cause in chain:
            break
        chain.append(cause)
    place = tuple([(type(each), *_frames(each)) for each in chain])
    if place not in _tracebacks:
        _tracebacks[place] = masking.mask(_format(chain))
    try:
        message = str(error)
        if error.__cause__ is not None and str(error.__cause__) not in message:
            message += f" (caused by {describe(error.__cause__)})"
    except Exception:
        message = "(its message cannot be printed)"
    if isinstance(error, SystemExit):
        message = f"The scenario called sys.exit({message})."
    return type(error).__name__, message, _tracebacks[place]


def _cause(error: BaseException) -> BaseException | None:
    return error.__cause__ if error.__suppress_context__ else error.__context__


def _frames(error: BaseException) -> list[tuple[str, int]]:
    frames = []
    entry = error.__traceback__
    while entry is not None:
        frames.append((entry.tb_frame.f_code.co_filename, entry.tb_lineno))
        entry = entry.tb_next
    return frames


def _format(chain: list[BaseException]) -> str:
    header = "Traceback (most recent call last):\n"
    text = ""
    for cause in reversed(chain[1:]):
        frames = "".join(traceback.format_tb(cause.__traceback__))
        text += f"{header}{frames}{type(cause).__name__}\n\nThat led to this error:\n\n"
    own = traceback.format_tb(chain[0].__traceback__)
    return text + header + "".join(own[1:] or own)  # the first frame is the loop's
