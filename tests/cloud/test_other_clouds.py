"""Cleanup on a cloud with a password policy, a service that is down, or clones of snapshots."""

import uuid

import pytest
from alterations import password_policy, stopped

BEYOND_AN_ADMIN = """
    import pathlib, time
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.hold", services=["nova", "swift", "barbican", "designate"])
    class Hold(OpenStackScenario):
        def run(self):
            clients = self.clients
            clients.nova.create_keypair()
            clients.nova.send("POST", "/os-keypairs", {"keypair": {"name": "stray"}})
            clients.swift.upload_object(clients.swift.create_container(), 1)
            clients.swift.send("PUT", "/stray")
            clients.barbican.create_secret(b"text")
            clients.designate.create_zone()
            clients.heat.create_stack({"heat_template_version": "2018-08-31"})
            pathlib.Path("ready").touch()
            time.sleep(100)
"""
CLONES = """
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.clones", services=["cinder"])
    class Clones(OpenStackScenario):
        def run(self, delete=False):
            cinder = self.clients.cinder
            volume = cinder.create_volume(1)
            for _ in range(2):
                snapshot = cinder.create_snapshot(volume["id"])
                volume = cinder.create_volume(1, snapshot_id=snapshot["id"])
            if delete:
                cinder.delete_snapshot(snapshot["id"])
"""
STACK = {"HeatStacks.create_and_delete_stack": {"template_path": "empty.yaml"}}


def crash(pacenote, **contexts):
    pacenote.plugin(BEYOND_AN_ADMIN)
    task = pacenote.write("task.json", {"scenario": {"Test.hold": {}}, "contexts": contexts})
    run, ready = pacenote.spawn("task", "start", task), pacenote.folder / "ready"
    pacenote.wait_until(lambda: ready.exists() or run.poll() is not None)
    assert ready.exists(), run.stdout.read()
    run.kill()
    run.wait()


@pytest.mark.full
def test_temporary_users_meet_a_password_policy(pacenote, footprint):
    with password_policy():
        pacenote.start({"scenario": {"KeystoneBasic.create_user_update_password": {}}})
        crash(pacenote)
        pacenote("task", "cleanup")


@pytest.mark.full
def test_the_admin_stands_in_for_users_who_cannot_get_a_password(pacenote, footprint, cloud):
    body = {"keypair": {"name": f"kept-{uuid.uuid4().hex}"}}
    key = "/os-keypairs/" + cloud.call("POST", "compute", "/os-keypairs", body)["keypair"]["name"]
    try:
        with password_policy("^open-sesame-[0-9]+$"):
            refused = pacenote.start({"scenario": {"Dummy.openstack": {}}}, code=2)
            assert "user_password" in refused.output
            crash(pacenote, users={"user_password": "open-sesame-42"})
            pacenote("task", "cleanup")
    finally:
        cloud.call("DELETE", "compute", key)  # it is a 404 if cleanup took the admin's for theirs


@pytest.mark.full
def test_a_service_that_is_down_keeps_only_the_projects_that_used_it(pacenote, footprint):
    crash(pacenote)
    pacenote.write("empty.yaml", "heat_template_version: 2018-08-31")
    with stopped("swift"):
        pacenote.start({"scenario": STACK})
        left = pacenote("task", "cleanup", code=1).stdout
    assert all(kind in left for kind in ("swift.container", "keystone.project", "keystone.user"))
    assert "barbican.secret" not in left
    pacenote("task", "cleanup")


@pytest.mark.parametrize("account", [pytest.param("lab-admin", marks=pytest.mark.full), "lab-user"])
def test_clones_go_before_their_snapshot(account, pacenote, footprint, access_log):
    pacenote.plugin(CLONES)
    pacenote.start({"scenario": {"Test.clones": {}}}, env={"OS_CLOUD": account})
    accepted = [line for line in access_log("cinder") if "DELETE /v3/snapshots" in line]
    assert sum('" 202 ' in line for line in accepted) == 2


@pytest.mark.full
def test_a_snapshot_that_stays_fails_its_iteration_soon(pacenote, footprint):
    pacenote.plugin(CLONES)
    done = pacenote.start({"scenario": {"Test.clones": {"delete": True}}}, code=2)
    assert "because something depends on it" in " ".join(done.stdout.split())


def test_temporary_users_join_the_admins_domains(cloud, admin_env, passing, footprint):
    def make(kind, **fields):
        body = {kind: {"name": name, **fields}}
        return cloud.call("POST", "identity", f"/{kind}s", body)[kind]["id"]

    name, domains = f"own-{uuid.uuid4().hex}", []
    try:
        domains += [make("domain"), make("domain", name=f"{name}-users")]
        project = make("project", domain_id=domains[0])
        user = make("user", domain_id=domains[1], password=f"secret-{name}")
        (role,) = cloud.records("identity", "/roles?name=admin", "roles")
        cloud.call("PUT", "identity", f"/projects/{project}/users/{user}/roles/{role['id']}")
        admin = {"user_id": user, "password": f"secret-{name}", "project_id": project}
        env = {"openstack": {**admin_env["openstack"], "admin": admin}}
        passing({"scenario": {"Authenticate.keystone": {}}}, env=env)
    finally:
        for domain in domains:
            cloud.call("PATCH", "identity", f"/domains/{domain}", {"domain": {"enabled": False}})
            cloud.call("DELETE", "identity", f"/domains/{domain}")
    made = [footprint.entries(kind)[0] for kind in ("keystone.project", "keystone.user")]
    assert [entry["data"]["within"]["domain_id"] for entry in made] == domains
