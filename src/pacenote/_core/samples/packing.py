"""The stored form of a batch: each column in the narrowest type that holds it."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.rows import (
    ACTION_FIELDS,
    PAUSE_FIELDS,
    REQUEST_COLUMNS,
    TIME_FIELDS,
    Rows,
)

Column = tuple[str, bytes]
"""A NumPy type string and the array's bytes. A column of zeros is left out, and one whose values
are all the same holds only the first."""
Columns = dict[str, Column]


class PackedAction(msgspec.Struct, frozen=True, array_like=True):
    path: tuple[str, ...]
    calls: int
    columns: Columns
    """``row`` (left out if each iteration has one call), ``offset``, ``duration``, ``failed``."""


class PackedRequests(msgspec.Struct, frozen=True, array_like=True):
    name: str
    count: int
    columns: Columns
    """``row`` (as for an action), ``offset``, ``duration``, ``first_byte`` (0 if none came),
    ``status``, ``size``, ``connected``, ``failed``."""


class Packed(msgspec.Struct, frozen=True, array_like=True):
    step: int
    count: int
    first_number: int
    first_start: float
    columns: Columns
    """``number`` and ``start`` (both less the first), ``duration``, ``lateness``, ``idle``,
    ``resolve``, ``error`` (a position in ``errors``, from 1) and ``entry`` (one in ``entries``)."""
    actions: list[PackedAction]
    errors: bytes
    """Compressed JSON: each distinct error's type, message and traceback id."""
    outputs: bytes
    """Compressed JSON: pairs of a row and its output."""
    requests: list[PackedRequests] = []
    """Batches of format 1 end before this."""
    entries: tuple[str, ...] = ()
    """The names of the entries of a mix."""


def pack(
    parts: Sequence[Rows],
    step: int,
    zero_at: float,
    tracebacks: dict[str, int],
    entries: Sequence[str] = (),
) -> Packed:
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
        "entry": np.frombuffer(b"".join(part.entries for part in parts), np.uint8),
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
        _pack_requests(parts, firsts, start),
        tuple(entries),
    )


def some_rows(packed: Packed, kept: NDArray[np.bool_]) -> Packed:
    """A batch of those iterations alone, with their actions, requests, errors and output."""
    new_row, count = np.cumsum(kept) - 1, int(np.count_nonzero(kept))

    def of_kept(columns: Columns, size: int) -> tuple[int, Columns]:
        row = unpack_column(columns, "row", size, np.intp) if "row" in columns else np.arange(size)
        own = kept[row]
        if not own.any():
            return 0, {}
        rest = {name: _chosen(column, own) for name, column in columns.items() if name != "row"}
        return int(np.count_nonzero(own)), _narrowed(rest) | _row_column(new_row[row[own]], count)

    columns = {name: _chosen(column, kept) for name, column in packed.columns.items()}
    errors = []
    if "error" in columns:
        every, used = unpack_json(packed.errors), np.union1d(columns["error"], [0])
        errors = [every[position - 1] for position in used[1:].tolist()]
        columns["error"] = np.searchsorted(used, columns["error"])
    outputs = [(int(new_row[row]), it) for row, it in unpack_json(packed.outputs) if kept[row]]
    actions = (PackedAction(it.path, *of_kept(it.columns, it.calls)) for it in packed.actions)
    requests = (PackedRequests(it.name, *of_kept(it.columns, it.count)) for it in packed.requests)
    return msgspec.structs.replace(
        packed,
        count=count,
        columns=_narrowed(columns),
        actions=[each for each in actions if each.calls],
        errors=_compressed(errors),
        outputs=_compressed(outputs),
        requests=[each for each in requests if each.count],
    )


def _chosen(column: Column, kept: NDArray[np.bool_]) -> NDArray[Any]:
    return np.broadcast_to(np.frombuffer(column[1], column[0]), len(kept))[kept]


def unpack_column(columns: Columns, name: str, count: int, dtype: type) -> NDArray[Any]:
    if name not in columns:
        return np.zeros(count, dtype)
    stored_type, data = columns[name]
    values = np.frombuffer(data, stored_type)
    return np.full(count, values[0], dtype) if len(values) == 1 else values.astype(dtype)


def unpack_json(data: bytes) -> Any:
    return msgspec.json.decode(zlib.decompress(data)) if data else []


def _pack_action(
    path: tuple[str, ...], parts: Sequence[Rows], firsts: list[int], count: int
) -> PackedAction:
    table = _renumbered([part.actions.get(path, b"") for part in parts], firsts, ACTION_FIELDS)
    row, offset, duration, failed = table.T
    columns = _narrowed({"offset": offset, "duration": duration, "failed": failed.astype(np.int64)})
    return PackedAction(path, len(table), columns | _row_column(row.astype(np.int64), count))


def _pack_requests(
    parts: Sequence[Rows], firsts: list[int], starts: NDArray[np.float64]
) -> list[PackedRequests]:
    """:param starts: of the iterations, each on its own worker's clock"""
    names: dict[str, int] = {}
    tables = []
    for first, part in zip(firsts, parts, strict=True):
        if requests := part.requests:
            own = {n: np.frombuffer(requests.columns[n], t) for n, t in REQUEST_COLUMNS.items()}
            positions = [names.setdefault(name, len(names)) for name, _ in requests.names]
            own["name"] = np.array(positions, np.min_scalar_type(len(names)))[own["name"]]
            own["row"] = np.repeat(np.arange(first, first + len(part)), own.pop("count"))
            tables.append(own)
    if not tables:
        return []
    table = {column: np.concatenate([each[column] for each in tables]) for column in tables[0]}
    name, row, start = table.pop("name"), table.pop("row"), table.pop("start")
    table["offset"] = start - starts[row]
    table["duration"] = table.pop("end") - start
    table["first_byte"] = np.maximum(table["first_byte"] - start, 0) * (table["first_byte"] != 0)
    groups = np.split(np.argsort(name, kind="stable"), np.cumsum(np.bincount(name))[:-1])
    return [
        PackedRequests(
            each,
            len(group),
            _narrowed({column: values[group] for column, values in table.items()})
            | _row_column(row[group], len(starts)),
        )
        for each, group in zip(names, groups, strict=True)
    ]


def _row_column(row: NDArray[Any], count: int) -> Columns:
    return {} if np.array_equal(row, np.arange(count)) else {"row": _narrow(row)}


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
    if values[0] == values[-1] and (values == values[0]).all():
        values = values[:1]
    return narrow.str, values.astype(narrow).tobytes()


def _compressed(items: list[Any]) -> bytes:
    return zlib.compress(msgspec.json.encode(items), 1) if items else b""
