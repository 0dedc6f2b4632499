"""All the iterations of one workload, read a batch at a time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pacenote._core.samples.batch import ActionPath, Batch
from pacenote._core.samples.packing import PackedRequests
from pacenote._core.samples.request_columns import Requests, unpack_requests

ColumnName = Literal[
    "number", "start", "end", "duration", "latency", "lateness", "idle", "with_idle", "resolve",
    "failed",
]  # fmt: skip

# Durations are stored as float32, so a wider array would only double the memory.
_TYPES = {"number": np.int64, "start": np.float64, "end": np.float64, "failed": np.bool_}


class Samples:
    """Nothing is held in memory but the arrays that the caller asks for."""

    def __init__(
        self, read: Callable[[], Iterable[Batch]], count: int, whole: "Samples | None" = None
    ) -> None:
        self._whole = whole
        self._read = read
        self._count = count

    def __len__(self) -> int:
        return self._count

    def batches(self) -> Iterator[Batch]:
        return iter(self._read())

    def of_entries(self, names: Collection[str]) -> "Samples":
        """The iterations that ran one of those entries of a mix."""

        def read() -> Iterator[Batch]:
            return filter(len, (batch.of_entries(names) for batch in self.batches()))

        return Samples(read, sum(self._entry_counts[name] for name in set(names)), self)

    @cached_property
    def _entry_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for batch in self.batches():
            counts.update(dict(zip(batch.entries, np.bincount(batch.entry).tolist(), strict=False)))
        return counts

    @cached_property
    def span(self) -> tuple[float, float]:
        """The load's first start and last end. An entry of a mix has those of the whole mix."""
        if self._whole is not None:
            return self._whole.span
        ends = [(each.packed.first_start, float(each.end.max())) for each in self.batches()]
        return (min(ends)[0], max(end for _, end in ends)) if ends else (0.0, 0.0)

    def column(self, name: ColumnName) -> NDArray[Any]:
        """One value for each iteration. Every column is in the same order."""
        return self._gather(lambda batch: getattr(batch, name), _TYPES.get(name, np.float32))

    def action(self, action: str | ActionPath) -> NDArray[np.float32]:
        """The seconds that an action took, in each iteration that ran it.

        :param action: a name, which is found at any depth, or a path of names
        """

        def seconds(batch: Batch) -> NDArray[Any]:
            calls = batch.named(action) if isinstance(action, str) else batch.action(action)
            return calls.per_iteration().duration

        return self._gather(seconds, np.float32)

    @cached_property
    def action_paths(self) -> list[ActionPath]:
        """In order of first appearance, with each parent before its children."""
        return in_tree_order(path for batch in self.batches() for path in batch.action_paths)

    def requests(self, name: str) -> Requests:
        """The HTTP requests of that name; none if there were none."""
        count = self._request_counts.get(name, 0)

        def read(column: str) -> NDArray[Any]:
            none = getattr(unpack_requests(PackedRequests(name, 0, {})), column)
            gathered: NDArray[Any] = np.empty(count, none.dtype)
            filled = rows = 0
            for batch in self.batches():
                values = getattr(batch.requests(name), column)
                gathered[filled : filled + len(values)] = (
                    values + rows if column == "row" else values
                )
                filled, rows = filled + len(values), rows + len(batch)
            return gathered

        return Requests(count, read)

    @property
    def request_names(self) -> list[str]:
        """In order of first appearance."""
        return list(self._request_counts)

    @cached_property
    def _request_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for batch in self.batches():
            counts.update({each.name: each.count for each in batch.packed.requests})
        return counts

    def iterations(self) -> Iterator[dict[str, Any]]:
        for batch in self.batches():
            yield from batch.iterations()

    def _gather(self, values_of: Callable[[Batch], NDArray[Any]], dtype: type) -> NDArray[Any]:
        gathered: NDArray[Any] = np.empty(len(self), dtype)
        filled = 0
        for batch in self.batches():
            values = values_of(batch)
            gathered[filled : filled + len(values)] = values
            filled += len(values)
        return gathered[:filled]


def in_tree_order(paths: Iterable[ActionPath]) -> list[ActionPath]:
    rank = {path: position for position, path in enumerate(dict.fromkeys(paths))}
    return sorted(rank, key=lambda path: [rank[path[: n + 1]] for n in range(len(path))])
