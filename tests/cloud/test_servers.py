"""Servers that fail, and what booting them must leave alone or not leave behind."""

import functools
import json
import re
import uuid
from contextlib import ExitStack

import pytest
from tenancy import existing_project

from pacenote.errors import InvalidWorkload

TINY = {"image": "cirros", "flavor": "m1.tiny"}
NO_NETWORK = {"api_versions": {"nova": {"version": "2.37"}}}


@pytest.fixture
def nova(relay):
    """The relay, before Nova too. ``disguise(server, actions)`` changes each server's record."""
    info = relay.env["openstack"]["api_info"]
    info["nova"] = {"endpoint": info["neutron"]["endpoint"].replace("neutron", "nova")}

    def meddle(request, forward):
        status, headers, content = forward()
        if status == 200 and re.fullmatch(r"GET .*/servers/[-0-9a-f]{36}", request):
            server = json.loads(content)["server"]
            actions = sum(seen.endswith("/action") for seen, _ in relay.seen)
            content = json.dumps({"server": server | relay.disguise(server, actions)}).encode()
        return status, headers, content

    relay.meddle = meddle
    return relay


def on_one_server(name, **arguments):
    scenario = {f"NovaServers.{name}": {**TINY, "nics": "none", **arguments}}
    return {"scenario": scenario, "contexts": NO_NETWORK}


def only_error(run):
    ((group,),) = (workload.summary.errors for workload in run.workloads)
    return group.messages[0][0]


def test_no_network_needs_no_microversion_from_the_task(passing):
    passing({"scenario": {"NovaServers.boot_and_delete_server": {**TINY, "nics": "none"}}})


def test_the_first_sight_of_error_ends_the_wait_with_the_fault(nova, run_task, footprint):
    looks = []

    def fail_once(server, actions):
        looks.append(server["id"])
        broken = {"status": "ERROR", "fault": {"code": 500, "message": "The disk is full."}}
        return broken if len(looks) == 1 else {}

    nova.disguise = fail_once
    run = run_task(on_one_server("boot_and_delete_server"), env=nova.env)
    # A second look would have found the server healthy.
    assert only_error(run).startswith(f"The server {looks[0]} is ERROR: The disk is full. It was")


@pytest.mark.full
def test_an_action_that_is_rolled_back_fails_at_once(nova, run_task, footprint):
    nova.disguise = lambda server, actions: {"status": "ACTIVE"} if actions else {}
    run = run_task(on_one_server("pause_and_unpause_server"), env=nova.env)
    assert re.search(r"is ACTIVE. The action pause did not .*\(request req-", only_error(run))


@pytest.mark.full
def test_a_soft_deleted_server_is_purged(nova, passing):
    def defer(request, forward):
        return (204, {}, b"") if request.startswith("DELETE") else meddle(request, forward)

    meddle, nova.meddle = nova.meddle, defer
    nova.disguise = lambda *_: {"status": "SOFT_DELETED"} if nova.times("DELETE") else {}
    passing(on_one_server("boot_and_delete_server"), env=nova.env)
    assert sum(request.endswith("/action") for request, _ in nova.seen) == 1


@pytest.mark.full
def test_one_server_in_error_fails_a_boot_of_several(run_task, admin_env, footprint):

    name = f"huge-{uuid.uuid4().hex}"
    task = {
        "scenario": {"NovaServers.boot_and_delete_multiple_servers": {**TINY, "flavor": name}},
        "contexts": {"flavors": [{"name": name, "ram": 64, "disk": 2**30}]},
    }
    assert "is ERROR: No valid host" in only_error(run_task(task, env=admin_env))


@pytest.mark.full
def test_an_existing_user_keeps_what_it_had_and_gains_nothing(passing, cloud, admin_env):
    image = cloud.records("image", "/images?name=cirros-0.6.2-x86_64-disk", "images")[0]["id"]
    volume = {"destination_type": "volume", "volume_size": 1}
    root = {**volume, "source_type": "image", "uuid": image, "boot_index": 0}
    blank = {**volume, "source_type": "blank"}
    scenarios = {
        "NovaServers.boot_server": {**TINY, "max_count": 2, "block_device_mapping_v2": [blank]},
        "NovaServers.snapshot_server": {**TINY, "block_device_mapping_v2": [root]},
        "NovaServers.boot_server_from_volume_snapshot": {**TINY, "volume_size": 1},
        "NovaServerGroups.create_and_list_server_groups": {},
        "NovaKeypair.create_and_list_keypairs": {},
    }
    workloads = [
        {"scenario": {name: arguments}, "contexts": {"keypair": {}}}
        for name, arguments in scenarios.items()
    ]
    task = {"version": 2, "title": "t", "subtasks": [{"title": "t", "workloads": workloads}]}
    with existing_project(cloud, admin_env) as project:
        own = {"keypair": {"name": "own", "user_id": project.user}}
        cloud.call("POST", "compute", "/os-keypairs", own)
        try:
            passing(task, env=project.env)
            held = {
                (item.kind, item.name)
                for item in cloud.inventory()
                if item.owner in (project.id, project.user)
            }
        finally:
            cloud.call("DELETE", "compute", f"/os-keypairs/own?user_id={project.user}")
    automatic = ("role_assignments", "security_groups", "security_group_rules")
    assert {each for each in held if each[0] not in automatic} == {("keypairs", "own")}


@pytest.mark.full
def test_a_key_pair_made_for_another_user_is_deleted(passing, cloud, admin_env):
    with existing_project(cloud, admin_env) as project:
        scenario = {"NovaKeypair.create_and_list_keypairs": {"user_id": project.user}}
        passing({"scenario": scenario, "contexts": {"roles": ["admin"]}})


def test_the_flavors_context_keeps_a_flavor_that_was_there(passing, run_task, admin_env, cloud):
    name = f"kept-{uuid.uuid4().hex}"
    sizes = {"name": name, "ram": 64, "vcpus": 1, "disk": 0}
    path = (
        "/flavors/" + cloud.call("POST", "compute", "/flavors", {"flavor": sizes})["flavor"]["id"]
    )
    listing = {"scenario": {"NovaFlavors.list_flavors": {}}}
    try:
        flavors = [{"name": name, "ram": 64}, {"name": f"{name}-new", "ram": 32}]
        passing({**listing, "contexts": {"flavors": flavors}})
        other = {**listing, "contexts": {"flavors": [{"name": name, "ram": 128}]}}
        (workload,) = run_task(other, env=admin_env).workloads
        assert "exists already, with ram 64 and not 128" in str(workload.criteria)
    finally:
        cloud.call("DELETE", "compute", path)  # fails if it is gone


def test_an_unknown_network_is_refused_before_anything_is_created(run_task, user_env):
    task = on_one_server("boot_server", nics=[{"net-id": str(uuid.uuid4())}])
    with pytest.raises(InvalidWorkload, match=r"nics\[0\].net-id"):
        run_task(task, env=user_env)


@pytest.mark.full
def test_the_network_that_auto_allocates_is_deleted(passing, cloud, admin_env, access_log):
    (public,) = cloud.records("network", "/networks?name=public", "networks")
    fields = {"name": "auto", "prefixes": ["198.19.128.0/20"], "default_prefixlen": 24}
    body = {"subnetpool": fields | {"is_default": True, "shared": True}}
    with ExitStack() as undo:
        pool = cloud.call("POST", "network", "/subnetpools", body)["subnetpool"]["id"]
        undo.callback(cloud.call, "DELETE", "network", f"/subnetpools/{pool}")
        change = functools.partial(cloud.call, "PUT", "network", f"/networks/{public['id']}")
        change({"network": {"is_default": True}})
        undo.callback(change, {"network": {"is_default": public["is_default"]}})
        project = undo.enter_context(existing_project(cloud, admin_env))

        task = on_one_server("boot_server", nics="auto")
        task["contexts"] = NO_NETWORK
        passing(task, env=project.env)

        assert any(f'topology/{project.id} HTTP/1.1" 200' in line for line in access_log("neutron"))
        for key in ("networks", "routers"):
            assert cloud.records("network", f"/{key}?project_id={project.id}", key) == []


@pytest.mark.full
def test_a_server_boots_in_the_zone_that_a_pattern_finds(passing, user_env, cloud, footprint):
    name = f"east-{uuid.uuid4().hex}"
    body = {"aggregate": {"name": name, "availability_zone": name}}
    id = cloud.call("POST", "compute", "/os-aggregates", body)["aggregate"]["id"]
    path, host = f"/os-aggregates/{id}", {"host": "lab2"}
    zone = {"$resource": {"nova_availability_zone": {"regex": "^east-"}}}
    args = {"image": "cirros", "flavor": "m1.tiny", "availability_zone": zone}
    with ExitStack() as undo:
        undo.callback(cloud.call, "DELETE", "compute", path)
        cloud.call("POST", "compute", f"{path}/action", {"add_host": host})
        undo.callback(cloud.call, "POST", "compute", f"{path}/action", {"remove_host": host})
        passing({"scenario": {"NovaServers.boot_and_delete_server": args}}, env=user_env)
        (server,) = footprint.ids("nova.server")
        query = f"/servers/detail?all_tenants=1&deleted=true&uuid={server}"
        (found,) = cloud.records("compute", query, "servers")
    assert (found["OS-EXT-AZ:availability_zone"], found["OS-EXT-SRV-ATTR:host"]) == (name, "lab2")
