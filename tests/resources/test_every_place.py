"""``$resource`` can stand in every place of every plugin that ships with Pacenote."""

import sys
from pathlib import Path
from typing import Any

import pytest

from pacenote import api, types, validation
from pacenote._core import resources, schema
from pacenote.context import Context
from pacenote.errors import InvalidInput
from pacenote.hook import HookAction, HookTrigger
from pacenote.runner import ScenarioRunner
from pacenote.scenario import Scenario
from pacenote.sla import SLA

sys.path.insert(0, str(Path(__file__).parents[1] / "openstack"))

from fake_cloud import FakeCloud

SERVICES = {
    "compute": "/nova/v2.1",
    "image": "/glance/v2",
    "network": "/neutron/v2.0",
    "volumev3": "/cinder/v3",
}
BY_KEY = {
    "url": "http://127.0.0.1:9/",
    "method": "GET",
    "start_cidr": "10.2.0.0/24",
    "subnet_cidr_start": "10.2.0.0/24",
}


@pytest.fixture(scope="module", autouse=True)
def _types():
    @types.configure(name="known_late")
    class KnownLate(types.ResourceType):
        def pre_process(self, *, resource_spec: Any, config: Any, output_type: Any):
            return resource_spec

    @types.configure(name="known_early")
    class KnownEarly(KnownLate):
        preview = KnownLate.pre_process

    yield
    KnownLate.unregister()
    KnownEarly.unregister()


@pytest.fixture
def env(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with FakeCloud() as cloud:
        for kind, path in SERVICES.items():
            cloud.service(kind, path)
        cloud.collection("/nova/v2.1/flavors", owner="").add(id="1", name="x", ram=1, disk=1)
        images = cloud.collection("/glance/v2/images", one="", owner="")
        images.add(id="1", name="x", status="active", visibility="public")
        yield cloud.env("admin")


def examples(wanted, key=""):
    """Values for a schema, each with the path of one place in it. Together they reach all."""
    wanted = wanted if isinstance(wanted, dict) else {}
    kinds = wanted.get("type", ())
    if "x-resource-type" in wanted:
        return  # $resource replaces the binding, so there is no written value to compare with
    if branches := wanted.get("anyOf") or wanted.get("oneOf"):
        for branch in branches:
            yield from examples(branch, key)
        return
    if kinds == "null":
        return
    whole = least(wanted, key)
    yield whole, ()
    if not wanted.keys() & {"type", "enum", "const"} and key != "nova":  # it takes anything
        yield {"a": ["x"]}, ("a", 0)
    if isinstance(whole, dict):
        parts = dict(wanted.get("properties", {}))
        if others := wanted.get("additionalProperties", not parts):
            parts["nova"] = others
        parts.pop("cleanup", None)  # that of a journey's step, whose keys it repeats
        for name, part in parts.items():
            for value, path in examples(part, name):
                yield {**whole, name: value}, (name, *path)
    elif isinstance(whole, list):
        for at, part in enumerate(wanted.get("prefixItems") or [wanted.get("items")]):
            for value, path in examples(part, key):
                yield [*whole[:at], value, *whole[at + 1 :]], (at, *path)


def least(wanted, key=""):
    """A small value that fits a schema."""
    wanted = wanted if isinstance(wanted, dict) else {}
    if branches := wanted.get("anyOf") or wanted.get("oneOf"):
        return least(branches[0], key)
    if "enum" in wanted or "const" in wanted:
        return wanted.get("enum", [wanted.get("const")])[0]
    kind = wanted.get("type", "string")
    kind = kind if isinstance(kind, str) else kind[0]
    if kind == "object":
        parts = wanted.get("properties", {})
        return {name: least(parts.get(name), name) for name in wanted.get("required", ())}
    if kind == "array":
        parts = wanted.get("prefixItems") or [wanted.get("items")] * wanted.get("minItems", 1)
        return [least(part, key) for part in parts]
    if kind in ("integer", "number"):
        below = wanted.get("exclusiveMaximum", 2)
        return max(wanted.get("minimum", 0), 1 if below > 1 else below / 2)
    return True if kind == "boolean" else BY_KEY.get(key, "x")


def workload(cls, config):
    name, plain = cls.get_fullname(), {"scenario": {"Dummy.dummy": {}}}
    event = {"event": {"unit": "iteration", "at": [1]}}
    if issubclass(cls, Scenario):
        return {"scenario": {name: config}}
    if issubclass(cls, HookAction):
        return {**plain, "hooks": [{"action": {name: config}, "trigger": event}]}
    if issubclass(cls, HookTrigger):
        return {**plain, "hooks": [{"action": {"sys_call": "true"}, "trigger": {name: config}}]}
    key = {"context": "contexts", "runner": "runner"}.get(cls.KIND, "sla")
    return {**plain, key: {name: config}}


def kind_of(cls, whole, config, path):
    """Scenarios that have an argument and their validators in common need one trial of it."""
    if not issubclass(cls, Scenario):
        return cls, str(config), path
    names = {name for name, _, _ in validation.validators_of(cls)}
    readers = frozenset(names - {"required_services", "required_contexts", "required_platform"})
    return readers, str(whole["properties"].get(path[0])), str(config[path[0]]), path


def binds(cls, path):
    """Whether there may be a spec within the place, which a value does away with."""
    whole = resources.input_schema(cls)
    return "x-resource-type" in str(whole.get("properties", {}).get(path[0]) if path else whole)


def refusals(workloads, env):
    """What is said of each workload, by its position."""
    said = [set() for _ in workloads]
    subtasks = [{"title": "t", **each} for each in workloads]
    try:
        api.check_task({"version": 2, "title": "t", "subtasks": subtasks}, env=env)
    except InvalidInput as error:
        for problem in error.problems:
            said[int(problem.where.partition("subtasks[")[2].partition("]")[0])].add(
                problem.message
            )
    return said


@pytest.mark.timeout(300)
@pytest.mark.parametrize("base", [Scenario, Context, ScenarioRunner, SLA, HookAction, HookTrigger])
def test_a_resource_is_judged_as_its_value_would_be(base, env):
    api.load_plugins()
    shipped = [cls for cls in base.get_all() if cls.__module__.startswith("pacenote.")]
    found = {
        kind_of(cls, whole, config, path): (cls, config, path)
        for cls in shipped
        for whole in [resources.input_schema(cls)]
        for config, path in examples(whole)
        if (path or base is not Scenario) and not schema.check(config, whole)
    }
    places = list(found.values())
    assert len(places) >= len(shipped) > 0

    def said_with(type_name):
        def given(config, path):
            value = config
            for key in path:
                value = value[key]
            return schema.replaced(config, {path: {"$resource": {type_name: value}}})

        return refusals([workload(cls, given(config, path)) for cls, config, path in places], env)

    written = refusals([workload(cls, config) for cls, config, _ in places], env)
    assert written.count(set()) > len(places) / 4
    rows = zip(places, written, said_with("known_early"), said_with("known_late"), strict=True)
    # A refused workload is not checked to its end, so only there may the messages differ.
    faults = [
        (cls.get_name(), path, plain, early, late)
        for (cls, _, path), plain, early, late in rows
        if ((early or late) and not plain)
        or (plain and not early and not binds(cls, path))
        or any("$resource" in each or "validator" in each for each in (early | late) - plain)
    ]
    assert faults == []
