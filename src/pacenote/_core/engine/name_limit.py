"""Bounds the number of request names in a workload.

Only the coordinator decides, so a name has either all of its requests, from every worker, or none.
"""

from array import array
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from pacenote._core.records.rows import (
    MOST_AUTOMATIC_NAMES,
    MOST_GIVEN_NAMES,
    OTHER_REQUESTS,
    REQUEST_COLUMNS,
    KeptNames,
    Rows,
)


class NameLimit:
    def __init__(self, reserved: Iterable[str]) -> None:
        """:param reserved: the names that SLAs judge, which are kept beyond the limits"""
        self._names = {OTHER_REQUESTS, *reserved}
        self._counts: Counter[bool] = Counter()

    @property
    def kept(self) -> KeptNames:
        return KeptNames(frozenset(self._names), self._is_full(False), self._is_full(True))

    def applied(self, rows: Rows) -> Rows:
        """The same object, unless some of its names found no room."""
        requests = rows.requests
        if requests is None or all(name in self._names for name, _ in requests.names):
            return rows
        uses = Counter(array(REQUEST_COLUMNS["name"], requests.columns["name"]))
        names = list(requests.names)
        # The commonest first, so that a flood of unique paths leaves room for the steady ones.
        for position in sorted(range(len(names)), key=lambda each: -uses[each]):
            name, given = names[position]
            if name in self._names:
                continue
            if self._is_full(given):
                names[position] = OTHER_REQUESTS, False
            else:
                self._names.add(name)
                self._counts[given] += 1
        if names == requests.names:
            return rows
        return replace(rows, requests=replace(requests, names=names))

    def _is_full(self, given: bool) -> bool:
        return self._counts[given] >= (MOST_GIVEN_NAMES if given else MOST_AUTOMATIC_NAMES)
