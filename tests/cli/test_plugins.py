"""Plugin look-up, the generated documents, and the program's own options."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest

REFERENCE = Path(__file__).parents[2] / "docs" / "plugin-reference.md"


def test_plugins_are_listed_and_shown(cli, rows):
    assert rows(cli("plugin", "list", "PAINT").stdout) == [
        {
            "Plugin base": "Scenario",
            "Name": "Test.paint",
            "Platform": "default",
            "Title": "Paint a wall.",
        }
    ]
    found = json.loads(cli("plugin", "list", "--plugin-base", "SLA", "--json").stdout)
    assert {each["base"] for each in found} == {"SLA"}
    page = cli("plugin", "show", "paint").stdout
    assert "colour  colour spec, required" in page
    assert "coats  int, default 2\n      how often to go over it" in page
    assert "Spec: str" in cli("plugin", "show", "--name", "colour").stdout
    assert "Test.paint" in cli("plugin", "show", "Test.piant", code=211).stderr
    assert "Test.wait" in cli("plugin", "show", "Test.", code=213).stdout


@pytest.mark.parametrize("route", ["flag", "PACENOTE_PLUGIN_PATHS", "RALLY_PLUGIN_PATHS"])
def test_plugin_paths(pacenote, route):
    for name in "abc":
        pacenote.write(
            f"{name}/mine_{name}.py",
            f"""
            from pacenote import scenario

            @scenario.configure(name="Mine.{name}")
            class Mine(scenario.Scenario):
                def run(self): ...
            """,
        )
    flags, env = (["--plugin-paths", "b,c"], {}) if route == "flag" else ([], {route: "b, c,"})
    done = pacenote("--plugin-paths", "a", *flags, "plugin", "list", "Mine.", "--json", env=env)
    assert len(json.loads(done.stdout)) == 3


def test_settings_come_from_the_named_file(pacenote):
    pacenote.write("my.conf", "[DEFAULT]\nresource_timeout = 7\nhook_timeout = soon\n")
    words = ("plugin", "settings", "resource_timeout", "--json")
    found = json.loads(pacenote("--config-file", "my.conf", *words).stdout)[0]
    assert (found["value"], found["file"]) == (7, "my.conf")
    assert "no.conf" in pacenote("--config-file", "no.conf", *words, code=1).stderr


def test_the_reference_is_current(pacenote):
    generated = pacenote("plugin", "reference", "--built-in").stdout
    command = "pacenote plugin reference --built-in > docs/plugin-reference.md"
    current = generated == REFERENCE.read_text(encoding="utf-8")
    assert current, f"Run: {command}"


def test_the_schema_knows_the_plugins_and_bindings(cli):
    schema = json.loads(cli("task", "schema").stdout)
    jsonschema_rs.meta.validate(schema)
    accepts = jsonschema_rs.validator_for(schema).is_valid

    def in_both_formats(**args):
        v2 = {
            "version": 2,
            "title": "",
            "subtasks": [{"title": "", "scenario": {"Test.paint": args}}],
        }
        return accepts(v2), accepts({"Test.paint": [{"args": args}]})

    assert all(in_both_formats(colour="gr", coats=1))
    assert all(in_both_formats(colour="gr", coats={"$resource": {"colour": "gr"}}))
    assert not any(in_both_formats(colour="gr", coats={"$resource": {"colour": [1]}}))
    assert not any(in_both_formats(colour="gr", coats="two"))
    assert not any(in_both_formats(colour="gr", cotes=1))


def test_init_writes_a_demo_that_passes_and_overwrites_nothing(pacenote):
    journey, _, tour = pacenote("init", "my demo").stdout.splitlines()[-3:]
    for command in (journey, tour):
        assert "PASSED" in pacenote(*shlex.split(command)[1:]).stdout
    mine = pacenote.write("my demo/task.yaml", "mine")
    pacenote("init", "my demo", code=1)
    assert mine.read_text() == "mine"


def test_the_shell_completes_commands_and_names(pacenote):
    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        out = pacenote(env={"_PACENOTE_COMPLETE": "bash_complete", **words}).stdout
        return [each.partition(",")[2] for each in out.split()]

    assert "_PACENOTE_COMPLETE=bash_complete" in pacenote("completion", "bash").stdout
    assert completions("pacenote task sta") == ["start", "status"]
    pacenote("env", "create", "--name", "staging")
    assert completions("pacenote task start --env st") == ["staging"]


def test_what_is_no_command_is_said_plainly(pacenote):
    assert "Tempest" in pacenote("verify", "start", "--pattern", "x", code=1).stderr
    assert "Did you mean 'start'?" in pacenote("task", "strat", code=2).stderr


def test_listing_plugins_imports_no_heavy_library(pacenote):
    command = [sys.executable, "-X", "importtime", "-m", "pacenote", "plugin", "list"]
    done = subprocess.run(command, cwd=pacenote.folder, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "jinja2", "keystoneauth1", "openstack", "boto3", "ray"}
