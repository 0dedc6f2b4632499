"""The JSON Schema of task files, with every installed plugin's input in its place."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Any

from pacenote._core import taskfile
from pacenote._core.reports.plugin_manual import input_of
from pacenote._core.resources import ResourceType
from pacenote._core.schema.references import types_of
from pacenote.context import Context
from pacenote.errors import PluginError
from pacenote.hook import HookAction, HookTrigger
from pacenote.plugin import Configurable, Plugin
from pacenote.runner import ScenarioRunner
from pacenote.scenario import Scenario
from pacenote.sla import SLA

LOG = logging.getLogger(__name__)

_SCALARS = ("string", "number", "integer", "boolean")
_BINDING = {"type": "object", "required": ["$resource"], "maxProperties": 1}


def task_schema() -> dict[str, Any]:
    whole = taskfile.structure_schema(
        scenarios=_inputs(Scenario),
        contexts=_inputs(Context),
        runners=_inputs(ScenarioRunner),
        slas=_inputs(SLA),
        actions=_inputs(HookAction),
        triggers=_inputs(HookTrigger),
    )
    # A spec's own references would lead astray here, so such a spec is left unchecked.
    specs: dict[str, Any] = {
        name: {} if "$ref" in repr(spec) else spec for name, spec in _inputs(ResourceType).items()
    }
    one_type = {"type": "object", "properties": specs, "minProperties": 1, "maxProperties": 1}
    whole["$defs"]["binding"] = {**_BINDING, "properties": {"$resource": one_type}}
    linked: dict[str, Any] = _linked(whole)
    return linked


def _inputs(base: type[Plugin]) -> dict[str, Any]:
    """Each plugin's schema, under the name that a task would write."""
    plugins = base.get_all()
    uses = Counter(cls.get_name() for cls in plugins)
    found = {}
    for cls in plugins:
        try:
            schema = dict(input_of(cls)[1] or {})
        except PluginError as error:
            LOG.warning("%s is left out: %s", cls.get_fullname(), error)
            continue
        if issubclass(cls, Configurable) and isinstance(cls.DEFAULT_CONFIG, Mapping):
            required = [key for key in schema.get("required", ()) if key not in cls.DEFAULT_CONFIG]
            schema["required"] = required
        if title := cls.get_info()["title"]:
            schema["description"] = title
        bare = uses[cls.get_name()] == 1 or cls.get_platform() == "default"
        # A config that is one value, such as an SLA's seconds, may be a binding as a whole.
        single = issubclass(cls, Configurable) and schema.get("type") in _SCALARS
        name = cls.get_name() if bare else cls.get_fullname()
        found[name] = _bindable(schema) if single else _bindable_inside(schema)
    return found


def _bindable_inside(schema: Any) -> Any:
    """A schema in which ``{"$resource": ...}`` may stand for any value within."""
    if not isinstance(schema, Mapping):
        return schema
    changed = dict(schema)
    if "string" in (kinds := types_of(schema)):  # it gets a number or a boolean as text
        changed["type"] = list(dict.fromkeys([*kinds, "number", "boolean"]))
    for key, inner in schema.items():
        if key in ("properties", "patternProperties"):
            changed[key] = {name: _bindable(each) for name, each in inner.items()}
        elif key in ("items", "additionalProperties"):
            changed[key] = _bindable(inner)
        elif key == "prefixItems":
            changed[key] = [_bindable(item) for item in inner]
        elif key in ("anyOf", "oneOf", "allOf"):
            changed[key] = [_bindable_inside(branch) for branch in inner]
        elif key in ("$defs", "definitions"):
            changed[key] = {name: _bindable_inside(each) for name, each in inner.items()}
    return changed


def _bindable(schema: Any) -> Any:
    if not (schema and isinstance(schema, Mapping)):
        return schema
    notes = {key: schema[key] for key in ("description", "default") if key in schema}
    rest = {key: value for key, value in schema.items() if key not in notes}
    return {**notes, "anyOf": [_bindable_inside(rest), _BINDING]}


def _linked(value: Any) -> Any:
    """With each ``_BINDING`` as a reference. Embedding a schema would have rewritten those."""
    if value == _BINDING:
        return {"$ref": "#/$defs/binding"}
    if isinstance(value, Mapping) and isinstance(value.get("$id"), str):
        return value  # a recursive type, within which "#" is that type
    if isinstance(value, Mapping):
        return {key: _linked(item) for key, item in value.items()}
    return [_linked(item) for item in value] if isinstance(value, list | tuple) else value
