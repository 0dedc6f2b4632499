"""Writes numbers and booleans as text, in the places where a schema takes only text."""

import json
from collections.abc import Iterable
from typing import Any

from pacenote._core.schema.references import Schema, applying, branches_of, members, types_of

_NOT_TEXT = frozenset({"integer", "number", "boolean"})


def text_of(value: int | float) -> str:
    """As a task file has it, so ``true`` and not ``True``."""
    return str(value) if type(value) is int else json.dumps(value)


class TextPlaces:
    """One place in a schema. It needs no validator, so it is quick enough for each iteration."""

    def __init__(self, root: Schema, schemas: Iterable[Any] | None = None) -> None:
        self._root = root
        self._forms = [
            part
            for part in applying(schemas or [root], root)
            if "type" in part or not (branches_of(part) or part.keys() & {"$ref", "allOf"})
        ]
        kinds = {kind for form in self._forms for kind in types_of(form) or _NOT_TEXT}
        self._only_text = "string" in kinds and kinds.isdisjoint(_NOT_TEXT)
        self._named = {key for form in self._forms for key in form.get("properties", ())}
        self._listed = max((len(form.get("prefixItems", ())) for form in self._forms), default=0)
        self._inner: dict[str | int | None, TextPlaces | None] = {}

    def converted(self, value: Any) -> Any:
        """``value`` itself if nothing in it changes, and otherwise a copy."""
        if isinstance(value, int | float):
            return text_of(value) if self._only_text else value
        if type(value) not in (dict, list):
            return value
        result = value
        for key, item in value.items() if type(value) is dict else enumerate(value):
            if type(item) is str:
                continue
            if type(value) is dict:
                place = self._within("object", key if key in self._named else None)
            else:
                place = self._within("array", min(key, self._listed))
            if place and (new := place.converted(item)) is not item:
                result = value.copy() if result is value else result
                result[key] = new
        return result

    def _within(self, kind: str, key: str | int | None) -> "TextPlaces | None":
        """None where there is no text to find. The key None stands for all unnamed ones."""
        if key not in self._inner:
            forms = [form for form in self._forms if kind in (types_of(form) or [kind])]
            inner = list(members(forms, key))
            is_open = any(each in (None, True, {}) for each in inner)
            self._inner[key] = TextPlaces(self._root, inner) if inner and not is_open else None
        return self._inner[key]
