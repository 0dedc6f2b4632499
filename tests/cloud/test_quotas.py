"""Quotas return to what they were. The services' tables tell a default from an equal limit."""

import json
import subprocess

import pytest
from tenancy import QUOTAS, existing_project

from pacenote.errors import PacenoteError

OWN = {
    "nova": {"instances": 7, "ram": 4096},
    "cinder": {"volumes": 7, "backups": 3},
    "neutron": {"network": 7, "router": 3},
    "designate": {"zones": 7, "zone_records": 3},
}
# In each service: one of the project's own limits, and one default.
FIRST = {
    "nova": {"instances": -1, "cores": -1},
    "cinder": {"volumes": -1, "gigabytes": -1},
    "neutron": {"network": -1, "port": -1},
    "designate": {"zones": 70, "zone_recordsets": 70},
}
SECOND = {
    "nova": {"instances": 40, "key_pairs": 40},
    "cinder": {"volumes": 40, "snapshots": 40},
    "neutron": {"network": 40, "subnet": 40},
    "designate": {"zones": 40, "recordset_records": 40},
}
TABLES = {
    "nova": "resource, hard_limit FROM nova_api.quotas WHERE project_id",
    "nova users": "resource, hard_limit FROM nova_api.project_user_quotas WHERE project_id",
    "cinder": "resource, hard_limit FROM cinder.quotas WHERE NOT deleted AND project_id",
    "neutron": "resource, `limit` FROM neutron.quotas WHERE project_id",
    "designate": "resource, hard_limit FROM designate.quotas WHERE tenant_id",
}


def rows(project):
    sql = ";".join(f"SELECT '{name}', {rest} = '{project}'" for name, rest in TABLES.items())
    command = ["mariadb", "--no-defaults", "-h127.0.0.1", "-P15306", "-ulab", "-plab", "-NBe", sql]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {(name, key): int(value) for name, key, value in (each.split("\t") for each in lines)}


def flat(quotas):
    return {(name, key): value for name, limits in quotas.items() for key, value in limits.items()}


def set_limits(cloud, name, path, limits):
    service, root, envelope = QUOTAS[name]
    method, body = ("PUT", {envelope: limits}) if envelope else ("PATCH", limits)
    cloud.call(method, service, f"{root}/{path}", body)


@pytest.fixture
def project(cloud, admin_env, pacenote):
    with existing_project(cloud, admin_env) as project:
        for name, limits in OWN.items():
            set_limits(cloud, name, project.id, limits)
        set_limits(cloud, "nova", f"{project.id}?user_id={project.user}", {"instances": 2})
        project.before = rows(project.id)
        assert project.before == flat(OWN) | {("nova users", "instances"): 2}
        spec = pacenote.write("env.json", json.dumps(project.env_with_admin))
        pacenote("env", "create", "--name", "lab", "--spec", spec)
        yield project


@pytest.mark.parametrize("order", [(0, 1), pytest.param((1, 0), marks=pytest.mark.full)])
def test_overlapping_runs_keep_their_limits_and_the_last_restores(project, begin, order):
    runs = [begin("first", FIRST)]
    assert rows(project.id) == project.before | flat(FIRST)
    runs.append(begin("second", SECOND))
    assert rows(project.id) == project.before | flat(FIRST) | flat(SECOND)

    runs[order[0]].end()
    assert rows(project.id).items() >= flat((FIRST, SECOND)[order[1]]).items()
    runs[order[1]].end()
    assert rows(project.id) == project.before


@pytest.mark.full
def test_runs_that_end_together_restore(project, begin):
    runs = [begin("first", FIRST), begin("second", FIRST)]
    for run in runs:
        run.release()
    for run in runs:
        run.end()
    assert rows(project.id) == project.before


@pytest.mark.full
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_run_that_changes_no_default_overlaps_one_that_does(project, begin, order):
    wanted = [{"neutron": {"network": 30}}, {"neutron": {"port": 30}}]
    runs = [begin("first", wanted[0]), begin("second", wanted[1])]
    runs[order[0]].end()
    assert rows(project.id) == project.before | flat(wanted[order[1]])
    runs[order[1]].end()
    assert rows(project.id) == project.before


def test_cleanup_restores_after_a_crash_and_keeps_an_operators_change(
    project, begin, pacenote, cloud
):
    run = begin("first", FIRST)
    run.crash()
    assert rows(project.id) == project.before | flat(FIRST)
    set_limits(cloud, "neutron", project.id, {"floatingip": 9, "router": 4})

    pacenote("task", "cleanup", run.uuid)
    assert rows(project.id) == project.before | flat({"neutron": {"floatingip": 9, "router": 4}})


@pytest.mark.full
@pytest.mark.parametrize("cleanup_first", [False, True])
def test_a_run_after_a_crash_does_not_take_the_raised_limits_for_the_originals(
    project, begin, pacenote, cleanup_first
):
    crashed = begin("first", FIRST)
    crashed.crash()
    steps = [begin("second", SECOND).end, lambda: pacenote("task", "cleanup", crashed.uuid)]
    for step in reversed(steps) if cleanup_first else steps:
        step()
    assert rows(project.id) == project.before


@pytest.mark.full
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_runs_with_separate_ledgers_restore(project, begin, pacenote, monkeypatch, order):
    runs = [begin("first", {"neutron": {"network": -1, "port": -1}})]
    pacenote.home = pacenote.folder / "other"
    monkeypatch.setenv("PACENOTE_HOME", str(pacenote.home))
    pacenote("env", "create", "--name", "lab", "--spec", "env.json")
    runs.append(begin("second", {"neutron": {"network": -1, "port": 40, "router": 40}}))
    for at in order:
        runs[at].end()
    assert rows(project.id) == project.before


@pytest.mark.full
def test_cleanup_restores_after_a_failure_right_behind_the_reset(project, pacenote, relay):
    def fail_after_reset(request, forward):
        failing = request.startswith("PUT") and relay.times("DELETE /neutron")
        return (500, {}, b"") if failing else forward()

    forward_all, relay.meddle = relay.meddle, fail_after_reset
    env = {"openstack": project.env_with_admin["openstack"]}
    env["openstack"]["api_info"] = relay.env["openstack"]["api_info"]
    spec = pacenote.write("relayed.json", json.dumps(env))
    pacenote("env", "create", "--name", "relayed", "--spec", spec)
    task = {"scenario": {"Dummy.openstack": {}}, "contexts": {"quotas": {"neutron": {"port": -1}}}}
    assert pacenote.start(task, code=None).returncode
    assert ("neutron", "router") not in rows(project.id)

    relay.meddle = forward_all
    pacenote("task", "cleanup", pacenote.last_run().task.uuid)
    assert rows(project.id) == project.before


@pytest.mark.full
def test_a_limit_equal_to_its_default_survives_if_no_default_is_changed(project, pacenote, cloud):
    default = cloud.call("GET", "network", f"/quotas/{project.id}/default")["quota"]["port"]
    set_limits(cloud, "neutron", project.id, {"port": default})
    quotas = {"neutron": {"network": -1}}
    pacenote.start({"scenario": {"Dummy.openstack": {}}, "contexts": {"quotas": quotas}})
    assert rows(project.id) == project.before | {("neutron", "port"): default}


@pytest.mark.full
@pytest.mark.parametrize("contexts", [{}, {"quotas": FIRST}], ids=["alone", "with the context"])
def test_the_scenarios_restore(project, pacenote, contexts):
    names = ["nova_update", "nova_update_and_delete", "cinder_update", "cinder_update_and_delete"]
    for name in [*names, "neutron_update"]:
        pacenote.start({"scenario": {f"Quotas.{name}": {}}, "contexts": contexts})
        assert rows(project.id) == project.before, name


@pytest.mark.full
def test_cleanup_restores_what_a_killed_scenario_changed(project, pacenote):
    runner = {"constant": {"times": 200, "concurrency": 1}}
    task = pacenote.write(
        "task.json", {"scenario": {"Quotas.nova_update_and_delete": {}}, "runner": runner}
    )
    run = pacenote.spawn("task", "start", task)
    pacenote.wait_until(lambda: ("nova users", "instances") not in rows(project.id))
    run.kill()
    run.wait()
    pacenote("task", "cleanup", pacenote.last_run().task.uuid)
    assert rows(project.id) == project.before


@pytest.mark.parametrize("crash", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_temporary_project_leaves_no_rows(admin_env, pacenote, begin, footprint, crash):
    spec = pacenote.write("env.json", json.dumps(admin_env))
    pacenote("env", "create", "--name", "lab", "--spec", spec)
    run = begin("first", FIRST, users={"tenants": 1})
    (id,) = footprint.ids("keystone.project")
    assert rows(id) == flat(FIRST)
    if crash:
        run.crash()
        pacenote("task", "cleanup", run.uuid)
    else:
        run.end()
    assert rows(id) == {}


@pytest.mark.full
def test_a_limit_that_is_refused_restores_the_others(project, pacenote, cloud):
    cloud.call("POST", "network", "/networks", {"network": {"project_id": project.id}})
    quotas = FIRST | {"neutron": {"port": -1, "network": 0}}
    task = {"scenario": {"Dummy.openstack": {}}, "contexts": {"quotas": quotas}}
    done = pacenote.start(task, code=None)
    assert done.returncode and "already used" in " ".join(done.output.split())
    assert rows(project.id) == project.before


def test_without_an_admin_the_task_is_refused(user_env, run_task):
    task = {"scenario": {"Dummy.openstack": {}}, "contexts": {"quotas": FIRST}}
    with pytest.raises(PacenoteError, match="admin"):
        run_task(task, env=user_env)
