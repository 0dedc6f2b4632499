"""Finds the values that a schema declares to be secrets, or to be none."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pacenote._core import masking
from pacenote._core.schema.references import Schema, applying, members, parts_of
from pacenote.errors import KeyPath

KEYWORD = "x-secret"

_Parts = list[Mapping[str, Any]]


def declares_secrets(schema: Schema) -> bool:
    """Whether it says so of any value, either way."""
    return any(isinstance(part.get(KEYWORD), bool) for part in parts_of(schema))


def declare_secrets(value: Any, schema: Schema, above: KeyPath = ()) -> None:
    """Tell the run's redactor what the schema says of ``value``, which stands at ``above``."""
    if declares_secrets(schema):
        for path, leaf, secret in declared_leaves(value, schema):
            masking.declare(leaf, (*above, *path), secret=secret)


def declared_at(schema: Schema, path: KeyPath) -> bool | None:
    """What the schema says of this place, or else of the nearest one around it."""
    parts = applying([schema], schema)
    secret = _verdict(parts, None)
    for key in path:
        parts = applying(members(parts, key), schema)
        secret = _verdict(parts, secret)
    return secret


def declared_leaves(value: Any, schema: Schema) -> Iterator[tuple[KeyPath, Any, bool]]:
    """The path, the value and the verdict of each text or number that the schema speaks of."""

    def walk(
        value: Any, schemas: Iterable[Any], path: KeyPath, secret: bool | None
    ) -> Iterator[tuple[KeyPath, Any, bool]]:
        parts = applying(schemas, schema)
        # A resource's spec says where the value is kept, and is not the value.
        is_spec = any("x-resource-type" in part for part in parts)
        secret = _verdict(parts, None if is_spec else secret)
        if not isinstance(value, Mapping | list | tuple):
            if secret is not None:
                yield path, value, secret
        elif parts or secret is not None:
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                if key != "$resource":
                    yield from walk(item, members(parts, key), (*path, key), secret)

    return walk(value, [schema], (), None)


def _verdict(parts: _Parts, around: bool | None) -> bool | None:
    """Where the branches of a union disagree, it is a secret."""
    return max((part[KEYWORD] for part in parts if KEYWORD in part), default=around)
