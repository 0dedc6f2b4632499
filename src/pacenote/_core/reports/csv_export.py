"""Tables of every iteration and of every request, for spreadsheets and data frames."""

import csv
import functools
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from pacenote._core.reports import action_columns
from pacenote._core.reports.figures import writable
from pacenote._core.reports.ordering import by_start
from pacenote._core.samples import Batch, Samples
from pacenote._core.samples.batch import ActionPath
from pacenote.exporter import Results

_COLUMNS = (
    *("iteration", "timestamp", "duration", "latency"),
    *("idle_duration", "failed", "error_type", "error_message"),
)
_REQUEST_COLUMNS = (
    *("iteration", "request", "timestamp", "duration"),
    *("first_byte", "status", "size", "connected", "failed"),
)
_ACTION_COLUMNS = 500
_FORMULA_SIGNS = ("=", "+", "-", "@")

_Leads = list[tuple[Any, ...]]
"""The cells that a workload's rows begin with, for each of its entries."""


def iterations_csv(runs: Sequence[Results]) -> Iterator[str]:
    summaries = [result.summary for run in runs for result in run.workloads if result.summary]
    actions = (action for each in summaries for action in each.actions)
    paths, others = action_columns.split(actions, _ACTION_COLUMNS)
    head = [*_lead_columns(runs), *_COLUMNS]
    head += [_text("action:" + " > ".join(path)) for path in paths]
    yield _lines([[*head, "other_actions"] if others else head])
    for leads, samples in _workloads(runs):
        yield from map(_lines, by_start(samples, functools.partial(_rows, leads, paths, others)))


def requests_csv(runs: Sequence[Results]) -> Iterator[str]:
    yield _lines([[*_lead_columns(runs), *_REQUEST_COLUMNS]])
    for leads, samples in _workloads(runs):
        for iterations in by_start(samples, functools.partial(_request_rows, leads)):
            yield _lines(chain.from_iterable(iterations))


def _lead_columns(runs: Sequence[Results]) -> list[str]:
    has_mix = any(result.entries for run in runs for result in run.workloads)
    return ["task", "workload", "scenario", *(["entry"] if has_mix else [])]


def _workloads(runs: Sequence[Results]) -> Iterator[tuple[_Leads, Samples]]:
    width = len(_lead_columns(runs))
    for run in runs:
        for number, result in enumerate(run.workloads, 1):
            leads = [
                (run.task.uuid, number, _text(each.workload.scenario), _text(each.entry))[:width]
                for each in result.entries.values() or [result]
            ]
            yield leads, run.samples(result)


def _request_rows(leads: _Leads, batch: Batch) -> Iterator[list[tuple[Any, ...]]]:
    """The rows of each iteration."""
    cells = {name: _text(name) for name in batch.request_names}
    rows = zip(batch.number.tolist(), batch.entry.tolist(), batch.requests_by_row(), strict=True)
    for number, entry, requests in rows:
        yield [
            (
                *(*leads[entry], number, cells[each["name"]], round(each["started_at"], 6)),
                *(round(each["duration"], 9), each["first_byte"] and round(each["first_byte"], 9)),
                *(each["status"], each["size"], int(each["connected"]), int(each["failed"])),
            )
            for each in requests
        ]


def _rows(
    leads: _Leads, paths: list[ActionPath], others: set[ActionPath], batch: Batch
) -> Iterator[tuple[Any, ...]]:
    errors = [("", ""), *((_text(each.type), _text(each.message)) for each in batch.errors)]
    spans = (batch.duration, batch.latency, batch.idle)
    present = set(batch.action_paths)
    return zip(
        *(np.array(cells, object)[batch.entry].tolist() for cells in zip(*leads, strict=True)),
        batch.number.tolist(),
        batch.start.round(6).tolist(),
        *(column.round(9).tolist() for column in spans),
        batch.failed.astype(int).tolist(),
        *zip(*(errors[each] for each in batch.error.tolist()), strict=True),
        *(_action(batch, path) if path in present else repeat(None) for path in paths),
        *([_other_actions(batch, others)] if others else []),
        strict=False,
    )


def _other_actions(batch: Batch, others: set[ActionPath]) -> list[str]:
    rows = action_columns.by_row(batch, others)
    return [json.dumps(rows[row]) if row in rows else "" for row in range(len(batch))]


def _action(batch: Batch, path: ActionPath) -> Iterable[float | None]:
    calls = batch.action(path).per_iteration()
    cells = np.full(len(batch), None)
    cells[calls.row] = calls.duration.round(9).tolist()
    return list(cells)


def _text(text: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    text = writable(text)
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_SIGNS)
    return "'" + text if risky else text


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()
