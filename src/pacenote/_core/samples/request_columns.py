"""The HTTP requests of one name, as columns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacenote._core.samples.packing import PackedRequests, unpack_column

_TYPES: dict[str, type] = {"row": np.intp, "status": np.int64, "size": np.int64}
_TYPES |= {"connected": np.bool_, "failed": np.bool_}


class Requests:
    """Each column has one value for each request, in order of row, and is read on first use."""

    def __init__(self, count: int, read: Callable[[str], NDArray[Any]]) -> None:
        self._count = count
        self._read = read

    def __len__(self) -> int:
        return self._count

    @cached_property
    def row(self) -> NDArray[np.intp]:
        """The position of its iteration in the iterations' columns."""
        return self._read("row")

    @cached_property
    def offset(self) -> NDArray[np.float64]:
        """Seconds from the iteration's start."""
        return self._read("offset")

    @cached_property
    def duration(self) -> NDArray[np.float64]:
        return self._read("duration")

    @cached_property
    def first_byte(self) -> NDArray[np.float64]:
        """Seconds until the answer's head had arrived, or NaN if it never did."""
        return self._read("first_byte")

    @cached_property
    def status(self) -> NDArray[np.int64]:
        """0 if no whole answer came."""
        return self._read("status")

    @cached_property
    def size(self) -> NDArray[np.int64]:
        """The bytes of the answer's body, before it is decoded."""
        return self._read("size")

    @cached_property
    def connected(self) -> NDArray[np.bool_]:
        """Whether it opened a connection."""
        return self._read("connected")

    @cached_property
    def failed(self) -> NDArray[np.bool_]:
        return self._read("failed")


def unpack_requests(packed: PackedRequests) -> Requests:
    def read(name: str) -> NDArray[Any]:
        if name == "row" and name not in packed.columns:
            return np.arange(packed.count)
        values = unpack_column(packed.columns, name, packed.count, _TYPES.get(name, np.float64))
        if name == "first_byte":
            values[values == 0] = np.nan
        return values

    return Requests(packed.count, read)
