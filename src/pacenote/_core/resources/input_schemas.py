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
from pacenote._core.resources.hints import bare_members, declared_config, marker_of, run_of
from pacenote._core.resources.markers import Convert, converts_of
from pacenote.errors import PluginError
from pacenote.plugin import Configurable
from pacenote.runner import CommonConfig, ScenarioRunner
from pacenote.validation import lookup_order


def input_schema(cls: Any) -> dict[str, Any]:
    """The schema of a scenario's arguments, or of another plugin's config."""
    return copy.deepcopy(_input_schema(cls, STRICT_ANNOTATIONS.get()))


def spec_schema(type_cls: type[ResourceType]) -> dict[str, Any]:
    """The schema of a resource type's spec."""
    return written_schema(spec_hint(type_cls), type_cls)


def spec_hint(type_cls: type[ResourceType]) -> Any:
    return type_cls.SPEC or form_of(type_cls).hints(type_cls)[0]


def options_schema(type_cls: type[ResourceType]) -> dict[str, Any]:
    """The schema of what ``Convert`` may be given."""
    return schema.hint_to_schema(form_of(type_cls).hints(type_cls)[1], strict=False)


def written_schema(hint: Any, owner: Any) -> dict[str, Any]:
    """The schema of what may be written in a place to which the plugin ``owner`` gives a hint."""
    override = functools.partial(_spec_in_place, owner)
    return schema.hint_to_schema(hint, override=override, strict=False)


def resolved_schema(hint: Any) -> dict[str, Any]:
    """The schema of what may arrive in a place with this hint."""
    try:
        return schema.hint_to_schema(hint)
    except schema.UnsupportedType:
        return {}  # a resource type may well return an object that no task could write


def find_type(name: str, owner: Any) -> type[ResourceType]:
    """The resource type that the plugin ``owner`` means by a name."""
    return ResourceType.get(name, allow_hidden=True, prefer=lookup_order(owner))


@functools.cache
def _input_schema(cls: Any, strict: bool) -> dict[str, Any]:
    if issubclass(cls, Configurable):
        return _config_schema(cls)
    override = functools.partial(_spec_in_place, cls)
    return schema.arguments_schema(run_of(cls), override=override, strict=strict)


def _config_schema(cls: type[Configurable]) -> dict[str, Any]:
    hint, declared = declared_config(cls)
    whole = written_schema(hint, cls) if declared is None else declared
    for key, marker in converts_of(cls).items():
        described = whole.setdefault("properties", {}).get(key) or {}
        if "x-resource-type" not in described:
            kept = {"description": described["description"]} if "description" in described else {}
            whole["properties"][key] = _schema_of(marker, cls) | kept
    if issubclass(cls, ScenarioRunner):
        for key, common in written_schema(CommonConfig, cls)["properties"].items():
            whole.setdefault("properties", {}).setdefault(key, common)
    if declared is None and isinstance(cls.DEFAULT_CONFIG, Mapping):
        for key in cls.DEFAULT_CONFIG.keys() & whole.get("properties", {}).keys():
            whole["properties"][key]["default"] = cls.DEFAULT_CONFIG[key]
            if key in whole.get("required", ()):
                whole["required"].remove(key)
    return whole


def _spec_in_place(owner: Any, hint: Any) -> dict[str, Any] | None:
    marker = marker_of(hint, Convert)
    if marker is None:
        return None
    spec = _schema_of(marker, owner)
    if types.NoneType in bare_members(hint):
        spec = {"anyOf": [spec, {"type": "null"}], "x-resource-type": marker.type}
    field = marker_of(hint, schema.Field)
    return spec | {"description": field.description} if field and field.description else spec


def _schema_of(marker: Convert, owner: Any) -> dict[str, Any]:
    try:
        spec = spec_schema(find_type(marker.type, owner))
    except PluginError:
        spec = {}  # reported for the argument, and only if the task gives it
    spec.pop("description", None)  # the argument's own description says more
    return spec | {"x-resource-type": marker.type}
