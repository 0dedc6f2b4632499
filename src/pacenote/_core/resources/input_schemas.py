"""The JSON Schema of what a task may write, in which specs stand for bound values."""

import copy
import functools
import types
from collections.abc import Mapping
from typing import Any

from pacenote._core import schema
from pacenote._core.core_settings import STRICT_ANNOTATIONS
from pacenote._core.resources.base import ResourceType
from pacenote._core.resources.forms import form_of
from pacenote._core.resources.hints import bare_members, config_hint, marker_of, run_of
from pacenote._core.resources.markers import Convert, converts_of
from pacenote.context import Context
from pacenote.errors import PluginError


def input_schema(cls: Any) -> dict[str, Any]:
    """The schema of a scenario's arguments, or of a context's config."""
    return copy.deepcopy(_input_schema(cls, STRICT_ANNOTATIONS.get()))


def spec_schema(type_cls: type[ResourceType]) -> dict[str, Any]:
    """The schema of a resource type's spec."""
    return written_schema(spec_hint(type_cls))


def spec_hint(type_cls: type[ResourceType]) -> Any:
    return type_cls.SPEC or form_of(type_cls).hints(type_cls)[0]


def options_schema(type_cls: type[ResourceType]) -> dict[str, Any]:
    """The schema of what ``Convert`` may be given."""
    return schema.hint_to_schema(form_of(type_cls).hints(type_cls)[1], strict=False)


def written_schema(hint: Any) -> dict[str, Any]:
    """The schema of what may be written in a place with this hint."""
    return schema.hint_to_schema(hint, override=_spec_in_place, strict=False)


def resolved_schema(hint: Any) -> dict[str, Any]:
    """The schema of what may arrive in a place with this hint."""
    try:
        return schema.hint_to_schema(hint)
    except schema.UnsupportedType:
        return {}  # a resource type may well return an object that no task could write


def find_type(name: str) -> type[ResourceType]:
    return ResourceType.get(name, allow_hidden=True)


@functools.cache
def _input_schema(cls: Any, strict: bool) -> dict[str, Any]:
    if issubclass(cls, Context):
        return _config_schema(cls)
    return schema.arguments_schema(run_of(cls), override=_spec_in_place, strict=strict)


def _config_schema(cls: type[Context]) -> dict[str, Any]:
    hint = config_hint(cls)
    whole = _thawed(cls.CONFIG_SCHEMA) if hint is None else written_schema(hint)
    for key, marker in converts_of(cls).items():
        described = whole.setdefault("properties", {}).get(key) or {}
        if "x-resource-type" not in described:
            kept = {"description": described["description"]} if "description" in described else {}
            whole["properties"][key] = _schema_of(marker) | kept
    if hint is not None and isinstance(cls.DEFAULT_CONFIG, Mapping):
        for key in cls.DEFAULT_CONFIG.keys() & whole.get("properties", {}).keys():
            whole["properties"][key]["default"] = _thawed(cls.DEFAULT_CONFIG[key])
            if key in whole.get("required", ()):
                whole["required"].remove(key)
    return dict(whole)


def _spec_in_place(hint: Any) -> dict[str, Any] | None:
    marker = marker_of(hint, Convert)
    if marker is None:
        return None
    spec = _schema_of(marker)
    if types.NoneType in bare_members(hint):
        spec = {"anyOf": [spec, {"type": "null"}], "x-resource-type": marker.type}
    field = marker_of(hint, schema.Field)
    return spec | {"description": field.description} if field and field.description else spec


def _schema_of(marker: Convert) -> dict[str, Any]:
    try:
        spec = spec_schema(find_type(marker.type))
    except PluginError:
        spec = {}  # reported for the argument, and only if the task gives it
    spec.pop("description", None)  # the argument's own description says more
    return spec | {"x-resource-type": marker.type}


def _thawed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _thawed(item) for key, item in value.items()}
    return [_thawed(item) for item in value] if isinstance(value, list | tuple) else value
