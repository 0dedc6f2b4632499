"""The stored form of a batch: each column in the narrowest type that holds it."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.rows import ACTION_FIELDS, PAUSE_FIELDS, TIME_FIELDS, Rows

Column = tuple[str, bytes]
"""A NumPy type string and the array's bytes. A column of zeros is left out."""
Columns = dict[str, Column]


class PackedAction(msgspec.Struct, frozen=True, array_like=True):
    path: tuple[str, ...]
    calls: int
    columns: Columns
    """``row`` (left out if each iteration has one call), ``offset``, ``duration``, ``failed``."""


class Packed(msgspec.Struct, frozen=True, array_like=True):
    step: int
    count: int
    first_number: int
    first_start: float
    columns: Columns
    """``number`` and ``start`` (both less the first), ``duration``, ``lateness``, ``idle``,
    ``resolve``, and ``error`` (a position in ``errors``, from 1)."""
    actions: list[PackedAction]
    errors: bytes
    """Compressed JSON: each distinct error's type, message and traceback id."""
    outputs: bytes
    """Compressed JSON: pairs of a row and its output."""


def pack(parts: Sequence[Rows], step: int, zero_at: float, tracebacks: dict[str, int]) -> Packed:
    """Join what workers sent.

    :param zero_at: the start of the load, in seconds since the epoch
    :param tracebacks: the id of each traceback so far; new ones are added
    """
    firsts = np.cumsum([0, *map(len, parts)]).tolist()
    count = firsts.pop()
    number, due, start, ready, end = _table((part.times for part in parts), TIME_FIELDS).T
    since_zero = start - np.repeat([part.zero for part in parts], list(map(len, parts)))
    first_number, first_start = int(number.min()), float(since_zero.min())

    idle, untimed = np.zeros((2, count))
    pauses = _renumbered([part.pauses for part in parts], firsts, PAUSE_FIELDS)
    paused = pauses[:, 0].astype(np.intp)
    idle[paused], untimed[paused] = pauses[:, 1], pauses[:, 2]

    error = np.zeros(count, np.int64)
    errors: dict[tuple[str, str, int], int] = {}
    for first, part in zip(firsts, parts, strict=True):
        for row, error_type, message, traceback in part.errors:
            key = (error_type, message, tracebacks.setdefault(traceback, len(tracebacks)))
            error[first + row] = errors.setdefault(key, len(errors) + 1)

    columns = {
        "number": (number - first_number).astype(np.int64),
        "start": since_zero - first_start,
        "duration": np.maximum(end - start - idle - untimed, 0),
        "lateness": np.where(due != 0, np.maximum(start - due, 0), 0.0),
        "idle": idle,
        "resolve": np.where(ready != 0, ready - start, 0.0),
        "error": error,
    }
    paths = dict.fromkeys(path for part in parts for path in part.actions)
    outputs = [
        (first + row, msgspec.Raw(output))
        for first, part in zip(firsts, parts, strict=True)
        for row, output in part.outputs
    ]
    return Packed(
        step,
        count,
        first_number,
        zero_at + first_start,
        _narrowed(columns),
        [_pack_action(path, parts, firsts, count) for path in paths],
        _compressed(list(errors)),
        _compressed(outputs),
    )


def unpack_column(columns: Columns, name: str, count: int, dtype: type) -> NDArray[Any]:
    if name not in columns:
        return np.zeros(count, dtype)
    stored_type, data = columns[name]
    return np.frombuffer(data, stored_type).astype(dtype)


def unpack_json(data: bytes) -> Any:
    return msgspec.json.decode(zlib.decompress(data)) if data else []


def _pack_action(
    path: tuple[str, ...], parts: Sequence[Rows], firsts: list[int], count: int
) -> PackedAction:
    table = _renumbered([part.actions.get(path, b"") for part in parts], firsts, ACTION_FIELDS)
    row, offset, duration, failed = table.T
    columns = _narrowed({"offset": offset, "duration": duration, "failed": failed.astype(np.int64)})
    if not np.array_equal(row, np.arange(count)):
        columns["row"] = _narrow(row.astype(np.int64))
    return PackedAction(path, len(table), columns)


def _table(arrays: Iterable[bytes], width: int) -> NDArray[np.float64]:
    return np.frombuffer(bytearray().join(arrays), np.float64).reshape(-1, width)


def _renumbered(arrays: list[bytes], firsts: list[int], width: int) -> NDArray[np.float64]:
    """Join tables whose first field is a row within their own part."""
    table = _table(arrays, width)
    table[:, 0] += np.repeat(firsts, [len(array) // (8 * width) for array in arrays])
    return table


def _narrowed(columns: Mapping[str, NDArray[Any]]) -> Columns:
    return {name: _narrow(values) for name, values in columns.items() if values.any()}


def _narrow(values: NDArray[Any]) -> Column:
    # float32 keeps seven digits: a microsecond in ten seconds, a nanosecond in ten milliseconds.
    narrow = np.dtype("f4") if values.dtype.kind == "f" else np.min_scalar_type(values.max())
    narrow = narrow.newbyteorder("<")
    return narrow.str, values.astype(narrow).tobytes()


def _compressed(items: list[Any]) -> bytes:
    return zlib.compress(msgspec.json.encode(items), 1) if items else b""
