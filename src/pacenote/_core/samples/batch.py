"""Some iterations of one workload, as columns."""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.results import Failure
from pacenote._core.records.rows import NOT_STARTED
from pacenote._core.samples.packing import (
    Packed,
    PackedAction,
    PackedRequests,
    some_rows,
    unpack_column,
    unpack_json,
)
from pacenote._core.samples.request_columns import Requests, unpack_requests

Seconds = NDArray[np.float64]
ActionPath = tuple[str, ...]


class ActionCalls(msgspec.Struct, frozen=True):
    """Calls of one action, in order of row."""

    row: NDArray[np.intp]
    offset: Seconds
    """From the iteration's start."""
    duration: Seconds
    failed: NDArray[np.bool_]

    def per_iteration(self) -> "ActionCalls":
        """One call for each iteration: the sum of its own, failed if any of them is."""
        firsts = np.flatnonzero(np.diff(self.row, prepend=-1))
        if len(firsts) == len(self.row):
            return self
        return ActionCalls(
            self.row[firsts],
            self.offset[firsts],
            np.add.reduceat(self.duration, firsts),
            np.logical_or.reduceat(self.failed, firsts),
        )


class Batch:
    """Each column has one value for each iteration, roughly in order of ending."""

    def __init__(self, packed: Packed, traceback_of: Callable[[int], str]) -> None:
        self.packed = packed
        self._traceback_of = traceback_of
        self._actions = {action.path: action for action in packed.actions}
        self._requests = {each.name: each for each in packed.requests}

    def __len__(self) -> int:
        return self.packed.count

    @property
    def step(self) -> int:
        """Its position in the workload's ``steps``."""
        return self.packed.step

    def has(self, column: str) -> bool:
        """Whether a stored column holds anything but zeros."""
        return column in self.packed.columns

    @cached_property
    def number(self) -> NDArray[np.int64]:
        """The iteration's number, from 1."""
        offsets: NDArray[np.int64] = self._column("number", np.int64)
        return offsets + self.packed.first_number

    @cached_property
    def start(self) -> Seconds:
        """Seconds since the epoch."""
        offsets: Seconds = self._column("start")
        return offsets + self.packed.first_start

    @cached_property
    def end(self) -> Seconds:
        return self.start + self.with_idle

    @cached_property
    def duration(self) -> Seconds:
        return self._column("duration")

    @cached_property
    def lateness(self) -> Seconds:
        return self._column("lateness")

    @cached_property
    def latency(self) -> Seconds:
        """Duration plus lateness: what time SLAs judge."""
        return self.duration + self.lateness

    @cached_property
    def idle(self) -> Seconds:
        return self._column("idle")

    @cached_property
    def with_idle(self) -> Seconds:
        return self.duration + self.idle

    @cached_property
    def resolve(self) -> Seconds:
        return self._column("resolve")

    @cached_property
    def error(self) -> NDArray[np.intp]:
        """0 for a success, else one more than the position in ``errors``."""
        return self._column("error", np.intp)

    @cached_property
    def failed(self) -> NDArray[np.bool_]:
        return self._column("error", np.bool_)

    @cached_property
    def ran(self) -> NDArray[np.bool_]:
        """False for an arrival that never started, whose duration of 0 is no measurement."""
        ran: NDArray[np.bool_] = ~self.failed | (self.duration != 0)
        if not ran.all():
            ran |= np.array([True, *(each.type != NOT_STARTED for each in self.errors)])[self.error]
        return ran

    @cached_property
    def entry(self) -> NDArray[np.intp]:
        """In a mix, the position of the iteration's entry in ``entries``."""
        return self._column("entry", np.intp)

    @property
    def entries(self) -> tuple[str, ...]:
        """The names of the entries, if the workload is a mix."""
        return self.packed.entries

    def in_entries(self, names: Collection[str]) -> NDArray[np.bool_]:
        """Whether each iteration ran one of those entries of a mix."""
        return np.array([name in names for name in self.entries] or [False])[self.entry]

    def of_entries(self, names: Collection[str]) -> "Batch":
        """The iterations that ran one of those entries of a mix. There may be none."""
        return Batch(some_rows(self.packed, self.in_entries(names)), self._traceback_of)

    @cached_property
    def errors(self) -> list[Failure]:
        """The distinct errors."""
        return [
            Failure(type=error_type, message=message, traceback=self._traceback_of(traceback))
            for error_type, message, traceback in unpack_json(self.packed.errors)
        ]

    @cached_property
    def outputs(self) -> dict[int, dict[str, Any]]:
        """What ``add_output`` was given, by row."""
        return dict(unpack_json(self.packed.outputs))

    @property
    def action_paths(self) -> list[ActionPath]:
        """Each action's name, after those of the actions around it."""
        return list(self._actions)

    def action(self, path: ActionPath) -> ActionCalls:
        """The calls of the action at that path; none if it did not run here."""
        packed = self._actions.get(path) or PackedAction(path, 0, {})
        columns, calls = packed.columns, packed.calls
        return ActionCalls(
            unpack_column(columns, "row", calls, np.intp) if "row" in columns else np.arange(calls),
            unpack_column(columns, "offset", calls, np.float64),
            unpack_column(columns, "duration", calls, np.float64),
            unpack_column(columns, "failed", calls, np.bool_),
        )

    def named(self, name: str) -> ActionCalls:
        """The calls of every action of that name, however deep, but not within itself."""
        paths = [path for path in self._actions if path[-1] == name and name not in path[:-1]]
        parts = [msgspec.structs.astuple(self.action(path)) for path in paths or [(name,)]]
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return ActionCalls(*(column[order] for column in columns))

    @property
    def request_names(self) -> list[str]:
        return list(self._requests)

    def requests(self, name: str) -> Requests:
        """The HTTP requests of that name; none if there were none here."""
        return unpack_requests(self._requests.get(name) or PackedRequests(name, 0, {}))

    def requests_by_row(self) -> list[list[dict[str, Any]]]:
        """Each iteration's requests as dicts, in the order of their start."""
        rows: list[list[dict[str, Any]]] = [[] for _ in range(len(self))]
        for name in self._requests:
            found = self.requests(name)
            times = (self.start[found.row] + found.offset, found.duration, found.first_byte)
            columns = (found.row, *times, found.status, found.size, found.connected, found.failed)
            values = zip(*(column.tolist() for column in columns), strict=True)
            for row, started_at, duration, first_byte, status, size, connected, failed in values:
                request = {
                    "name": name,
                    "started_at": started_at,
                    "duration": duration,
                    "first_byte": None if math.isnan(first_byte) else first_byte,
                    "status": status,
                    "size": size,
                    "connected": connected,
                    "failed": failed,
                }
                rows[row].append(request)
        for requests in rows if len(self._requests) > 1 else ():
            requests.sort(key=_started_at)
        return rows

    def iterations(self) -> Iterator[dict[str, Any]]:
        """Each iteration as a dict, with the keys of Rally's results and a few more."""
        entries = [{"entry": name} for name in self.entries] or [{}]
        starts, resolve = self.start.tolist(), self.resolve.tolist()
        actions, requests = self._action_trees(starts), self.requests_by_row()
        errors = [[], *([e.type, e.message, _full_traceback(e)] for e in self.errors)]
        columns = (self.number, self.duration, self.latency, self.idle, self.error, self.entry)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for row, (number, duration, latency, idle, error, entry) in enumerate(rows):
            yield {
                "iteration": number,
                "timestamp": starts[row],
                "duration": duration,
                "latency": latency,
                "idle_duration": idle,
                "error": list(errors[error]),
                "output": self.outputs.get(row) or {"additive": [], "complete": []},
                "atomic_actions": actions[row],
                "requests": requests[row],
                **entries[entry],
                **({"resolve_duration": resolve[row]} if resolve[row] else {}),
            }

    def _column(self, name: str, dtype: type = np.float64) -> NDArray[Any]:
        return unpack_column(self.packed.columns, name, len(self), dtype)

    def _action_trees(self, starts: list[float]) -> list[list[dict[str, Any]]]:
        trees: list[list[dict[str, Any]]] = [[] for _ in starts]
        placed: dict[tuple[ActionPath, int], list[dict[str, Any]]] = {}
        for path in sorted(self._actions, key=len):
            columns = (column.tolist() for column in msgspec.structs.astuple(self.action(path)))
            for row, offset, duration, failed in zip(*columns, strict=True):
                started_at = starts[row] + offset
                action = {
                    "name": path[-1],
                    "children": [],
                    "started_at": started_at,
                    "finished_at": started_at + duration,
                }
                if failed:
                    action["failed"] = True
                placed.setdefault((path, row), []).append(action)
                siblings = trees[row]
                if len(path) > 1:
                    # Of several parents of one name, it belongs to the last that began before it.
                    parents = placed[path[:-1], row]
                    position = bisect_right(parents, started_at, key=_started_at)
                    siblings = parents[max(position - 1, 0)]["children"]
                siblings.insert(bisect_right(siblings, started_at, key=_started_at), action)
        return trees


def _started_at(action: dict[str, Any]) -> Any:
    return action["started_at"]


def _full_traceback(error: Failure) -> str:
    """Stored tracebacks leave out their last line, so that errors can share them."""
    last_line = f"{error.type}: {error.message}\n"
    return error.traceback if error.traceback.endswith(last_line) else error.traceback + last_line
