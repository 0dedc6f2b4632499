"""An iteration's resolved values as its story shows them: small, plain and masked."""

import datetime
import decimal
import itertools
import math
import pathlib
import uuid
from collections.abc import Container, Iterator
from typing import Any

from pacenote._core import masking
from pacenote._core.resources.deferred import DeferredResource, PerWorker, unwrapped
from pacenote._core.resources.secrecy import secrets_given
from pacenote.errors import KeyPath, format_path

_MOST_VALUES = 30
_MOST_PARTS = 50
"""Of one value, at any depth."""
_LONGEST_MASKED = 4096
_LONGEST_SHOWN = 200
_AS_TEXT = (uuid.UUID, pathlib.PurePath, decimal.Decimal, datetime.date, datetime.time)

SmallValues = list[tuple[KeyPath, Any]]
"""Each with its place among the arguments. They are yet to be masked."""


def small_values(sources: list[tuple[KeyPath, DeferredResource]], values: list[Any]) -> SmallValues:
    """Copies to hold on to. An iteration that failed early has fewer values than sources."""
    return [
        (path, _small(value, set(secrets_given(source, value)), itertools.count()))
        for (path, source), value in zip(sources[:_MOST_VALUES], values, strict=False)
        if not isinstance(unwrapped(source), PerWorker)
    ]


def shown_values(values: SmallValues, masker: masking.Masker) -> dict[str, Any]:
    return {masker.name(format_path(path)): _cut(masker.under(path, it)) for path, it in values}


def _small(value: Any, secrets: Container[str], parts: Iterator[int]) -> Any:
    """No text is cut here, since what is left of a secret would not be recognized."""
    if isinstance(value, dict | list | tuple):
        is_dict = isinstance(value, dict)
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        small: dict[str, Any] = {}
        for key, item in list(itertools.islice(pairs, _MOST_PARTS + 1)):
            if next(parts) >= _MOST_PARTS:
                small["…"] = f"({len(value) - len(small):,} more)"
                break
            name = _small(key, secrets if is_dict else (), parts)
            small[str(name)] = _small(item, secrets, parts)
        return small if is_dict else list(small.values())
    if isinstance(value, bytes | bytearray):
        return f"({len(value):,} bytes)"
    if isinstance(value, str) and len(value) > _LONGEST_MASKED:
        return f"({len(value):,} characters)"
    if value is None or isinstance(value, bool):
        return value
    if not isinstance(value, (str, int, float, *_AS_TEXT)):
        return f"({type(value).__name__})"  # its repr may show credentials
    if isinstance(value, int) and abs(value) >= 2**63:
        return "(a very large number)"
    if (text := str.__str__(value) if isinstance(value, str) else str(value)).strip() in secrets:
        return masking.MASK
    return value if type(value) in (int, float) and math.isfinite(value) else text  # type: ignore[arg-type]


def _cut(value: Any) -> Any:
    if isinstance(value, dict):
        return {_cut(key): _cut(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_cut, value))
    if isinstance(value, str) and len(value) > _LONGEST_SHOWN:
        return value[:_LONGEST_SHOWN] + "…"
    return value
