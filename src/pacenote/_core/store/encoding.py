"""Records as the store holds them. What ``encode`` returns, ``decode`` can read."""

from typing import TYPE_CHECKING, TypeVar

import msgspec

from pacenote._core.records.fitting import fitted
from pacenote.errors import StoreError

if TYPE_CHECKING:
    from pacenote._core.samples.packing import Packed

T = TypeVar("T")

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What ``decode`` raises."""


def encode(record: msgspec.Struct) -> bytes:
    try:
        return msgspec.json.encode(fitted(record, type(record)))
    except msgspec.ValidationError as error:
        raise _refusal(f"A {type(record).__name__}", error) from error


def encode_batch(batch: "Packed") -> bytes:
    import numpy as np

    try:
        tables = [each.columns for each in batch.actions] + [r.columns for r in batch.requests]
        for columns in (batch.columns, *tables):
            for name, (dtype, values) in columns.items():
                if not np.isfinite(np.frombuffer(values, dtype)).all():
                    raise ValueError(f"a time in the column {name!r} is not a finite number")
        data = msgspec.msgpack.encode(batch)
        msgspec.msgpack.decode(data, type=type(batch))
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise _refusal("A batch of iterations", error) from error
    return data


def decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.ValidationError:
        # A store of format 1 may have any value in a field that a plugin filled.
        return fitted(msgspec.json.decode(data), kind)


def _refusal(what: str, error: Exception) -> StoreError:
    return StoreError(
        f"{what} cannot be stored: {error}.",
        hint="Look for the plugin that gave that value. What was stored before is unharmed.",
    )
