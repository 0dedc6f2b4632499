"""All the iterations of one workload, read a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pacenote._core.samples.batch import ActionPath, Batch

ColumnName = Literal[
    "number", "start", "end", "duration", "latency", "lateness", "idle", "with_idle", "resolve",
    "failed",
]  # fmt: skip

# Durations are stored as float32, so a wider array would only double the memory.
_TYPES = {"number": np.int64, "start": np.float64, "end": np.float64, "failed": np.bool_}


class Samples:
    """Nothing is held in memory but the arrays that the caller asks for."""

    def __init__(self, read: Callable[[], Iterable[Batch]], count: int) -> None:
        self._read = read
        self._count = count

    def __len__(self) -> int:
        return self._count

    def batches(self) -> Iterator[Batch]:
        return iter(self._read())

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
