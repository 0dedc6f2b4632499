"""Key pairs, subnets, groups, routers, volumes, servers and zones resolve for whoever uses them."""

import json
from contextlib import ExitStack

import pytest
from alterations import short_pages
from estate import create, estate
from tenancy import existing_project

from pacenote import api, testing
from pacenote.errors import InvalidInput

NAMES = {
    "neutron_subnet": "front",
    "neutron_router": "gateway",
    "neutron_security_group": "web",
    "cinder_volume": "data",
    "nova_server": "db",
}
TYPES = [*NAMES, "nova_keypair", "nova_availability_zone"]
BOOT = {"image": "cirros", "flavor": "m1.tiny"}
RANDOM = {"regex": "^c_rally_"}
MAKERS = {
    "nova_keypair": {"keypair": {}},
    "neutron_security_group": {"allow_ssh": {}},
    "neutron_subnet": {"network": {"router": {}}},
    "neutron_router": {"router": {}},
    "cinder_volume": {"volumes": {"size": 1}},
    "nova_server": {"servers": {**BOOT, "servers_per_tenant": 1}},
}
EVERY_MAKER = {name: config for each in MAKERS.values() for name, config in each.items()}
IN_TURN = {"user_choice_method": "round_robin"}


def resource(type, spec):
    return {"$resource": {type: spec}}


def task(args, contexts=None, scenario="Dummy.openstack", times=1):
    subtask = {"title": "test", "scenario": {scenario: args}, "contexts": contexts or {}}
    subtask["runner"] = {"serial": {"times": times}}
    return {"version": 2, "title": "test", "subtasks": [subtask]}


def preview(env, type, spec, contexts=None):
    (found,) = api.check_task(task({"it": resource(type, spec)}, contexts), env=env).previews
    return found[-1]


def refusal(*args):
    with pytest.raises(InvalidInput) as caught:
        preview(*args)
    return str(caught.value)


@pytest.fixture(scope="module")
def made(cloud, admin_env):
    with estate(cloud, admin_env) as made:
        made.everyone = made.env("ann", "amy", "bob")
        yield made


@pytest.fixture
def booted(relay, cloud):
    """``booted(env)`` puts Nova behind the relay, which notes the active ``servers``."""

    def note(request, forward):
        status, _, content = answer = forward()
        if request.startswith("GET /nova/v2.1/servers/") and status == 200:
            server = json.loads(content).get("server", {})
            if server.get("status") == "ACTIVE" and server["id"] not in through.servers:
                ports = cloud.records("network", f"/ports?device_id={server['id']}", "ports")
                through.servers[server["id"]] = server | {"ports": ports}
        return answer

    def through(env):
        nova = {"endpoint": f"http://127.0.0.1:{relay.server_port}/nova/v2.1"}
        return {"openstack": {**env["openstack"], "api_info": {"nova": nova}}}

    through.servers, relay.meddle = {}, note
    return through


@pytest.mark.parametrize(("type", "name"), NAMES.items())
def test_each_project_gets_its_own_of_a_name(made, type, name):
    with testing.contexts({"users": IN_TURN}, env=made.everyone) as context:
        for spec in (name, {"regex": f"^{name[:-1]}.$"}):
            found = [testing.resolve(type, spec, context=context, iteration=n) for n in (1, 2, 3)]
            assert found == [each.ids[name] for each in (made.a, made.b, made.a)]


@pytest.mark.parametrize(("type", "name"), NAMES.items())
def test_an_id_serves_only_in_its_project(made, type, name):
    id = made.a.ids[name]
    for spec in (id, {"id": id}):
        assert preview(made.env("amy"), type, spec).matches[0].name == name
        assert "matches the" in refusal(made.env("bob"), type, spec)
    assert "matches the id" in refusal(made.env("amy"), type, {"id": "not an id"})


@pytest.mark.parametrize(
    ("type", "name"),
    [
        ("neutron_subnet", "kept-subnet"),
        ("neutron_router", "kept-router"),
        ("neutron_security_group", "kept-group"),
        ("cinder_volume", "kept-volume"),
    ],
)
def test_an_admin_does_not_get_another_projects(made, type, name):
    message = refusal(made.everyone, type, name)
    assert f"For the project {made.users['bob'].account['project_name']}: No " in message
    assert made.users["ann"].account["project_name"] not in message


@pytest.mark.parametrize(
    ("type", "name"), [("neutron_subnet", "lent-subnet"), ("neutron_security_group", "lent-group")]
)
def test_what_is_shared_with_a_project_is_found(made, admin_env, user_env, type, name):
    assert [each.id for each in preview(made.everyone, type, name).matches] == [made.a.ids[name]]
    for stranger in (user_env, admin_env):
        assert "matches the name" in refusal(stranger, type, name)


def test_each_user_has_key_pairs_of_their_own(made):
    assert [each.id for each in preview(made.everyone, "nova_keypair", "laptop").matches] == [
        "laptop"
    ]
    matches = preview(made.everyone, "nova_keypair", {"regex": "^of-"}).matches
    assert [each.id for each in matches] == ["of-ann", "of-amy", "of-bob"]
    assert matches[1].users == (made.users["amy"].name,)
    message = refusal(made.env("ann", "amy"), "nova_keypair", "of-ann")
    assert f"For the user {made.users['amy'].name}: No key pair matches" in message


@pytest.mark.parametrize("type", TYPES)
def test_a_misspelt_name_is_refused_whatever_the_contexts(made, admin_env, type):
    for env in (made.env("ann"), admin_env):
        assert "matches the name or id 'wbe'" in refusal(env, type, "wbe", EVERY_MAKER)


@pytest.mark.parametrize("type", MAKERS)
def test_a_pattern_waits_only_for_a_context_that_makes_its_type(made, admin_env, type):
    others = {name: config for name, config in EVERY_MAKER.items() if name not in MAKERS[type]}
    for env in (made.env("ann"), admin_env):
        assert preview(env, type, RANDOM, MAKERS[type]).note.startswith("resolved at run time")
        assert "matches the regex" in refusal(env, type, RANDOM, others)


def test_what_a_new_project_has_from_the_start(admin_env):
    assert "'users'" in preview(admin_env, "neutron_security_group", "default").note
    assert preview(admin_env, "neutron_subnet", "public-subnet").matches
    assert preview(admin_env, "nova_availability_zone", "nova").matches[0].id == "nova"
    assert "matches" in refusal(admin_env, "nova_availability_zone", "internal")


def test_no_other_listing_gives_a_project_its_default_group(cloud, admin_env):
    with existing_project(cloud, admin_env) as project:
        for type in {*TYPES} - {"neutron_security_group"}:
            assert "matches the name" in refusal(project.env, type, "nothing")
        groups = cloud.records("network", "/security-groups", "security_groups")
        assert project.id not in {each["project_id"] for each in groups}


def test_the_default_group_that_a_listing_creates_goes_with_its_project(passing, footprint):
    args = {"group": resource("neutron_security_group", "default")}
    (workload,) = passing(task(args, {"users": {"tenants": 2}})).workloads
    assert len(workload.resolutions[0].matches) == 2
    assert footprint.leftovers() == []


def test_existing_users_boot_with_their_own(made, passing, booted):
    volume = {"source_type": "volume", "destination_type": "volume", "boot_index": -1}
    args = BOOT | {
        "key_name": resource("nova_keypair", {"regex": "^of-"}),
        "security_groups": [resource("neutron_security_group", n) for n in ("web", "lent-group")],
        "availability_zone": resource("nova_availability_zone", {"regex": "^no"}),
        "nics": [{"net-id": "inside"}],
        "block_device_mapping_v2": [{**volume, "uuid": resource("cinder_volume", "data")}],
        "scheduler_hints": {"same_host": [resource("nova_server", "db")]},
    }
    boots = task(args, {"users": IN_TURN}, "NovaServers.boot_and_delete_server", times=3)
    passing(boots, env=booted(made.everyone))
    servers = {each["user_id"]: each for each in booted.servers.values()}
    for name, user in made.users.items():
        server, ids = servers[user.id], user.project.ids
        assert (server["key_name"], server["OS-EXT-AZ:availability_zone"]) == (f"of-{name}", "nova")
        (port,) = server["ports"]
        assert port["network_id"] == ids["inside"]
        assert set(port["security_groups"]) == {ids["web"], made.a.ids["lent-group"]}
        assert server["os-extended-volumes:volumes_attached"] == [{"id": ids["data"]}]
        assert user.cloud.call("GET", "block-storage", f"/volumes/{ids['data']}")


def test_temporary_users_boot_with_what_contexts_made(admin_env, passing, booted, footprint):
    args = BOOT | {
        "key_name": resource("nova_keypair", RANDOM),
        "security_groups": [resource("neutron_security_group", it) for it in (RANDOM, "default")],
        "block_device_mapping": {"vdb": resource("cinder_volume", RANDOM)},
    }
    contexts = {name: EVERY_MAKER[name] for name in ("keypair", "allow_ssh", "network", "volumes")}
    contexts["users"] = {"tenants": 1, "users_per_tenant": 2, **IN_TURN}
    passing(task(args, contexts, "NovaServers.boot_and_delete_server", 2), env=booted(admin_env))
    servers = booted.servers.values()
    assert {(each["user_id"], each["key_name"]) for each in servers} == {
        (entry["data"]["user"], entry["name"]) for entry in footprint.entries("nova.keypair")
    }
    for server in servers:
        groups = set(server["ports"][0]["security_groups"])
        assert len(groups) == 2
        assert groups > footprint.ids("neutron.security_group")
        (volume,) = server["os-extended-volumes:volumes_attached"]
        assert {volume["id"]} == footprint.ids("cinder.volume")


@pytest.mark.full
@pytest.mark.parametrize("temporary", [True, False])
def test_each_type_finds_what_its_context_made(made, admin_env, passing, footprint, temporary):
    args = {type: resource(type, RANDOM) for type in MAKERS}
    contexts = EVERY_MAKER | {"users": {"tenants": 2} if temporary else {}}
    env = admin_env if temporary else made.env("ann", "bob")
    (workload,) = passing(task(args, contexts), env=env).workloads
    found = {each.argument: {match.id for match in each.matches} for each in workload.resolutions}
    assert len(found["neutron_subnet"]) == 2  # the ledger has only their networks
    for type in MAKERS.keys() - {"neutron_subnet"}:
        assert len(found[type]) == 2
        assert found[type] == footprint.ids(type.replace("_", ".", 1))


@pytest.mark.full
def test_ids_go_into_the_fields_of_other_services(made, passing, relay):
    sent = []

    def note(request, forward):
        if request.startswith("POST /neutron"):
            sent.append(json.loads(relay.body))
        return forward()

    relay.meddle = note
    neutron = {"neutron": relay.env["openstack"]["api_info"]["neutron"]}
    env = {"openstack": {**made.env("bob")["openstack"], "api_info": neutron}}
    address = {"subnet_id": resource("neutron_subnet", "public-subnet")}
    router = {"network_id": "public", "external_fixed_ips": [address]}
    port = {
        "security_groups": [resource("neutron_security_group", "web")],
        "device_id": resource("neutron_router", "gateway"),
    }
    scenario = "NeutronNetworks.create_and_delete_ports"
    passing(task({"port_create_args": port}, {"router": router}, scenario), env=env)
    bodies = {key: fields for body in sent for key, fields in body.items()}
    (public,) = preview(env, "neutron_subnet", "public-subnet").matches
    gateway = bodies["router"]["external_gateway_info"]
    assert gateway["external_fixed_ips"] == [{"subnet_id": public.id}]
    assert bodies["port"]["security_groups"] == [made.b.ids["web"]]
    assert bodies["port"]["device_id"] == made.b.ids["gateway"]
    clone = {"size": 1, "source_volid": resource("cinder_volume", "data")}
    clones = task(clone, {"users": IN_TURN}, "CinderVolumes.create_and_delete_volume", times=2)
    passing(clones, env=made.env("ann", "bob"))


@pytest.mark.full
def test_a_failed_server_is_passed_over_and_twins_are_refused(made, cloud):
    ann = made.users["ann"].cloud
    (image,) = preview(made.env("ann"), "glance_image", "cirros").matches
    nowhere = {"name": f"unplaceable-{made.a.id}", "ram": 64, "vcpus": 1, "disk": 10**9}
    with ExitStack() as undo:
        flavor = create(cloud, undo, "compute", "flavor", **nowhere)
        fields = {"imageRef": image.id, "flavorRef": flavor}
        fields["networks"] = [{"uuid": made.a.ids["inside"]}]
        failed = create(ann, undo, "compute", "server", "db", **fields)
        (match,) = preview(made.env("ann"), "nova_server", "db").matches
        assert match.id == made.a.ids["db"]
        assert "is in the state ERROR" in refusal(made.env("ann"), "nova_server", failed)
        twin = create(ann, undo, "block-storage", "volume", "data", size=1)
        assert twin in refusal(made.env("ann"), "cinder_volume", "data")


@pytest.mark.full
def test_every_page_is_read(made):
    ann, env = made.users["ann"].cloud, made.env("ann")
    (image,) = preview(env, "glance_image", "cirros").matches
    fields = {"imageRef": image.id, "flavorRef": "1", "networks": [{"uuid": made.a.ids["inside"]}]}
    paged_keys = {"api_versions": {"nova": {"version": "2.35"}}}
    with ExitStack() as undo:
        create(ann, undo, "compute", "server", "kept-server", **fields)
        undo.enter_context(short_pages())
        for type, name in {**NAMES, "nova_keypair": "laptop"}.items():
            message = refusal(env, type, {"regex": f"^({name}|kept-.*|of-ann)$"}, paged_keys)
            assert "More than one" in message
