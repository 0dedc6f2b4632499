"""Groups a workload's errors, and finds the commonest messages of each group exactly.

Messages often hold an id, so there can be as many as there are iterations. They are counted by
their hashes, and only those that win are read again.
"""

import functools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pacenote._core.records.results import ErrorGroup, Failure
from pacenote._core.samples.batch import Batch
from pacenote._core.samples.table import Samples

_MESSAGES_KEPT = 5
_HASHES_IN_MEMORY = 1_000_000
"""About 100 MB while they are sorted. More are counted in further passes."""
_ALWAYS_SHOWN = 3
"""The group with the commonest message is among this many, since reports cut the list short."""
_FRAME = re.compile(r'\AAt .*$|^ *File ".*", line \d+.*$', re.MULTILINE)

GroupKey = tuple[str, str]
"""An error's type, and the place and the frames of its traceback."""


class ErrorGroups:
    """Give ``add`` every batch of the samples, then ask for ``groups``."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._counts: Counter[GroupKey] = Counter()
        self._firsts: dict[GroupKey, tuple[int, str]] = {}
        self._message_count = 0

    def add(self, batch: Batch) -> None:
        if not batch.has("error"):
            return
        firsts = np.full(len(batch.errors) + 1, np.iinfo(np.int64).max)
        np.minimum.at(firsts, batch.error, batch.number)
        for (error, count), number in zip(_counted(batch), firsts[1:].tolist(), strict=True):
            key, first = _key(error), (number, error.traceback)
            self._counts[key] += count
            self._firsts[key] = min(self._firsts.get(key, first), first)
        self._message_count += len(batch.errors)

    def groups(self) -> tuple[ErrorGroup, ...]:
        """The largest first, except that the commonest message's group is among the first few."""
        if not self._counts:
            return ()
        messages = self._commonest_messages()
        groups = [
            ErrorGroup(
                type=key[0],
                count=count,
                first_iteration=self._firsts[key][0],
                messages=tuple(messages[key].most_common()),
                traceback=self._firsts[key][1],
            )
            for key, count in self._counts.most_common()
        ]
        position = max(range(len(groups)), key=lambda position: groups[position].messages[0][1])
        groups.insert(min(position, _ALWAYS_SHOWN - 1), groups.pop(position))
        return tuple(groups)

    def _commonest_messages(self) -> dict[GroupKey, Counter[str]]:
        passes = math.ceil(self._message_count / _HASHES_IN_MEMORY)
        winners = [_commonest(self._tally(share, passes)) for share in range(passes)]
        wanted = set(_commonest(np.concatenate(winners))[:, 0].tolist())
        messages: dict[GroupKey, Counter[str]] = defaultdict(Counter)
        for batch in self._samples.batches():
            for error, count in _counted(batch):
                if hash((key := _key(error), error.message)) in wanted:
                    messages[key][error.message] += count
        return messages

    def _tally(self, share: int, shares: int) -> NDArray[np.int64]:
        """A row for each message of one share: its hash, group, first position and count."""
        groups = {key: position for position, key in enumerate(self._counts)}
        parts, seen = [], 0
        for batch in self._samples.batches():
            rows = [
                (hash((key := _key(error), error.message)), groups[key], position, count)
                for position, (error, count) in enumerate(_counted(batch), seen)
            ]
            seen += len(rows)
            part = np.array(rows, np.int64).reshape(-1, 4)
            parts.append(part[part[:, 0] % shares == share])
        table = np.concatenate(parts)
        _, firsts, positions = np.unique(table[:, 0], return_index=True, return_inverse=True)
        distinct = table[firsts]
        distinct[:, 3] = np.bincount(positions, table[:, 3])
        return distinct


def _commonest(tally: NDArray[np.int64]) -> NDArray[np.int64]:
    """The rows to keep of each group. Of equally common messages, the earlier wins."""
    _, group, first, count = tally.T
    order = np.lexsort((first, -count, group))
    rank = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    kept: NDArray[np.int64] = tally[order[rank < _MESSAGES_KEPT]]
    return kept


def _counted(batch: Batch) -> Iterator[tuple[Failure, int]]:
    counts = np.bincount(batch.error)[1:].tolist() if batch.has("error") else []
    return zip(batch.errors, counts, strict=True)


def _key(error: Failure) -> GroupKey:
    return error.type, _frames(error.traceback)


@functools.lru_cache(256)
def _frames(traceback: str) -> str:
    """The rest of an imported traceback may hold the messages of causes, with their ids."""
    return "\n".join(_FRAME.findall(traceback))
