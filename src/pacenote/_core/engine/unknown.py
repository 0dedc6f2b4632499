"""Dicts and lists that stop whoever reads a value that is not known yet."""

from collections.abc import Iterator, Mapping
from typing import Any

UNKNOWN = object()
UNKNOWN_AS_TEXT = "<not known yet>"
"""Either stands for such a value, and is told by its identity."""


class UnknownRead(BaseException):
    """Not an ``Exception``, which a validator may catch and report as the task's mistake."""


def guarded(value: Any) -> Any:
    """A copy of ``value`` in which reading an unknown value raises ``UnknownRead``."""
    if isinstance(value, Mapping):
        keys = {key: guarded(item) for key, item in value.items()}
        return _Dict(keys) if any(map(_is_unknown, keys.values())) else keys
    if type(value) in (list, tuple):
        items = [guarded(item) for item in value]
        return _List(items) if any(map(_is_unknown, items)) else type(value)(items)
    return value


def known(value: Any) -> Any:
    if _is_unknown(value):
        raise UnknownRead
    return value


def _is_unknown(value: Any) -> bool:
    return value is UNKNOWN or value is UNKNOWN_AS_TEXT


def _read_all(*args: Any, **kwargs: Any) -> Any:
    raise UnknownRead


class _Dict(dict[Any, Any]):
    """Its keys and its other values can be read."""

    def __getitem__(self, key: Any) -> Any:
        return known(super().__getitem__(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return known(super().get(key, default))

    def __iter__(self) -> Iterator[Any]:
        # With this defined, dict() and ** go through __getitem__.
        return super().__iter__()

    items = values = copy = pop = popitem = setdefault = _read_all
    __eq__ = __ne__ = __repr__ = _read_all


class _List(list[Any]):
    """Its length can be read."""

    __getitem__ = __iter__ = __reversed__ = __contains__ = __add__ = _read_all
    copy = count = index = pop = __eq__ = __ne__ = __repr__ = _read_all
