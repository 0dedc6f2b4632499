"""Exact statistics over all of a workload's samples, in bounded memory."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.results import ActionStats, Stats, Summary
from pacenote._core.samples.batch import ActionPath
from pacenote._core.samples.errors import ErrorGroups
from pacenote._core.samples.table import ColumnName, Samples, in_tree_order

_VALUES_IN_MEMORY = 24_000_000
"""About 100 MB. More series than fit are read in further passes."""

# Each of these series is left out if the stored column beside it holds only zeros.
_OPTIONAL: dict[ColumnName, str] = {
    "idle": "idle",
    "with_idle": "idle",
    "latency": "lateness",
    "lateness": "lateness",
    "resolve": "resolve",
}

Series = ColumnName | ActionPath
S = TypeVar("S", bound=Series)


def percentiles(values: NDArray[Any], percents: Sequence[float]) -> list[float]:
    """Interpolated between neighbouring ranks, as NumPy's default is. Sorts ``values`` in place."""
    values.sort()
    found = []
    for percent in percents:
        rank = (len(values) - 1) * percent / 100
        below, above = float(values[math.floor(rank)]), float(values[math.ceil(rank)])
        found.append(below + (above - below) * (rank - math.floor(rank)))
    return found


def summarize(samples: Samples) -> Summary:
    if not len(samples):
        return Summary()
    first, last, failed = math.inf, -math.inf, 0
    stored: set[str] = set()
    calls: Counter[ActionPath] = Counter()
    errors = ErrorGroups(samples)
    for batch in samples.batches():
        first, last = min(first, batch.packed.first_start), max(last, float(batch.end.max()))
        stored.update(batch.packed.columns)
        calls.update({action.path: action.calls for action in batch.packed.actions})
        errors.add(batch)
        failed += int(batch.failed.sum())

    sizes: dict[Series, int] = {"duration": len(samples)}
    sizes.update({name: len(samples) for name, needs in _OPTIONAL.items() if needs in stored})
    sizes.update({path: min(count, len(samples)) for path, count in calls.items()})
    stats: dict[Series, Stats] = {}
    for group in groups_that_fit(sizes, _VALUES_IN_MEMORY):
        stats.update(_stats(samples, group))
    return Summary(
        iterations=len(samples),
        failed=failed,
        started_at=first,
        seconds=last - first,
        duration=stats.get("duration"),
        idle=stats.get("idle"),
        with_idle=stats.get("with_idle"),
        latency=stats.get("latency"),
        lateness=stats.get("lateness"),
        resolve=stats.get("resolve"),
        actions=tuple(
            ActionStats(path=path, calls=calls[path], stats=stats[path])
            for path in in_tree_order(calls)
        ),
        errors=errors.groups(),
    )


def groups_that_fit(sizes: dict[S, int], most: int) -> Iterator[dict[S, int]]:
    """The series to read in each pass, in order."""
    group: dict[S, int] = {}
    total = 0
    for series, size in sizes.items():
        if group and total + size > most:
            yield group
            group, total = {}, 0
        group[series] = size
        total += size
    yield group


def _stats(samples: Samples, sizes: dict[Series, int]) -> dict[Series, Stats]:
    gathered = {series: np.empty(size, np.float32) for series, size in sizes.items()}
    counts: Counter[Series] = Counter()
    failures: Counter[Series] = Counter()
    columns = [series for series in sizes if isinstance(series, str)]
    for batch in samples.batches():
        present: list[Series] = [*columns, *(path for path in batch.action_paths if path in sizes)]
        for series in present:
            if isinstance(series, str):
                values, failed = getattr(batch, series), batch.failed
                # An arrival that never started was late, but has no other time.
                if series not in ("latency", "lateness") and batch.has("error"):
                    values, failed = values[batch.ran], failed[batch.ran]
            else:
                calls = batch.action(series).per_iteration()
                values, failed = calls.duration, calls.failed
            gathered[series][counts[series] : counts[series] + len(values)] = values
            counts[series] += len(values)
            failures[series] += int(np.count_nonzero(failed))
    return {
        series: stats_of(values[: counts[series]], failures[series])
        for series, values in gathered.items()
        if counts[series]
    }


def stats_of(values: NDArray[Any], failed: int) -> Stats:
    least, median, p90, p95, p99, most = percentiles(values, (0, 50, 90, 95, 99, 100))
    return Stats(
        count=len(values),
        failed=failed,
        min=least,
        median=median,
        p90=p90,
        p95=p95,
        p99=p99,
        max=most,
        mean=float(values.mean(dtype=np.float64)),
    )
