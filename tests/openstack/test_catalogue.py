"""Pacenote has what it promises of Rally's plugins, and a task on the lab tries each of them."""

import ast
import csv
import inspect
import json
import re
from pathlib import Path

import pytest
import yaml

from pacenote._core import schema
from pacenote._core.reports.plugin_manual import input_of
from pacenote.context import Context
from pacenote.scenario import Scenario

ROOT = Path(__file__).parents[2]
CATALOGUE = ROOT.parent / "shared/rally/catalogue.tsv"
REQUIRED = inspect.Parameter.empty

# Rally documents 5 and deletes 10.
OTHER_DEFAULTS = {("CinderVolumes.modify_volume_metadata", "deletes"): 10}
# Rally's set-up fails without these, though the catalogue does not mark them.
UNSTATED_NEEDS = {("images", "image_url"), ("flavors", "name"), ("flavors", "ram")}
# Its iterations fail without these, unless a context that is not provided makes the image.
UNSTATED_NEEDS |= {("VMTasks.boot_runcommand_delete", key) for key in ("command", "image")}
UNSTATED_NEEDS |= {("VMTasks.dd_load_test", "image")}
# It needs an existing zone, so a test in tests/cloud runs it.
TRIED_ELSEWHERE = {"DesignateBasic.list_recordsets"}


def promised(kind):
    if not CATALOGUE.exists():
        pytest.skip("Rally's catalogue is not beside the repository.")
    ours = {cls.get_name() for cls in {"scenario": Scenario, "context": Context}[kind].get_all()}
    with CATALOGUE.open(newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        found = {
            row["name"]: row["arguments"]
            for row in rows
            if row["kind"] == kind and (row["build"] == "yes" or row["name"] in ours)
        }
    assert found
    return found


def parameters(signature):
    """Each name's default, in order, and whether other names pass too."""
    arguments = ast.parse(f"def run({signature}): ...").body[0].args
    defaults = [ast.literal_eval(each) for each in arguments.defaults]
    defaults = [REQUIRED] * (len(arguments.args) - len(defaults)) + defaults
    named = dict(zip((each.arg for each in arguments.args), defaults, strict=True))
    return named, arguments.kwarg is not None


def test_scenarios_take_rallys_arguments_with_its_defaults():
    faults = []
    for name, signature in promised("scenario").items():
        cls = Scenario.get(name)
        ours = inspect.signature(cls.run).parameters
        theirs, takes_more = parameters(signature)
        theirs |= {key: REQUIRED for owner, key in UNSTATED_NEEDS if owner == name}
        for key, default in theirs.items():
            expected = OTHER_DEFAULTS.get((name, key), default)
            if key not in {row.name for row in rows_of(cls)}:
                faults.append(f"{name} lacks {key}")
            # A key of the scenario's **options has no default that could be read here.
            elif key in ours and expected not in (REQUIRED, ours[key].default):
                faults.append(f"{name}: {key} is {ours[key].default!r}, not {expected!r}")
        needed = {row.name for row in rows_of(cls) if row.required}
        faults += [f"{name} needs {key}" for key in needed if theirs.get(key) is not REQUIRED]
        if takes_more and not any(each.kind is each.VAR_KEYWORD for each in ours.values()):
            faults.append(f"{name} passes no other arguments on")
    assert faults == []


def test_contexts_take_rallys_keys_with_its_defaults():
    faults = []
    for name, keys in promised("context").items():
        cls = Context.get(name)
        if keys.startswith("[list of "):
            assert input_of(cls)[1]["type"] == "array", name
            keys = keys.removeprefix("[list of ").removesuffix("]").removesuffix("values")
        keys = keys.removesuffix("<pattern keys>").replace("(required)", "=...")
        accepted = input_of(cls)[1]
        ours = {row.name: row for row in schema.schema_rows(accepted.get("items", accepted))}
        for key, default in re.findall(r"(\w+)(?:=(\{.*?\}|[^,]+))?", keys):
            if key not in ours:
                faults.append(f"{name} lacks {key}")
            elif ours[key].required and default != "..." and (name, key) not in UNSTATED_NEEDS:
                faults.append(f"{name} needs {key}")
            elif default not in ("", "...") and cls.with_defaults({}).get(key) != ast.literal_eval(
                default
            ):
                faults.append(f"{name}: {key} is not {default}")
    assert faults == []


def test_every_released_argument_is_still_taken_with_its_default():
    """released_arguments.tsv has each plugin's arguments. Add to it, and never change a line."""
    faults = []
    for line in Path(__file__).with_name("released_arguments.tsv").read_text().splitlines():
        kind, name, *released = line.split("\t")
        today = arguments_of({"scenario": Scenario, "context": Context}[kind].get(name))
        faults += [f"{name} no longer takes {each}" for each in set(released) - set(today)]
        faults += [f"{name} now needs {each}" for each in {*today} - {*released} if each[-1] == "!"]
    assert faults == []


def arguments_of(cls):
    """Each as ``name``, ``name=default``, or ``name!`` if it is required."""
    accepted = input_of(cls)[1]
    accepted = accepted.get("items", accepted)
    defaults = cls.with_defaults({}) if issubclass(cls, Context) else {}
    found = []
    for name, member in accepted.get("properties", {}).items():
        default = defaults.get(name, member.get("default"))
        if default is not None:
            name += f"={json.dumps(default)}"
        found.append(f"{name}!" if name in accepted.get("required", ()) else name)
    return found


def rows_of(cls):
    return [row for row in schema.schema_rows(input_of(cls)[1]) if row.depth == 0]


@pytest.mark.parametrize(("base", "key"), [(Scenario, "scenario"), (Context, "contexts")])
def test_each_plugin_is_in_a_task_for_the_lab(base, key):
    tried = {
        name
        for file in (ROOT / "tests/cloud/tasks").glob("*.yaml")
        for subtask in yaml.safe_load(file.read_text())["subtasks"]
        for workload in subtask.get("workloads", [subtask])
        for name in workload.get(key, ())
    }
    ours = {
        cls.get_name() for cls in base.get_all() if cls.__module__.startswith("pacenote.openstack.")
    }
    assert ours
    assert sorted(ours - tried - TRIED_ELSEWHERE) == []
