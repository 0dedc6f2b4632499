"""Makes a record's fields agree with their annotations, which nothing checks when it is built."""

import functools
import math
import re
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from pacenote._core.records.plain import Loss, encodable, plain

T = TypeVar("T")

_NUMPY_REPR = re.compile(r"np\.\w+\((.*)\)")
"""Some stores of format 1 hold a NumPy number as its ``repr``."""


def fitted(value: Any, kind: type[T]) -> T:
    """A record, or its decoded JSON, as a ``kind`` that JSON can hold.

    Anything in place of text becomes text, and only what is plainly true is true. No figure is
    made up: ``msgspec.ValidationError`` says where one is missing, or a record has another shape.
    """
    return msgspec.convert(_fit(value, _type_of(kind)), kind)


_type_of: Any = functools.cache(inspect.type_info)


def _fit(value: Any, wanted: inspect.Type) -> Any:
    match wanted:
        case inspect.StrType():
            text = encodable(value) if type(value) is str else _plain(value)
            return "" if text is None else str(text)
        case inspect.FloatType():
            return _number(value)
        case inspect.IntType() if type(value) is not int or _plain(value) is None:
            return None if (number := _number(value)) is None else int(number)
        case inspect.BoolType():
            return _plain(value) in (True, "np.True_")
        case inspect.UnionType(types=(only, inspect.NoneType())):
            return None if value is None else _fit(value, only)
        case inspect.StructType(fields=fields) if isinstance(value, msgspec.Struct | dict):
            given = value if isinstance(value, dict) else msgspec.structs.asdict(value)
            return {f.name: _fit(given[f.name], f.type) for f in fields if f.name in given}
        case inspect.VarTupleType(item_type=each) | inspect.ListType(item_type=each):
            return [_fit(item, each) for item in _items(value)]
        case inspect.TupleType(item_types=types) if len(items := _items(value)) == len(types):
            return list(map(_fit, items, types))
    return _plain(value)


def _plain(value: Any) -> Any:
    return plain(value, "", Loss.ANY)


def _number(value: Any) -> float | None:
    value = value if type(value) is float else _plain(value)
    if isinstance(value, str) and (written := _NUMPY_REPR.fullmatch(value)):
        value = written[1]
    try:
        return number if math.isfinite(number := float(value)) else None
    except (TypeError, ValueError):
        return None


def _items(value: Any) -> list[Any] | tuple[Any, ...]:
    if isinstance(value, list | tuple):
        return value
    items = _plain(value)
    return items if isinstance(items, list) else [] if items is None else [items]
