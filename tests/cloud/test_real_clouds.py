"""The lab, reached in the ways that other clouds are."""

import copy
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from pacenote.context import map_parallel
from pacenote.errors import PacenoteError
from pacenote.openstack.cloud import Clients
from pacenote.openstack.connection.credentials import Credential

sys.path.insert(0, str(Path(__file__).parents[1] / "openstack"))

import two_regions
from fake_cloud import FakeCloud

NETWORKS = {"scenario": {"NeutronNetworks.create_and_delete_networks": {}}}
SERVER = {"image": "cirros", "flavor": "m1.tiny", "nics": []}


def with_endpoints(env, **urls):
    env = copy.deepcopy(env)
    api_info = env["openstack"].setdefault("api_info", {})
    api_info |= {name: {"endpoint": url} for name, url in urls.items()}
    return env


def relay_url(relay):
    return f"http://127.0.0.1:{relay.server_port}"


def test_another_region_is_not_taken_for_the_files_own(pacenote, footprint):
    variables = {"OS_CLOUD": "lab-user", "OS_REGION_NAME": "RegionTwo"}
    done = pacenote.start(NETWORKS, env=variables, code=1)
    assert "RegionTwo is not a valid region name" in done.output


@pytest.mark.full
@pytest.mark.parametrize(
    ("keys", "variables"),
    [
        *((keys, variables) for keys, variables, _ in two_regions.ENDPOINTS),
        ({}, {"project_name": "guest"}),
        ({}, {"tenant_name": "guest"}),
        ({}, {"project_id": "guest-project"}),
        ({"auth": {"project_id": "demo-project"}}, {"project_name": "guest"}),
        ({"project_name": "guest"}, {}),
    ],
    ids=str,
)
def test_settings_lead_where_they_lead_the_openstack_client(lab, pacenote, keys, variables):
    with FakeCloud() as fake:
        two_regions.furnish(fake)
        fake.grants.add(("demo-user", "guest-project", "member"))
        settings = two_regions.environment(fake, pacenote.folder, keys, variables)
        client = [lab / "venv/bin/openstack", "network", "list"]
        subprocess.run(client, env=os.environ | settings, check=True, capture_output=True)
        theirs = two_regions.last_visit(fake)
        fake.requests.clear()
        pacenote.start(NETWORKS, env=settings)
        assert two_regions.last_visit(fake) == theirs


@pytest.mark.parametrize("key", ["projects", "users", "roles", "services"])
def test_a_keystone_listing_is_whole_in_pages_of_two(cloud, key):
    """Only the first two have pages. For the others Keystone links to the first page again."""
    keystone = Clients(Credential.of(cloud.auth)).keystone
    with patch("pacenote.openstack.service.keystone._PAGE", {"limit": 2}):
        pages = list(keystone.pages(f"/{key}", key))
    expected = sorted(each["id"] for each in cloud.records("identity", f"/{key}", key))
    assert sorted(each["id"] for page in pages for each in page) == expected
    assert (len(pages) > 1) == (key in ("projects", "users"))


@pytest.mark.full
@pytest.mark.timeout(900)
def test_more_projects_than_keystone_lists_unasked(passing, cloud):
    def create(number):
        body = {"project": {"name": f"crowd-{os.getpid()}-{number}"}}
        made.append(cloud.call("POST", "identity", "/projects", body)["project"]["id"])

    made = []
    try:
        map_parallel(create, range(1200), 4)
        assert len(cloud.call("GET", "identity", "/projects")["projects"]) == 1000
        task = {"scenario": {"KeystoneBasic.create_and_list_tenants": {}}}
        passing({**task, "runner": {"serial": {"times": 20}}})
    finally:
        map_parallel(lambda id: cloud.call("DELETE", "identity", f"/projects/{id}"), made, 4)


def test_a_boot_outlasts_refused_polls_and_redirected_writes(relay, passing):
    def meddle(request, forward):
        if request.startswith("GET /nova/v2.1/servers/") and (status := next(refusals, None)):
            return status, {"Retry-After": "0"}, b"Not now"
        if request.startswith(("POST", "DELETE")) and len(relay.times(request)) % 2:
            return 307, {"Location": request.split()[1]}, b""
        return forward()

    refusals, relay.meddle = iter([429, 503]), meddle
    env = with_endpoints(relay.env, nova=f"{relay_url(relay)}/nova")
    passing({"scenario": {"NovaServers.boot_and_delete_server": SERVER}}, env=env)
    assert list(refusals) == []
    assert len(relay.times("POST /nova")) == len(relay.times("DELETE /nova")) == 2


@pytest.mark.parametrize("alone", [False, pytest.param(True, marks=pytest.mark.full)])
def test_novas_legacy_endpoint(relay, passing, alone):
    if alone:
        relay.meddle = lambda request, forward: (404, {}, b"") if "v2.1" in request else forward()
    env = with_endpoints(relay.env, nova=f"{relay_url(relay)}/nova/v2/%(project_id)s")
    scenarios = {
        "NovaServers.boot_server": SERVER,
        "NovaKeypair.create_and_list_keypairs": {},
        "NovaServerGroups.create_and_list_server_groups": {"policies": ["affinity"]},
    }
    if alone:
        scenarios["NovaServers.boot_lock_unlock_and_delete"] = SERVER
    subtasks = [{"title": name, "scenario": {name: args}} for name, args in scenarios.items()]
    passing({"version": 2, "title": "legacy", "subtasks": subtasks}, env=env)
    assert relay.times("DELETE /nova/v2/")


def test_a_system_scoped_admin_is_told_its_scope(admin_env, run_task):
    env = copy.deepcopy(admin_env)
    admin = env["openstack"]["admin"]
    admin |= {"project_name": None, "project_domain_name": None, "auth": {"system_scope": "all"}}
    task = {"scenario": {"SwiftObjects.create_container_and_object_then_list_objects": {}}}
    with pytest.raises(PacenoteError, match=r"(?s)no swift for an .* scoped to the system"):
        run_task(task, env=env)
