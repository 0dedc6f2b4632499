"""The examples of docs/openstack.md."""

import re
from pathlib import Path

import pytest
import yaml

PAGE = (Path(__file__).parents[2] / "docs/openstack.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


FIRST_TASK, SPEC, VERSIONS, PLUGINS_TASK = blocks("yaml")


@pytest.mark.full
def test_the_first_task_with_the_settings_and_versions(pacenote, footprint):
    task = yaml.safe_load(FIRST_TASK)
    task["subtasks"][0]["contexts"] |= yaml.safe_load(VERSIONS)
    pacenote.write("task.yaml", task)
    pacenote.write(pacenote.home / "pacenote.conf", *blocks("ini"))
    for line in blocks("sh")[0].splitlines()[1:]:
        pacenote(*line.partition("#")[0].split()[1:], env={"OS_CLOUD": "lab-admin"})
    assert len(footprint.ids("keystone.project")) == 2
    assert "nova_server_boot_timeout = 600" in pacenote("plugin", "settings").stdout


def test_the_spec_and_the_scenario(pacenote, footprint, cloud):
    pacenote.write("env.yaml", re.sub("https://.*", cloud.auth["auth_url"], SPEC))
    pacenote("env", "create", "--name", "cloud", "--spec", "env.yaml")
    pacenote.write("plugins/ports.py", *blocks("python"))
    pacenote(
        "--plugin-paths", "plugins", "task", "start", pacenote.write("task.yaml", PLUGINS_TASK)
    )
    assert footprint.ids("nova.server")
    assert footprint.ids("keystone.project") == set()
