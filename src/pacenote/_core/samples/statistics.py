"""Exact statistics over all of a workload's samples, in bounded memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.results import (
    ActionStats,
    RequestStats,
    Stats,
    StatusCount,
    Summary,
    WorkloadResult,
)
from pacenote._core.records.task import Workload
from pacenote._core.samples.batch import ActionPath, Batch
from pacenote._core.samples.errors import ErrorGroups
from pacenote._core.samples.request_columns import Requests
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


class RequestTimes(msgspec.Struct, frozen=True):
    """Stands for the durations of the requests of one name, or for their times to first byte."""

    name: str
    to_first_byte: bool = False


Series = ColumnName | ActionPath | RequestTimes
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


def summarized(result: WorkloadResult, samples: Samples) -> WorkloadResult:
    """With the figures of the whole, and of each entry of a mix."""
    whole = summarize(samples)
    entries = summarize_entries(samples, whole, result.workload)
    return msgspec.structs.replace(result, summary=whole, entry_summaries=entries)


def summarize_entries(samples: Samples, whole: Summary, workload: Workload) -> tuple[Summary, ...]:
    # A rare entry's throughput is over the whole load, and not between its own few iterations.
    span = {"started_at": whole.started_at, "seconds": whole.seconds}
    entries = (summarize(samples.of_entries([each.name])) for each in workload.mix)
    return tuple(msgspec.structs.replace(each, **span) for each in entries)


def summarize(samples: Samples) -> Summary:
    if not len(samples):
        return Summary()
    first, last, failed = math.inf, -math.inf, 0
    stored: set[str] = set()
    calls: Counter[ActionPath] = Counter()
    requests: defaultdict[str, _RequestTotals] = defaultdict(_RequestTotals)
    errors = ErrorGroups(samples)
    for batch in samples.batches():
        first, last = min(first, batch.packed.first_start), max(last, float(batch.end.max()))
        stored.update(batch.packed.columns)
        calls.update({action.path: action.calls for action in batch.packed.actions})
        for name in batch.request_names:
            requests[name].add(batch.requests(name))
        errors.add(batch)
        failed += int(batch.failed.sum())

    sizes: dict[Series, int] = {"duration": len(samples)}
    sizes.update({name: len(samples) for name, needs in _OPTIONAL.items() if needs in stored})
    sizes.update({path: min(count, len(samples)) for path, count in calls.items()})
    for name, totals in requests.items():
        sizes[RequestTimes(name)] = sizes[RequestTimes(name, True)] = totals.counts.total()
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
        requests=tuple(totals.with_times(name, stats) for name, totals in requests.items()),
        errors=errors.groups(),
    )


class _RequestTotals:
    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()
        self._failures: Counter[int] = Counter()
        self._size = self._connections = 0

    def add(self, requests: Requests) -> None:
        status = requests.status
        for totals, found in ((self.counts, status), (self._failures, status[requests.failed])):
            counts = np.bincount(found)
            totals.update({each: int(counts[each]) for each in np.flatnonzero(counts).tolist()})
        self._size += int(requests.size.sum())
        self._connections += int(np.count_nonzero(requests.connected))

    def with_times(self, name: str, stats: dict[Series, Stats]) -> RequestStats:
        return RequestStats(
            name=name,
            stats=stats[RequestTimes(name)],
            first_byte=stats.get(RequestTimes(name, True)),
            statuses=tuple(
                StatusCount(status=status, count=count, failed=self._failures[status])
                for status, count in self.counts.most_common()
            ),
            size=self._size,
            connections=self._connections,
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
        present: list[Series] = [*columns, *batch.action_paths]
        present += [RequestTimes(name, to) for name in batch.request_names for to in (False, True)]
        for series in filter(sizes.__contains__, present):
            values, failed = _values(batch, series)
            gathered[series][counts[series] : counts[series] + len(values)] = values
            counts[series] += len(values)
            failures[series] += int(np.count_nonzero(failed))
    return {
        series: stats_of(values[: counts[series]], failures[series])
        for series, values in gathered.items()
        if counts[series]
    }


def _values(batch: Batch, series: Series) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The seconds of each sample, and whether it failed."""
    if isinstance(series, RequestTimes):
        requests = batch.requests(series.name)
        if not series.to_first_byte:
            return requests.duration, requests.failed
        came = ~np.isnan(requests.first_byte)
        return requests.first_byte[came], requests.failed[came]
    if isinstance(series, tuple):
        calls = batch.action(series).per_iteration()
        return calls.duration, calls.failed
    values, failed = getattr(batch, series), batch.failed
    # An arrival that never started was late, but has no other time.
    if series not in ("latency", "lateness") and batch.has("error"):
        return values[batch.ran], failed[batch.ran]
    return values, failed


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
