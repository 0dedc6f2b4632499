"""A workload's iterations in order of their start, though they are stored as they ended."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import TypeVar

from pacenote._core.samples import Batch, Samples

Row = TypeVar("Row")


def by_start(samples: Samples, rows_of: Callable[[Batch], Iterable[Row]]) -> Iterator[list[Row]]:
    """Rows, some at a time. Only batches that overlap in time are unpacked together."""
    firsts = [batch.packed.first_start for batch in samples.batches()]
    order = sorted(range(len(firsts)), key=firsts.__getitem__)
    unread = enumerate(samples.batches())
    read_ahead: dict[int, Batch] = {}
    waiting: list[tuple[float, Row]] = []
    for place, wanted in enumerate(order, 1):
        while wanted not in read_ahead:
            read_ahead.update([next(unread)])
        batch = read_ahead.pop(wanted)
        waiting += zip(batch.start.tolist(), rows_of(batch), strict=True)
        waiting.sort(key=itemgetter(0))
        next_start = firsts[order[place]] if place < len(order) else math.inf
        if ready := bisect_right(waiting, next_start, key=itemgetter(0)):
            yield [row for _, row in waiting[:ready]]
            del waiting[:ready]
