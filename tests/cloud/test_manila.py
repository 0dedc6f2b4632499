"""Shares, their networks and their quotas, where the usual task does not reach."""

import subprocess

import pytest
from alterations import restarted
from inventory import Cloud
from tenancy import existing_project

from pacenote.errors import InvalidInput

pytestmark = pytest.mark.group("manila")

MANILA = "shared-file-system"
LATE = {"X-OpenStack-Manila-API-Version": "2.80"}
ON_SERVERS = {"share_proto": "NFS", "share_type": "dhss_true"}


def task(scenario, args, **contexts):
    return {"scenario": {f"ManilaShares.{scenario}": args}, "contexts": contexts}


def messages(run):
    (workload,) = run.workloads
    errors = workload.summary.errors if workload.summary else ()
    return str([*(each.messages for each in errors), *(each.detail for each in workload.criteria)])


@pytest.fixture
def project(cloud, admin_env):
    with existing_project(cloud, admin_env) as project:
        spec = project.env["openstack"]
        project.cloud = Cloud(auth={"auth_url": spec["auth_url"], **spec["users"][0]})
        yield project
        for each in project.cloud.records(MANILA, "/share-networks", "share_networks"):
            project.cloud.call("DELETE", MANILA, f"/share-networks/{each['id']}")
        cloud.call("DELETE", MANILA, f"/quota-sets/{project.id}", headers=LATE)


def share_network(project, name):
    body = {"share_network": {"name": name}}
    return project.cloud.call("POST", MANILA, "/share-networks", body)["share_network"]["id"]


@pytest.mark.parametrize(
    ("scenario", "args", "message"),
    [
        ("create_and_shrink_share", {"new_size": 2}, r"new_size \(2\) must be below size \(2\)"),
        ("create_and_extend_share", {"size": 3}, r"size \(3\) must be below new_size \(2\)"),
        ("create_and_delete_share", {"share_type": "dhss-true"}, "dhss_true"),
    ],
)
def test_a_mistake_is_refused(run_task, admin_env, scenario, args, message):
    with pytest.raises(InvalidInput, match=message):
        run_task(task(scenario, {"share_proto": "NFS", **args}), env=admin_env)


def test_a_share_in_error_fails_with_manilas_reason(run_task, user_env, cloud, footprint):
    specs = {"driver_handles_share_servers": False, "share_backend_name": "none"}
    body = {"share_type": {"name": "nowhere", "extra_specs": specs}}
    id = cloud.call("POST", MANILA, "/types", body)["share_type"]["id"]
    try:
        args = {"share_proto": "NFS", "share_type": "nowhere"}
        run = run_task(task("create_and_delete_share", args), env=user_env)
    finally:
        cloud.call("DELETE", MANILA, f"/types/{id}")
    assert "Manila says: allocate host" in messages(run)


def test_named_share_networks_are_used_in_turn_and_stay(project, passing, run_task, cloud):
    def using(*names):
        named = {"use_share_networks": True, "share_networks": {project.id: list(names)}}
        made = task("create_and_delete_share", ON_SERVERS, manila_share_networks=named)
        return made | {"runner": {"serial": {"times": 2}}}

    ids = [share_network(project, name) for name in ("first", "twin", "twin")]
    passing(using("first", ids[1]), env=project.env)
    servers = cloud.records(MANILA, f"/share-servers?project_id={project.id}", "share_servers")
    assert sorted(each["share_network_id"] for each in servers) == sorted(ids[:2])
    assert "has 2 share networks called 'twin'" in messages(
        run_task(using("twin"), env=project.env)
    )


def test_quotas_are_put_back_with_those_of_later_microversions_and_of_users(
    project, passing, cloud
):
    def rows():
        sql = ";".join(
            f"SELECT resource, hard_limit FROM manila.{table}"
            f" WHERE NOT deleted AND project_id = '{project.id}' ORDER BY resource"
            for table in ("quotas", "project_user_quotas")
        )
        login = ["--no-defaults", "-h127.0.0.1", "-P15306", "-ulab", "-plab"]
        return subprocess.check_output(["mariadb", *login, "-NBe", sql], text=True).split()

    path = f"/quota-sets/{project.id}"
    cloud.call("PUT", MANILA, path, {"quota_set": {"gigabytes": 1, "backups": 3}}, headers=LATE)
    cloud.call(
        "PUT",
        MANILA,
        f"{path}?user_id={project.user}",
        {"quota_set": {"snapshots": 2}},
        headers=LATE,
    )
    limits = {"manila": {"gigabytes": 5, "shares": -1}}
    big = task("create_and_delete_share", {"share_proto": "NFS", "size": 5}, quotas=limits)
    passing(big, env=project.env_with_admin)
    assert rows() == ["backups", "3", "gigabytes", "1", "snapshots", "2"]


def test_a_slow_share_server_is_awaited_before_its_network(pacenote, footprint):
    pacenote.write(pacenote.home / "pacenote.conf", "[openstack]\ncleanup_conflict_timeout = 0\n")
    contexts = {"network": {"router": {}}, "manila_share_networks": {"use_share_networks": True}}
    with restarted(
        "manila-share", "servers.dummy_driver_driver_methods_delays=deallocate_network:4"
    ):
        pacenote.start(task("create_and_list_share", ON_SERVERS, **contexts))


def test_a_share_that_only_an_admin_can_delete_is_deleted(pacenote, footprint):
    pacenote.plugin("""
        from pacenote.openstack.scenario import OpenStackScenario, configure

        @configure("Test.stuck", services=["manila"], clients_only=True)
        class Stuck(OpenStackScenario):
            def run(self):
                id = self.clients.manila.create_share("NFS")["id"]
                action = {"os-reset_status": {"status": "error_deleting"}}
                self.admin_clients.manila.send("POST", f"/shares/{id}/action", action)
    """)
    pacenote.start({"scenario": {"Test.stuck": {}}})
    assert len(footprint.ids("manila.share")) == 1


def test_a_project_is_emptied_past_the_first_page(pacenote, footprint):
    pacenote.plugin("""
        from pacenote.openstack.scenario import OpenStackScenario, configure

        @configure("Test.bypass", services=["manila"])
        class Bypass(OpenStackScenario):
            def run(self):
                send = self.clients.manila.send
                for _ in range(3):
                    send("POST", "/share-networks", {"share_network": {}})
                    send("POST", "/security-services", {"security_service": {"type": "ldap"}})
    """)
    with restarted("manila", "DEFAULT.osapi_max_limit=2"):
        pacenote.start({"scenario": {"Test.bypass": {}}})


def test_a_security_services_password_is_not_kept(pacenote, footprint):
    services = {"security_services": [{"type": "ldap", "password": "tulip-9182"}]}
    file = pacenote.write("task.json", task("list_shares", {}, manila_security_services=services))
    done = pacenote("--debug", "task", "start", file)
    assert "tulip-9182" not in done.output + pacenote("task", "report", "--json").output
    assert "tulip-9182" not in str(footprint.entries())
