"""The JSON Schema of task files."""

from collections.abc import Mapping
from typing import Any

from pacenote._core.taskfile import limits

_Schemas = Mapping[str, Mapping[str, Any]]

_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_REMARK = {"type": ["string", "null"]}
_DICT_OR_NULL = {"type": ["object", "null"]}


def structure_schema(**plugins: _Schemas) -> dict[str, Any]:
    """The schema of both formats.

    The keywords are ``scenarios``, ``runners``, ``contexts``, ``slas``, ``actions`` and
    ``triggers``. Each maps plugin names to the schemas of their arguments or configs. Those become
    ``$defs/<kind>.<name>``, and apply wherever either format names the plugin. ``$defs/scenarios``,
    ``$defs/runners`` and so on describe the dicts that lead from a name to its config.
    """
    definitions: dict[str, Any] = {}

    def plug_in(kind: str, others: Any) -> dict[str, Any]:
        known = {}
        for name, schema in plugins.get(kind, {}).items():
            definitions[f"{kind}.{name}"] = _embedded(schema, f"#/$defs/{kind}.{name}")
            known[name] = _ref(f"{kind}.{name}")
        definitions[kind] = {"properties": known, "additionalProperties": others}
        return known

    v1_scenarios = {
        name: {"type": "array", "items": _ref("v1_workload") | {"properties": {"args": args}}}
        for name, args in plug_in("scenarios", _DICT_OR_NULL).items()
    }
    v1_runners = {
        name: _beside_type(definitions[f"runners.{name}"])
        for name in plug_in("runners", _DICT_OR_NULL)
    }
    plug_in("contexts", True)
    plug_in("slas", True)
    v1_action = _named("name", _under_args(plug_in("actions", True)))
    v1_trigger = _named("name", _under_args(plug_in("triggers", _DICT_OR_NULL)))

    shared = {
        "description": _REMARK,
        "sla": _DICT_OR_NULL | _ref("slas"),
        "hooks": {"type": ["array", "null"], "items": _ref("hook")},
    }
    contexts = _DICT_OR_NULL | _ref("contexts")
    v1_runner = {"type": "object", "required": ["type"], "properties": {"type": _TEXT}}
    v1_runner |= _named("type", v1_runners)
    workload = dict(shared, scenario=_one_of("scenarios"), runner=_one_of("runners"))
    workload["contexts"] = contexts
    workload["mix"] = {
        "description": "In place of scenario: several scenarios that share the load by weight.",
        "type": "array",
        "minItems": 1,
        "maxItems": limits.MIX_ENTRIES,
        "items": _keys(
            "weight",
            "scenario",
            weight={"type": "number", "exclusiveMinimum": 0, "maximum": 10**12},
            scenario=workload["scenario"],
            name=_TEXT | {"minLength": 1, "maxLength": 255},
            sla=shared["sla"],
        ),
    }
    workloads = {"type": "array", "minItems": 1, "items": _ref("v2_workload")}
    subtasks = {"type": "array", "items": _ref("subtask")}
    tags = {"type": ["array", "null"], "items": _TEXT | {"maxLength": 255}}
    heading = {"title": _TEXT | {"maxLength": 255}, "description": _REMARK, "tags": tags}
    hook = {"description": _REMARK, "required": _FLAG}
    trigger = _keys("name", "args", name=_TEXT, args={}) | v1_trigger
    definitions |= {
        "v1": {
            "properties": {"version": {"enum": [1, "1"]}, **v1_scenarios},
            "additionalProperties": {"type": "array", "items": _ref("v1_workload")},
        },
        "v1_workload": _keys(**shared, args=_DICT_OR_NULL, runner=v1_runner, context=contexts),
        "v2": _keys(
            "version", "title", "subtasks", **heading, version={"enum": [2, "2"]}, subtasks=subtasks
        ),
        "v2_workload": _scenario_or_mix(**workload),
        "subtask": _with_key(
            "workloads",
            _keys("title", **heading, group=_TEXT, run_in_parallel=_FLAG, workloads=workloads),
            # "workloads" is listed to be offered in place of a misspelling.
            _scenario_or_mix("title", **(heading | {"group": _TEXT} | workload), workloads={}),
        ),
        "hook": _with_key(
            "name",
            _keys("args", "trigger", name=_TEXT, args={}, trigger=trigger, **hook) | v1_action,
            _keys(
                "action", "trigger", action=_one_of("actions"), trigger=_one_of("triggers"), **hook
            ),
        ),
    }
    version_1 = {"properties": {"version": {"enum": [1, "1"]}}, "not": {"required": ["subtasks"]}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Pacenote task",
        "type": "object",
        "if": version_1,
        "then": _ref("v1"),
        "else": _ref("v2"),
        "$defs": definitions,
    }


def _ref(name: str) -> dict[str, Any]:
    return {"$ref": f"#/$defs/{name}"}


def _keys(*required: str, **properties: Any) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def _scenario_or_mix(*required: str, **properties: Any) -> dict[str, Any]:
    beside_mix = {key: each for key, each in properties.items() if key != "scenario"}
    return _with_key(
        "mix", _keys(*required, "mix", **beside_mix), _keys(*required, "scenario", **properties)
    )


def _one_of(kind: str) -> dict[str, Any]:
    """``{name: config}``."""
    return {"type": "object", "minProperties": 1, "maxProperties": 1} | _ref(kind)


def _with_key(key: str, present: dict[str, Any], absent: dict[str, Any]) -> dict[str, Any]:
    return {"if": {"required": [key]}, "then": present, "else": absent}


def _named(key: str, schemas: _Schemas) -> dict[str, Any]:
    """Apply one of ``schemas`` to a dict, as chosen by the name under its ``key``."""
    cases = [
        {"if": {"properties": {key: {"const": name}}, "required": [key]}, "then": schema}
        for name, schema in schemas.items()
    ]
    offered = {"properties": {key: {"examples": list(schemas)}}}
    return {"allOf": [offered, *cases]} if cases else {}


def _under_args(schemas: _Schemas) -> _Schemas:
    return {name: {"properties": {"args": schema}} for name, schema in schemas.items()}


def _beside_type(config: Mapping[str, Any]) -> dict[str, Any]:
    """A runner's config in format 1, where its name is one of the keys."""
    return {**config, "properties": {"type": _TEXT, **config.get("properties", {})}}


def _embedded(schema: Any, pointer: str) -> Any:
    """A plugin's schema, of any draft, as a part of ours that lies at ``pointer``."""
    if isinstance(schema, list | tuple):
        return [_embedded(each, pointer) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    part = {key: _embedded(each, pointer) for key, each in schema.items() if key != "$schema"}
    if isinstance(part.get("$ref"), str) and part["$ref"].startswith("#"):
        part["$ref"] = pointer + part["$ref"][1:]
    for bound in ("minimum", "maximum"):
        flag = f"exclusive{bound.title()}"
        if isinstance(part.get(flag), bool) and part.pop(flag) and bound in part:
            part[flag] = part.pop(bound)
    if isinstance(part.get("items"), list):
        part["prefixItems"] = part.pop("items")
        part["items"] = part.pop("additionalItems", True)
    return part
