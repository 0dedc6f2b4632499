"""Keeps one iteration's changes from reaching another: it gets plain copies of what is mutable."""

import copy
import dataclasses
import enum
import types
from collections.abc import Iterable
from time import perf_counter
from typing import Any

import msgspec

from pacenote._core import branches
from pacenote._core.counters import totals

SCALARS: frozenset[type] = frozenset({str, int, float, bool, bytes, types.NoneType})
_IMMUTABLE: tuple[type, ...] = (*SCALARS, frozenset, range, enum.Enum, type, types.FunctionType)
_NOTICEABLE_SECONDS = 5e-6
"""Recording that a shorter copy is to be left out would take about as long as the copy."""

Memo = dict[int, Any]
"""The copies made so far, by the id of their originals, as ``copy.deepcopy`` keeps them."""


class Copier:
    """Copies the values of one workload, and shares those parts that cannot change."""

    def __init__(self) -> None:
        # By id. The values are held, so that no other can take their ids.
        self._shared: dict[int, Any] = {}
        self._mutable: dict[int, Any] = {}

    def share(self, value: Any) -> None:
        """Hand ``value`` out as it is, wherever it is met."""
        self._shared[id(value)] = value

    def is_mutable(self, value: Any) -> bool:
        """Also learns which of its parts are not, so that no copy has to look into them."""
        if isinstance(value, _IMMUTABLE) or id(value) in self._shared:
            return False
        if id(value) in self._mutable:
            return True
        self._mutable[id(value)] = value
        frozen = _frozen_fields(value)
        parts = frozen or (value.values() if type(value) is dict else ())
        parts = value if type(value) is list else parts
        mutable_parts = [part for part in parts if self.is_mutable(part)]
        if frozen is None or mutable_parts:
            return True
        self.share(value)
        return False

    def untimed_copy(self, value: Any, memo: Memo) -> Any:
        start = perf_counter()
        own = self.copy(value, memo)
        if (seconds := perf_counter() - start) > _NOTICEABLE_SECONDS:
            totals["copying_seconds"] += seconds
            branches.leave_out(start)
        return own

    def copy(self, value: Any, memo: Memo) -> Any:
        """As ``copy.deepcopy``, but many times quicker on plain data."""
        kind, key = type(value), id(value)
        if key in memo:
            return memo[key]
        if key in self._shared:
            return value
        if kind is dict:
            own = memo[key] = value.copy()
            for name, item in value.items():
                if type(item) not in SCALARS:
                    own[name] = self.copy(item, memo)
            return own
        if kind is list:
            own = memo[key] = value.copy()
            if not SCALARS.issuperset(map(type, value)):
                own[:] = [self.copy(item, memo) for item in value]
            return own
        if kind is set and SCALARS.issuperset(map(type, value)):
            return memo.setdefault(key, value.copy())
        if kind is tuple:
            return memo.setdefault(key, tuple([self.copy(item, memo) for item in value]))
        if isinstance(value, _IMMUTABLE):
            return value
        known = len(memo)
        try:
            return copy.deepcopy(value, memo)
        except TypeError:  # a live object, such as a client
            while len(memo) > known:
                memo.popitem()
            return value


def _frozen_fields(value: Any) -> Iterable[Any] | None:
    if isinstance(value, tuple):
        return value
    if isinstance(value, msgspec.Struct) and value.__struct_config__.frozen:
        return msgspec.structs.astuple(value)
    if getattr(getattr(type(value), "__dataclass_params__", None), "frozen", False):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return None
