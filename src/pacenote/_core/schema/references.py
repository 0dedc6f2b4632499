"""Find one's way around a schema."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

Schema = Mapping[str, Any] | bool


def types_of(schema: Mapping[str, Any]) -> list[str]:
    """The JSON types that a schema names, in its order."""
    named = schema.get("type", ())
    return [named] if isinstance(named, str) else list(named)


def branches_of(schema: Mapping[str, Any]) -> list[Any]:
    return [*schema.get("anyOf", ()), *schema.get("oneOf", ())]


def target_of(reference: str, root: Schema) -> Any:
    """The part of ``root`` that a ``$ref`` points to, or ``{}``."""
    identifier, _, pointer = reference.partition("#")
    if identifier:
        root = next((part for part in parts_of(root) if part.get("$id") == identifier), {})
    steps = (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
    return part_at(root, steps)


def part_at(root: Schema, steps: Iterable[str | int]) -> Any:
    """The part of ``root`` that a validator reaches by these keywords, or ``{}``."""
    part: Any = root
    for step in steps:
        try:
            part = part[int(step)] if isinstance(part, list | tuple) else part[str(step)]
        except (LookupError, TypeError, ValueError):
            return {}
        if step == "$ref" and isinstance(part, str):
            part = target_of(part, root)
    return part


def parts_of(schema: Any) -> Iterator[Mapping[str, Any]]:
    """Every dict in a schema, at any depth."""
    if isinstance(schema, Mapping):
        yield schema
        schema = list(schema.values())
    if isinstance(schema, list | tuple):
        for inner in schema:
            yield from parts_of(inner)


def applying(schemas: Iterable[Any], root: Schema) -> list[Mapping[str, Any]]:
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


def members(parts: Iterable[Mapping[str, Any]], key: Any) -> Iterator[Any]:
    """What each of these schemas says of a key or a position, or None."""
    for part in parts:
        if isinstance(key, int):
            first = part.get("prefixItems", ())
            yield first[key] if 0 <= key < len(first) else part.get("items")
        else:
            yield part.get("properties", {}).get(key, part.get("additionalProperties"))
