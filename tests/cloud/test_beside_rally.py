"""Plugins on rally-openstack's own modules, with Rally and Pacenote in one environment.

The first run makes that environment in build/. BESIDE_RALLY names one that exists already.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
ARGS = {
    "image": {"name": "cirros-0.6.2-x86_64-disk"},
    "flavor": {"name": "m1.tiny"},
    "memory": {"name": "m1.tiny"},
}
# Rally's own helpers sleep for seconds before and between their polls.
QUICK = """
    [openstack]
    nova_server_boot_prepoll_delay = 0
    nova_server_boot_poll_interval = 0.3
    cinder_volume_create_prepoll_delay = 0
    cinder_volume_create_poll_interval = 0.3
"""


@pytest.fixture(scope="session")
def environment():
    if given := os.environ.get("BESIDE_RALLY"):
        return Path(given)
    folder = ROOT / "build/beside-rally"
    if not (folder / "bin/pacenote").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        packages = ["rally==5.1.1", "rally-openstack==4.1.0", "--editable", ROOT]
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
    return folder


@pytest.fixture
def beside(environment, pacenote, admin_env, user_env, footprint):
    """The command, with the pack, in an env that has an admin and an existing user."""
    pacenote.program = str(environment / "bin/pacenote")
    pacenote.plugin(Path(__file__).with_name("rally_pack.py").read_text())
    pacenote.write(pacenote.home.parent / ".rally/rally.conf", QUICK)
    spec = {"openstack": admin_env["openstack"] | user_env["openstack"]}
    pacenote("env", "create", "--name", "lab", "--spec", pacenote.write("env.json", spec))
    return pacenote


def test_helpers_contexts_types_and_managers(beside):
    contexts = {"noted_users": {"users_per_tenant": 1}, "counted_network": {"router": {}}}
    runner = {"type": "constant", "times": 2, "concurrency": 2}
    task = {
        "Pack.build": [{"args": ARGS, "context": contexts, "runner": runner}],
        "Pack.group": [{"context": {"counted_network": {"router": {}}}}],
    }
    output = beside.start(task, timeout=300).output
    built, _ = beside.last_run().workloads
    assert {action.path[0] for action in built.summary.actions} >= {
        "nova.boot_server",
        "neutron.create_port",
        "cinder_v3.create_volume",
    }
    assert re.search(r"^token \*+ \*+$", output, re.MULTILINE)
    assert "WARNING" not in output


@pytest.mark.parametrize("users", [{}, {"noted_users": {"users_per_tenant": 1}}])
def test_cleanup_after_a_kill(beside, footprint, users):
    workload = {"args": ARGS | {"hang": True}, "context": users | {"counted_network": {}}}
    run = beside.spawn("task", "start", beside.write("task.json", {"Pack.build": [workload]}))
    beside.wait_until(lambda: (beside.folder / "built").exists() or run.poll() is not None, 300)
    run.kill()
    assert (beside.folder / "built").exists(), run.stdout.read()
    run.wait()
    assert {"servers", "networks", "volumes", "floatingips"} <= {
        each.kind for each in footprint.leftovers()
    }
    beside("task", "cleanup", timeout=300)


@pytest.fixture
def jars(beside):
    (folder := beside.folder / "jars").mkdir()
    return folder


def test_names_in_a_helpers_format(beside, jars, footprint):
    beside.start({"Pack.helped": [{}]})
    assert not footprint.leftovers()
    assert [jar.name[4:] for jar in jars.iterdir()] == ["stranger"]


@pytest.mark.parametrize("users", [{}, {"noted_users": {"users_per_tenant": 1}}])
def test_what_a_manager_cannot_delete_fails_the_workload(beside, jars, users):
    workloads = [{"context": users | {"jars": {"jam": "plum"}}}, {"args": {"jam": "fig"}}]
    output = " ".join(beside.start({"Pack.helped": workloads}, code=2).output.split())
    left = [jar for jar in jars.iterdir() if "stranger" not in jar.name]
    assert sorted(jar.read_text() for jar in left) == ["fig", "plum"]
    assert output.count("FAIL leftovers") == 2 and "FAIL cleanup" not in output
    assert (beside.folder / "went-on").exists()
    for jar in left:
        assert f"Cannot delete the shelf.jars {jar.name}" in output
        jar.write_text("")
    beside("task", "cleanup")
    assert not any(jar.exists() for jar in left)


def test_a_manager_that_cannot_list_fails_the_workload(beside, jars):
    (beside.folder / "dark").touch()
    output = beside.start({"Dummy.openstack": [{"context": {"jars": {}}}]}, code=2).output
    assert "Cannot list the shelf.jars: RuntimeError: too dark" in " ".join(output.split())
