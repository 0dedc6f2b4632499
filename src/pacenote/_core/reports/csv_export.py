"""A table of every iteration, for spreadsheets and data frames."""

import csv
import functools
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from pacenote._core.reports import action_columns
from pacenote._core.reports.figures import writable
from pacenote._core.reports.ordering import by_start
from pacenote._core.samples import Batch
from pacenote._core.samples.batch import ActionPath
from pacenote.exporter import Results

_COLUMNS = (
    *("task", "workload", "scenario", "iteration", "timestamp", "duration", "latency"),
    *("idle_duration", "failed", "error_type", "error_message"),
)
_ACTION_COLUMNS = 500
_FORMULA_SIGNS = ("=", "+", "-", "@")


def iterations_csv(runs: Sequence[Results]) -> Iterator[str]:
    summaries = [result.summary for run in runs for result in run.workloads if result.summary]
    actions = (action for each in summaries for action in each.actions)
    paths, others = action_columns.split(actions, _ACTION_COLUMNS)
    head = [*_COLUMNS, *(_text("action:" + " > ".join(path)) for path in paths)]
    yield _lines([[*head, "other_actions"] if others else head])
    for run in runs:
        for number, result in enumerate(run.workloads, 1):
            names = (run.task.uuid, number, _text(result.workload.scenario))
            rows_of = functools.partial(_rows, names, paths, others)
            yield from map(_lines, by_start(run.samples(result), rows_of))


def _rows(
    names: tuple[Any, ...], paths: list[ActionPath], others: set[ActionPath], batch: Batch
) -> Iterator[tuple[Any, ...]]:
    errors = [("", ""), *((_text(each.type), _text(each.message)) for each in batch.errors)]
    spans = (batch.duration, batch.latency, batch.idle)
    present = set(batch.action_paths)
    return zip(
        *map(repeat, names),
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
