"""Schemas and values in a few words, for messages and for the plugin reference."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from pacenote._core import masking
from pacenote._core.schema.references import Schema, branches_of, target_of, types_of

_TYPE_NAMES = {
    "string": "str",
    "integer": "int",
    "number": "number",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
    "null": "null",
}
_LONGEST_QUOTE = 60
_FEWEST_REPEATS = 10


class Row(msgspec.Struct, frozen=True):
    """One key of a schema."""

    name: str
    """The way to the key: ``image.name``, ``nics[].net-id``, or ``quotas.*.limit``."""
    type: str
    required: bool = False
    default: str = ""
    """As JSON, or "" if there is none."""
    description: str = ""
    depth: int = 0


def describe_schema(schema: Schema, root: Schema | None = None) -> str:
    """A type in a few words, such as ``list of str`` or ``int >= 1``.

    :param root: the schema that holds this one, if references lead there
    """
    return _words(schema, schema if root is None else root, ())


def schema_rows(schema: Schema) -> list[Row]:
    """A row for each key, the required ones first, each followed by those of the keys inside it."""
    return list(_without_repeats(list(_rows(schema, schema, "", 0, ()))))


def describe_value(value: Any, *, secret: bool = False) -> str:
    """A value as a message may show it: shortened, and only by its kind if it may be secret."""
    if isinstance(value, Mapping):
        return "a dict" if value else "an empty dict"
    if isinstance(value, list | tuple):
        return f"a list of {counted(len(value), 'item')}" if value else "an empty list"
    if value is None:
        return "null"
    if secret:
        kind = {str: "text", bool: "a bool"}.get(type(value), "a number")
        return f"{kind} (not shown)"
    return f"the text {quoted(value)}" if isinstance(value, str) else quoted(value)


def quoted(value: Any) -> str:
    if not isinstance(value, str):
        return _shortened(json.dumps(value, ensure_ascii=False, default=str))
    # Masked before it is cut short, since half of a secret would no longer be recognised.
    return repr(_shortened(masking.mask_name(value[:2000])))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def either(options: Iterable[str], most: int = 12) -> str:
    """``a, b or c``."""
    names = list(dict.fromkeys(options))
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} others"]
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 3]}..."


def _words(schema: Any, root: Schema, followed: tuple[str, ...]) -> str:
    return either(_alternatives(schema, root, followed)) or "nothing"


def _alternatives(schema: Any, root: Schema, followed: tuple[str, ...]) -> list[str]:
    if not isinstance(schema, Mapping):
        return [] if schema is False else ["any"]
    if schema.get("not") == {}:
        return []
    if "type" not in schema and (reference := schema.get("$ref")):
        target = target_of(reference, root)
        if reference in followed:
            return [target.get("title", "the same")]
        return _alternatives(target, root, (*followed, reference))
    if "const" in schema:
        return [quoted(schema["const"])]
    if "enum" in schema:
        return [quoted(option) for option in schema["enum"]]
    if types := types_of(schema):
        return [_typed(name, schema, root, followed) for name in types]
    if branches := branches_of(schema) or schema.get("allOf", ())[:1]:
        limits = {key: limit for key, limit in schema.items() if key.startswith(_LIMITS)}
        return [
            words
            for branch in branches
            for words in _alternatives(branch and limits | _as_dict(branch), root, followed)
        ]
    return ["dict" if schema.keys() & {"properties", "required"} else "any"]


_LIMITS = ("min", "max", "exclusive")


def _as_dict(schema: Any) -> dict[str, Any]:
    return dict(schema) if isinstance(schema, Mapping) else {}


def _typed(name: str, schema: Mapping[str, Any], root: Schema, followed: tuple[str, ...]) -> str:
    def inner(part: Any) -> str:
        options = _alternatives(part, root, followed)
        return f"({either(options)})" if len(options) > 1 else either(options) or "nothing"

    words = _TYPE_NAMES.get(name, name)
    if name in ("integer", "number"):
        return f"{words} {' and '.join(_bounds(schema))}".rstrip()
    if name == "string":
        pattern = f" matching {schema['pattern']}" if "pattern" in schema else ""
        return words + pattern + _size(schema, "Length", "character")
    if name == "array":
        items = schema.get("prefixItems") or schema.get("items")
        if isinstance(items, list | tuple):
            return f"list [{', '.join(map(inner, items))}]"
        return words + (f" of {inner(items)}" if items else "") + _size(schema, "Items", "item")
    if name == "object":
        values = not schema.get("properties") and _as_dict(schema.get("additionalProperties"))
        return (
            words + (f" of {inner(values)}" if values else "") + _size(schema, "Properties", "key")
        )
    return words


def _bounds(schema: Mapping[str, Any]) -> Iterator[str]:
    for keyword, sign in (("minimum", ">"), ("maximum", "<")):
        # In draft 4 the exclusive keyword is a flag on the other; later it is a bound itself.
        exclusive = schema.get(f"exclusive{keyword.title()}", False)
        if keyword in schema:
            yield f"{sign}{'' if exclusive is True else '='} {schema[keyword]}"
        if not isinstance(exclusive, bool):
            yield f"{sign} {exclusive}"


def _size(schema: Mapping[str, Any], keyword: str, noun: str) -> str:
    least, most = schema.get(f"min{keyword}"), schema.get(f"max{keyword}")
    if most is None:
        return f" (at least {counted(least, noun)})" if least else ""
    lead = "" if least == most else f"{least} to " if least else "at most "
    return f" ({lead}{counted(most, noun)})"


def _rows(
    schema: Any, root: Schema, prefix: str, depth: int, followed: tuple[str, ...]
) -> Iterator[Row]:
    if not isinstance(schema, Mapping):
        return
    reference = schema.get("$ref")
    if reference and reference not in followed:
        yield from _rows(target_of(reference, root), root, prefix, depth, (*followed, reference))
    dot = f"{prefix}." if prefix else ""
    named = [*schema.get("properties", {}).items(), *schema.get("patternProperties", {}).items()]
    for key, part in sorted(named, key=lambda item: item[0] not in schema.get("required", ())):
        if part is not False:
            details = _as_dict(part)
            yield Row(
                name=dot + key,
                type=describe_schema(part, root),
                required=key in schema.get("required", ()),
                default=json.dumps(details["default"], ensure_ascii=False)
                if "default" in details
                else "",
                description=details.get("description", ""),
                depth=depth,
            )
            yield from _rows(part, root, dot + key, depth + 1, followed)
    yield from _rows(schema.get("items"), root, f"{prefix}[]", depth, followed)
    yield from _rows(schema.get("additionalProperties"), root, f"{dot}*", depth, followed)
    for part in schema.get("allOf", ()):
        yield from _rows(part, root, prefix, depth, followed)
    yield from _merged(
        [list(_rows(branch, root, prefix, depth, followed)) for branch in branches_of(schema)],
        depth,
    )


def _without_repeats(rows: list[Row]) -> Iterator[Row]:
    """A dict that takes many of the keys of the dict around it gets one row for them all."""
    by_name = {row.name: row for row in rows}
    repeats: dict[str, list[str]] = {}
    for row in rows:
        parent, _, key = row.name.rpartition(".")
        outer = (by_name.get(f"{each}.{key}") for each in _outer(parent))
        if any(it and (it.type, it.description) == (row.type, row.description) for it in outer):
            repeats.setdefault(parent, []).append(key)
    hidden = ""
    for row in rows:
        parent, _, key = row.name.rpartition(".")
        keys = repeats.get(parent, [])
        if hidden and row.name.startswith(hidden):
            continue
        if len(keys) < _FEWEST_REPEATS or key not in keys:
            yield row
            continue
        hidden = f"{row.name}."
        if key == keys[0]:
            listed = ", ".join(f"``{each}``" for each in keys)
            yield Row(f"{parent}.*", "", description=f"as above: {listed}", depth=row.depth)


def _outer(name: str) -> Iterator[str]:
    while name := name.rpartition(".")[0]:
        yield name


def _merged(branches: list[list[Row]], depth: int) -> Iterator[Row]:
    """The rows of a union: each key once, and required only if every form with keys needs it."""
    forms = sum(map(bool, branches))
    by_name: dict[str, list[Row]] = {}
    for rows in branches:
        for row in rows:
            by_name.setdefault(row.name, []).append(row)
    for rows in by_name.values():
        everywhere = len(rows) == forms or rows[0].depth > depth
        yield msgspec.structs.replace(
            rows[0],
            type=either(row.type for row in rows),
            required=everywhere and all(row.required for row in rows),
        )
