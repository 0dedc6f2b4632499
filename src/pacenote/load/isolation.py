"""Keeps one iteration's changes from reaching another, without deep copies.

Immutable values are shared. Small containers are copied whole. A large one is copied one level
deep, and each value in it only when the iteration reaches for it; so an iteration costs the
same whether the context holds ten users or ten thousand.
"""

import copy
import dataclasses
import enum
import functools
import random
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, SupportsIndex

import msgspec

Copier = Callable[[], Any]
_Method = Callable[[Any], Any]
"""Copies the value that it is given."""

SCALARS: frozenset[type] = frozenset({str, int, float, bool, bytes, types.NoneType})
_IMMUTABLE: tuple[type, ...] = (*SCALARS, frozenset, range, enum.Enum, type, types.FunctionType)
_LONG = 256
"""Past this length even a shallow copy shows in an iteration's cost, so copies are reused."""
_ENDLESS = sys.maxsize
_random = random.Random()

# By id: how to copy each shared mutable value. An Isolator keeps the values alive.
_methods: dict[int, _Method] = {}


class Isolator:
    """Knows the values that iterations share, until it is closed."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, int]] = {}
        # Values of one shape share a method, which then stays in the processor's cache.
        self._whole_method = functools.cache(_whole_method)

    def share(self, value: Any, eager: int = 8) -> Copier | None:
        """A function that gives a private copy of ``value``, or None if it is immutable.

        :param eager: up to this many containers are copied at once, as plain dicts and lists
        """
        return functools.partial(_methods[id(value)], value) if self._weigh(value, eager) else None

    def close(self) -> None:
        for key in self._seen:
            _methods.pop(key, None)
        self._seen.clear()

    def _weigh(self, value: Any, eager: int) -> int:
        """Register the value, and count the containers that a whole copy of it would make."""
        if type(value) in SCALARS or isinstance(value, _IMMUTABLE):
            return 0
        if seen := self._seen.get(id(value)):
            return seen[1]
        # What is met again within itself, or is of no type known here, is copied deeply.
        self._seen[id(value)] = value, _ENDLESS
        _methods[id(value)] = copy.deepcopy
        weight = _ENDLESS
        if type(value) in (dict, list):
            items = value.items() if type(value) is dict else enumerate(value)
            inner = {key: found for key, item in items if (found := self._weigh(item, eager))}
            weight = 1 + sum(inner.values()) if len(value) <= _LONG else _ENDLESS
            if weight <= eager:
                shape = tuple([(key, _methods[id(value[key])]) for key in inner])
                _methods[id(value)] = self._whole_method(shape) if shape else type(value).copy
            else:
                _methods[id(value)] = _lazy_method(value)
        elif (fields := _frozen_fields(value)) is not None and not any(
            self._weigh(field, eager) for field in fields
        ):
            weight = 0
            del _methods[id(value)]
        self._seen[id(value)] = value, weight
        return weight


def private(value: Any) -> Any:
    """A private copy of a value that may be new, yet hold parts of shared ones."""
    kind = type(value)
    if kind in SCALARS:
        return value
    if method := _methods.get(id(value)):
        return method(value)
    if kind is dict:
        return {key: private(item) for key, item in value.items()}
    if kind is list:
        return [private(item) for item in value]
    if kind is tuple:
        return tuple([private(item) for item in value])
    try:
        return copy.deepcopy(value)
    except TypeError:
        return value  # a live object, such as a client, that was made for this iteration


def _frozen_fields(value: Any) -> Iterable[Any] | None:
    if isinstance(value, tuple):
        return value
    if isinstance(value, msgspec.Struct) and value.__struct_config__.frozen:
        return msgspec.structs.astuple(value)
    if getattr(getattr(type(value), "__dataclass_params__", None), "frozen", False):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return None


def _whole_method(shape: tuple[tuple[Any, _Method], ...]) -> _Method:
    """For containers whose mutable values are under these keys."""

    def whole(value: Any) -> Any:
        own = value.copy()
        for key, method in shape:
            own[key] = method(own[key])
        return own

    return whole


def _lazy_method(value: Any) -> _Method:
    if len(value) <= _LONG:
        return LazyDict if type(value) is dict else LazyList
    return _Copies(value).take


def _reach(container: Any, base: Any, key: Any) -> Any:
    value = base.__getitem__(container, key)
    method = _methods.get(id(value))
    if method is None:
        return value
    own = method(value)
    base.__setitem__(container, key, own)
    if container._undo is not None:
        container._undo.append((key, value))
    return own


class LazyDict(dict[Any, Any]):
    """Starts as a shallow copy, and swaps each shared value for a copy as it hands it out."""

    _undo: list[tuple[Any, Any]] | None = None

    def __getitem__(self, key: Any) -> Any:
        return _reach(self, dict, key)

    def __iter__(self) -> Iterator[Any]:
        # Defining this makes dict(), ** and copy() read through __getitem__.
        return dict.__iter__(self)

    def get(self, key: Any, default: Any = None) -> Any:
        return _reach(self, dict, key) if key in self else default

    def setdefault(self, key: Any, default: Any = None) -> Any:
        dict.setdefault(self, key, default)
        return self[key]

    def pop(self, key: Any, *default: Any) -> Any:
        self.get(key)
        return dict.pop(self, key, *default)

    def popitem(self) -> tuple[Any, Any]:
        self.get(next(reversed(self), None))
        return dict.popitem(self)

    def values(self) -> Any:
        return dict.values(self._reach_all())

    def items(self) -> Any:
        return dict.items(self._reach_all())

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return dict, (), None, None, iter(self.items())

    def _reach_all(self) -> "LazyDict":
        for key in list(self):
            _reach(self, dict, key)
        return self


class LazyList(list[Any]):
    """The same for a list."""

    _undo: list[tuple[Any, Any]] | None = None

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [_reach(self, list, each) for each in range(*index.indices(len(self)))]
        return _reach(self, list, index)

    def __iter__(self) -> Iterator[Any]:
        for index, _ in enumerate(list.__iter__(self)):
            yield _reach(self, list, index)

    def __reversed__(self) -> Iterator[Any]:
        return (self[index] for index in reversed(range(len(self))))

    def pop(self, index: SupportsIndex = -1) -> Any:
        if self:
            _reach(self, list, index)
        return list.pop(self, index)

    def copy(self) -> list[Any]:
        return list(self)

    def __add__(self, other: Any) -> Any:
        return list(self) + other

    def __radd__(self, other: Any) -> Any:
        self.copy()  # reaches every value; the list on the left then does the adding
        return NotImplemented

    def __mul__(self, count: SupportsIndex) -> list[Any]:
        return list(self) * count

    __rmul__ = __mul__

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return list, (), None, iter(self)


def _spoiled_by(base: Any, methods: str) -> Any:
    """A subclass whose instances stop being reusable when one of these methods is called."""

    def spoiling(method: Callable[..., Any]) -> Callable[..., Any]:
        def change(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            self._undo = None
            return method(self, *args, **kwargs)

        return change

    names = ("__setitem__", "__delitem__", "clear", "pop", *methods.split())
    return type(base.__name__, (base,), {name: spoiling(getattr(base, name)) for name in names})


_REUSABLE: dict[type, Any] = {
    dict: _spoiled_by(LazyDict, "__ior__ popitem setdefault update"),
    list: _spoiled_by(LazyList, "__iadd__ __imul__ append extend insert remove reverse sort"),
}


class _Copies:
    """Lazy copies of one long container. One that was only read from is handed out again."""

    def __init__(self, value: Any) -> None:
        self._issued: list[Any] = [_reusable(value)]
        self._latest = 0

    def take(self, value: Any) -> Any:
        issued, position = self._issued, self._latest
        own = issued[position]
        tries = 0
        while sys.getrefcount(own) != _UNHELD:
            # Tries at random keep the list within a few times the number of iterations under way.
            if (tries := tries + 1) == 8:
                own = _reusable(value)
                issued.append(own)
                return own
            self._latest = position = _random.randrange(len(issued))
            own = issued[position]
        if own._undo is None or len(own) != len(value):
            own = issued[position] = _reusable(value)
        while own._undo:
            key, shared = own._undo.pop()
            type(value).__setitem__(own, key, shared)
        return own


def _reusable(value: Any) -> Any:
    own = _REUSABLE[type(value)](value)
    own._undo = []
    return own


def _count_unheld() -> int:
    """What ``take`` sees of a copy that no iteration holds. It differs between Pythons."""
    issued = [object()]
    own = issued[0]
    return sys.getrefcount(own)


_UNHELD = _count_unheld()
