"""What a newcomer gets wrong is answered with what to try, and never with Python's own words."""

import csv
from pathlib import Path

import pytest

from pacenote._core import registry
from pacenote.context import Context
from pacenote.errors import PluginNotFound
from pacenote.scenario import Scenario

CATALOGUE = Path(__file__).parents[3] / "shared" / "rally" / "catalogue.tsv"
TASK = {"Dummy.dummy": [{}]}


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        (
            "task start a.yaml --debug",
            "--debug comes before the command: pacenote --debug ... task",
        ),
        ("--config-file file task list", "file:1: expected a [section]"),
        ("--config-file . task list", "Cannot read the settings in .: Is a directory."),
        ("task status \udcff", "holds bytes that are not UTF-8"),
        ("task start .", "cannot read the file: Is a directory"),
        ("plugin show ZaqarBasic.create_queue", "does not cover Zaqar"),
    ],
)
def test_a_wrong_command_line(pacenote, line, answer):
    pacenote.write("file", "text\n")
    done = pacenote(*line.split(), code=None)
    assert done.returncode
    assert answer in done.stderr


def test_a_home_that_cannot_be_written(pacenote):
    env = {"PACENOTE_HOME": str(pacenote.write("file", "") / "home")}
    assert "PACENOTE_HOME" in pacenote.start(TASK, env=env, code=1).stderr
    assert "PACENOTE_HOME" in pacenote("env", "create", "--name", "a", env=env, code=1).stderr


def test_names_that_are_not_ascii_in_an_ascii_locale(pacenote):
    task = pacenote.write("папка/é.json", TASK)
    pacenote("task", "start", task, "--tag", "é", env={"LC_ALL": "C"})
    pacenote("task", "report", "--out", "папка/é.html", env={"LC_ALL": "C"})
    assert pacenote.last_run().task.tags == ("é",)


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ('@scenario.configure(name="A.b")\ndef b(): pass', "must be a class that inherits"),
        ("@scenario.configure\nclass B(scenario.Scenario): pass", 'configure(name="...")'),
    ],
)
def test_a_plugin_that_is_declared_wrongly(pacenote, source, answer):
    pacenote.plugin(f"from pacenote import scenario\n{source}\n")
    assert answer in pacenote("plugin", "list", "A.b").stderr


def test_a_task_that_names_what_only_rally_has(pacenote):
    task = {"NeutronBGPVPN.create_and_list_bgpvpns": [{"context": {"lbaas@openstack": {}}}]}
    answer = pacenote.start(task, code=114).stderr
    assert answer.count("is not provided. Rally has it") == 2
    assert "Did you mean" not in answer


def test_nothing_that_is_provided_is_said_not_to_be():
    for base in (Scenario, Context):
        provided = {cls.get_name() for cls in base.get_all(allow_hidden=True)}
        assert not [name for name in provided if registry.why_not_provided(base, name)]
    with pytest.raises(PluginNotFound, match="Did you mean"):
        Scenario.get("NovaServers.boot_and_delete_servers")


@pytest.mark.skipif(not CATALOGUE.exists(), reason="Rally's catalogue is not beside the checkout")
def test_each_of_rallys_names_is_provided_or_explained():
    with CATALOGUE.open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for base in (Scenario, Context):
        provided = {cls.get_name() for cls in base.get_all(allow_hidden=True)}
        for name in {row["name"] for row in rows if row["kind"] == base.KIND} - provided:
            with pytest.raises(PluginNotFound, match="is not provided"):
                base.get(name)
