"""Finds the values that a schema declares to be secrets, or to be none."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pacenote._core import masking
from pacenote._core.schema.references import Schema, branches_of, parts_of, target_of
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
    parts = _applying([schema], schema)
    secret = _verdict(parts, None)
    for key in path:
        parts = _applying(_members(parts, key), schema)
        secret = _verdict(parts, secret)
    return secret


def declared_leaves(value: Any, schema: Schema) -> Iterator[tuple[KeyPath, Any, bool]]:
    """The path, the value and the verdict of each text or number that the schema speaks of."""

    def walk(
        value: Any, schemas: Iterable[Any], path: KeyPath, secret: bool | None
    ) -> Iterator[tuple[KeyPath, Any, bool]]:
        parts = _applying(schemas, schema)
        # A resource's spec says where the value is kept, and is not the value.
        is_spec = any("x-resource-type" in part for part in parts)
        secret = _verdict(parts, None if is_spec else secret)
        if not isinstance(value, Mapping | list | tuple):
            if secret is not None:
                yield path, value, secret
        elif parts or secret is not None:
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                if key != "$resource":
                    yield from walk(item, _members(parts, key), (*path, key), secret)

    return walk(value, [schema], (), None)


def _verdict(parts: _Parts, around: bool | None) -> bool | None:
    """Where the branches of a union disagree, it is a secret."""
    return max((part[KEYWORD] for part in parts if KEYWORD in part), default=around)


def _applying(schemas: Iterable[Any], root: Schema) -> _Parts:
    """These schemas, and all that they combine or refer to."""
    found: dict[int, Mapping[str, Any]] = {}
    pending = list(schemas)
    while pending:
        part = pending.pop()
        if isinstance(part, Mapping) and id(part) not in found:
            found[id(part)] = part
            pending += [*branches_of(part), *part.get("allOf", ())]
            if "$ref" in part:
                pending.append(target_of(part["$ref"], root))
    return list(found.values())


def _members(parts: _Parts, key: Any) -> Iterator[Any]:
    for part in parts:
        if isinstance(key, int):
            first = part.get("prefixItems", ())
            yield first[key] if 0 <= key < len(first) else part.get("items")
        else:
            yield part.get("properties", {}).get(key, part.get("additionalProperties"))
