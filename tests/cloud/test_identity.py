"""Existing users keep their roles and credentials, and new secrets are written nowhere."""

import base64
import json
import re
import uuid

import pytest
from tenancy import existing_project

from pacenote.errors import InvalidWorkload


def task(*scenarios, **more):
    workloads = [{"scenario": {name: {}}, **more} for name in scenarios]
    return {"version": 2, "title": "test", "subtasks": [{"title": "test", "workloads": workloads}]}


@pytest.fixture
def project(cloud, admin_env):
    with existing_project(cloud, admin_env) as project:
        path = f"/projects/{project.id}/users/{project.user}/roles"
        project.roles = lambda: {role["name"] for role in cloud.records("identity", path, "roles")}
        yield project


@pytest.fixture
def borrow(project, pacenote, begin):
    """Starts a run that wants a role which the user has, and one which it lacks."""
    spec = pacenote.write("env.json", json.dumps(project.env_with_admin))
    pacenote("env", "create", "--name", "lab", "--spec", spec)
    return lambda name: begin(name, {}, roles=["Member", "reader"])


@pytest.mark.parametrize("order", [(0, 1), pytest.param((1, 0), marks=pytest.mark.full)])
def test_the_last_of_overlapping_runs_revokes_a_role(project, borrow, order):
    runs = [borrow("first"), borrow("second")]
    runs[order[0]].end()
    assert project.roles() == {"member", "reader"}
    runs[order[1]].end()
    assert project.roles() == {"member"}


@pytest.mark.full
def test_runs_that_end_together_revoke_a_role(project, borrow):
    runs = [borrow("first"), borrow("second")]
    for run in runs:
        run.release()
    for run in runs:
        run.end()
    assert project.roles() == {"member"}


@pytest.mark.full
def test_cleanup_revokes_a_role_unless_a_live_run_needs_it(project, borrow, pacenote):
    crashed, live = borrow("first"), borrow("second")
    crashed.crash()
    pacenote("task", "cleanup", crashed.uuid)
    assert project.roles() == {"member", "reader"}
    live.crash()
    pacenote("task", "cleanup", live.uuid)
    assert project.roles() == {"member"}


def test_roles_are_checked_before_the_load(run_task, passing, admin_env, user_env):
    def wanting(role):
        return task("Authenticate.keystone", contexts={"roles": [role]})

    with pytest.raises(InvalidWorkload, match="Did you mean 'member'"):
        run_task(wanting("membr"), env=admin_env)
    with pytest.raises(InvalidWorkload, match=r"lacks the role 'admin'.*needs an admin account"):
        run_task(wanting("admin"), env=user_env)
    assert run_task(wanting("Member"), env=user_env).passed


@pytest.mark.full
def test_deleting_a_role_spares_its_holders_application_credentials(project, passing):
    from keystoneauth1 import session
    from keystoneauth1.identity import v3

    spec = project.env["openstack"]
    own = session.Session(v3.Password(spec["auth_url"], **spec["users"][0]))
    url = f"{spec['auth_url']}/users/{project.user}/application_credentials"
    own.post(
        url, json={"application_credential": {"name": "theirs", "roles": [{"name": "member"}]}}
    )

    names = ("add_and_remove_user_role", "create_add_and_list_user_roles")
    passing(task(*(f"KeystoneBasic.{name}" for name in names)), env=project.env_with_admin)

    assert project.roles() == {"member"}
    assert len(own.get(url).json()["application_credentials"]) == 1


@pytest.mark.parametrize("lost", [pytest.param(False, marks=pytest.mark.full), True])
def test_a_users_own_ec2_credentials_survive(project, cloud, relay, run_task, lost):
    path, theirs = f"/users/{project.user}/credentials/OS-EC2", set()

    def add_their_own():
        answer = cloud.call("POST", "identity", path, {"tenant_id": project.id})
        theirs.add(answer["credential"]["access"])

    def meddle(request, forward):
        answer = forward()
        if not re.match("POST .*/credentials", request):
            return answer
        assert answer[0] == 201
        add_their_own()  # at the worst moment
        return None if lost else answer

    add_their_own()
    relay.meddle = meddle
    url = relay.env["openstack"]["auth_url"]
    env = {"openstack": {**project.env["openstack"], "api_info": {"keystone": {"endpoint": url}}}}
    names = ("create_and_list_ec2credentials", "create_and_delete_ec2credential")
    run = run_task(task(*(f"KeystoneBasic.{name}" for name in names)), env=env)

    assert [(each.summary.failed, each.leftovers) for each in run.workloads] == [(lost, ())] * 2
    assert len(theirs) == 3
    assert {each["access"] for each in cloud.records("identity", path, "credentials")} == theirs


@pytest.mark.full
def test_only_authentication_scenarios_log_in_while_timed(relay, run_task):
    thrice = {"runner": {"constant": {"times": 3}}}
    others = task(
        "KeystoneBasic.create_and_delete_ec2credential", "DesignateBasic.list_zones", **thrice
    )
    assert run_task(others, env=relay.env).passed
    assert len(relay.times("POST /keystone/v3/auth")) == 1
    for scenario in (
        {"Authenticate.keystone": {}},
        {"Authenticate.validate_neutron": {"repetitions": 2}},
    ):
        relay.seen.clear()
        assert run_task({"scenario": scenario, **thrice}, env=relay.env).passed
        assert len(relay.times("POST /keystone/v3/auth")) == 1 + 3
    assert len(relay.times("GET /neutron/v2.0/networks")) == 6


@pytest.mark.full
@pytest.mark.parametrize("echoed", [False, True])
def test_new_secrets_are_written_nowhere(project, relay, pacenote, footprint, echoed):
    """Not even if a service refuses them, and quotes them in its answer."""
    made = []

    def meddle(request, forward):
        text = relay.body.decode().replace("\\", "")
        found = re.findall(r'"(?:password|secret|payload)": ?"([^"]+)"', text)
        made.extend(found)
        if found and echoed:
            return 400, {}, json.dumps({"message": f"{found[0]} will not do"}).encode()
        return forward()

    relay.meddle = meddle
    root = relay.env["openstack"]["auth_url"].removesuffix("/keystone")
    apis = {name: {"endpoint": f"{root}/{name}"} for name in ("keystone", "barbican")}
    env = {"openstack": {**project.env_with_admin["openstack"], "api_info": apis}}
    pacenote("env", "create", "--name", "lab", "--spec", pacenote.write("e.json", json.dumps(env)))
    scenarios = task(
        "KeystoneBasic.create_user_update_password",
        "KeystoneBasic.create_and_list_ec2credentials",
        "BarbicanSecrets.create_and_list",
    )
    file = pacenote.write("task.json", scenarios)
    output = pacenote("--debug", "task", "start", file, code=None).output
    output += pacenote("task", "report", "--json").output

    assert len(made) == 3
    assert [each.summary.failed for each in pacenote.last_run().workloads] == [echoed] * 3
    assert ("*** will not do" in output) == echoed
    files = (each.read_bytes() for each in pacenote.home.rglob("*") if each.is_file())
    written = output.encode() + b"".join(files)
    assert not [each for each in made if each.encode() in written]
    assert base64.b64decode(made[2]) not in written


@pytest.mark.full
def test_a_name_that_is_taken_fails_and_its_bearer_stays(run_task, admin_env, cloud, footprint):
    name = f"taken-{uuid.uuid4().hex}"
    role = cloud.call("POST", "identity", "/roles", {"role": {"name": name}})["role"]
    try:
        scenario = {"KeystoneBasic.create_and_get_role": {"name": name}}
        (workload,) = run_task({"scenario": scenario}, env=admin_env).workloads
        assert "409" in workload.summary.errors[0].messages[0][0]
    finally:
        cloud.call("DELETE", "identity", f"/roles/{role['id']}")  # raises if it is gone
