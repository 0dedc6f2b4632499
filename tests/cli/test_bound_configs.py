"""A ``$resource`` in the config of a runner, an SLA, a hook or a platform, in every command."""

import json

import jsonschema_rs

PLUGIN = """
from pacenote import types

@types.configure(name="count")
class Count(types.ResourceType):
    def pre_process(self, *, resource_spec: str, config, output_type):
        return len(resource_spec)
"""
THREE = {"$resource": {"count": "abc"}}
WORKLOAD = {
    "scenario": {"Dummy.dummy": {}},
    "runner": {"rps": {"times": THREE, "rps": 100, "timeout": THREE}},
    "sla": {"max_avg_duration": THREE, "failure_rate": {"max": THREE}},
    "hooks": [
        {"action": {"sys_call": "true"}, "trigger": {"event": {"unit": "iteration", "at": [THREE]}}}
    ],
}


def test_a_run_with_bound_configs_is_shown_exported_and_run_again(pacenote):
    pacenote.plugin(PLUGIN)
    assert "3 iterations" in pacenote.start(WORKLOAD, "--tag", "first").stdout
    assert "times: {$resource: {count: abc}}" in pacenote("task", "detailed").stdout
    for kind in ("html", "trends-html", "json", "old-json-results"):
        assert "$resource" in pacenote("task", "export", "--type", kind).stdout
    for kind in ("junit-xml", "csv", "openmetrics"):
        assert "Dummy" in pacenote("task", "export", "--type", kind).stdout
    pacenote("task", "report", "--json", "--out", "first.json")
    assert "3 iterations" in pacenote("task", "restart", "--tag", "second").stdout
    compared = pacenote("task", "compare", "first.json", "second", "--json", code=None)
    (workload,) = json.loads(compared.stdout)["workloads"]
    assert workload["iterations"] == [3, 3]
    assert not [note for note in workload["notes"] if "The input" in note]


def test_the_schema_for_editors_accepts_them(pacenote):
    pacenote.plugin(PLUGIN)
    accepts = jsonschema_rs.validator_for(json.loads(pacenote("task", "schema").stdout)).is_valid
    text = pacenote.write("task.json", WORKLOAD).read_text()
    assert accepts(json.loads(text))
    assert not accepts(json.loads(text.replace('"abc"', "[3]")))
    assert accepts({"Dummy.dummy": [{"runner": {"type": "serial", "times": THREE}}]})


def test_a_file_that_a_spec_names_is_found_beside_the_spec(cli):
    cli.write("lab/user.txt", "ann")
    cli.write("lab/spec.yaml", "shed: {username: {$resource: {file: user.txt}}}")
    made = cli("env", "create", "--name", "lab", "--spec", "lab/spec.yaml", "--json")
    assert json.loads(made.stdout)["spec"] == {"existing@shed": {"username": "ann"}}
