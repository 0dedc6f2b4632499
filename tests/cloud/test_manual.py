"""The examples of docs/openstack.md and docs/openstack-plugins.md, on a real cloud."""

import re
from pathlib import Path

import pytest
import yaml

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language, page="openstack.md"):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


FIRST_TASK, SPEC, USERS, NAMES, VERSIONS = blocks("yaml")
(PLUGINS_TASK,) = blocks("yaml", "openstack-plugins.md")
SCENARIO, *_ = blocks("python", "openstack-plugins.md")


@pytest.mark.full
def test_the_first_task_with_the_settings_and_versions(pacenote, footprint):
    task = yaml.safe_load(FIRST_TASK)
    task["subtasks"][0]["contexts"] |= yaml.safe_load(VERSIONS + USERS)
    pacenote.write("task.yaml", task)
    pacenote.write(pacenote.home / "pacenote.conf", *blocks("ini"))
    for line in blocks("sh")[0].splitlines()[1:]:
        pacenote(*line.partition("#")[0].split()[1:], env={"OS_CLOUD": "lab-admin"})
    assert len(footprint.ids("keystone.project")) == 2
    assert "nova_server_boot_timeout = 600" in pacenote("plugin", "settings").stdout


@pytest.mark.full
def test_the_task_with_names(pacenote, footprint):
    pacenote("task", "start", pacenote.write("task.yaml", NAMES))
    resolved = {each.argument: each for each in pacenote.last_run().workloads[0].resolutions}
    assert {match.id for match in resolved["key_name"].matches} == footprint.ids("nova.keypair")


def test_the_spec_and_the_scenario(pacenote, footprint, cloud):
    pacenote.write("env.yaml", re.sub("https://.*", cloud.auth["auth_url"], SPEC))
    pacenote("env", "create", "--name", "cloud", "--spec", "env.yaml")
    pacenote.write("plugins/ports.py", SCENARIO)
    pacenote(
        "--plugin-paths", "plugins", "task", "start", pacenote.write("task.yaml", PLUGINS_TASK)
    )
    assert footprint.ids("nova.server")
    assert footprint.ids("keystone.project") == set()
