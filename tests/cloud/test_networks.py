"""Networks by name, the contexts that provide them, and the checks of Neutron's extensions."""

import json
import uuid

import pytest
from tenancy import existing_project

from pacenote import validation
from pacenote.errors import PacenoteError
from pacenote.openstack.arguments import Network
from pacenote.openstack.scenario import OpenStackScenario, configure


@configure("TestNetworks.tell")
class Tell(OpenStackScenario):
    def run(self, file: str, network: Network | None = None):
        """Write down the argument, and what the contexts have given the project."""
        tenant = {key: value for key, value in self.context["tenant"].items() if key != "users"}
        tenant["routers_now"] = self.clients.neutron.list_routers()
        with open(file, "w") as out:
            json.dump(
                {"network": network, "group": self.context["user"].get("secgroup"), **tenant}, out
            )


@validation.add("required_neutron_extensions", extensions=["router", "teleport", "warp"])
@configure("TestNetworks.exotic")
class Exotic(OpenStackScenario):
    def run(self):
        """Never runs."""


@pytest.fixture
def project(cloud, admin_env, footprint):
    """Made within the footprint's watch, so that it is gone before that takes stock."""
    with existing_project(cloud, admin_env) as project:
        yield project


@pytest.fixture
def name():
    return f"net-{uuid.uuid4().hex}"


@pytest.fixture
def network(cloud, project, name):
    """Makes a network called ``name``: the project's own, or else the admin's."""
    admins = []

    def create(own=True, seen=False):
        body = {"name": name} | ({"project_id": project.id} if own else {})
        id = cloud.call("POST", "network", "/networks", {"network": body})["network"]["id"]
        if not own:
            admins.append(id)
        if seen:  # shared with this project alone, so that no other test's servers land on it
            policy = {"object_type": "network", "object_id": id, "action": "access_as_shared"}
            body = {"rbac_policy": policy | {"target_tenant": project.id}}
            cloud.call("POST", "network", "/rbac-policies", body)
        return id

    yield create
    for id in admins:
        cloud.call("DELETE", "network", f"/networks/{id}")


@pytest.fixture
def tell(passing, project, tmp_path):
    """Runs as the project's user, without an admin, and returns what the iteration saw."""

    def run(contexts=None, **arguments):
        file = tmp_path / "seen.json"
        scenario = {"TestNetworks.tell": {"file": str(file), **arguments}}
        passing({"scenario": scenario, "contexts": contexts or {}}, env=project.env)
        return json.loads(file.read_text())

    return run


def test_a_projects_own_network_wins_over_a_shared_one(network, name, tell):
    shared = network(own=False, seen=True)
    assert tell(network=name)["network"] == shared
    own = network()
    assert tell(network={"name": name})["network"] == own
    assert tell(network=shared)["network"] == shared


def test_duplicates_are_listed_with_ids_and_owners(network, name, tell, project):
    ids = [network(), network()]
    with pytest.raises(PacenoteError) as caught:
        tell(network=name)
    for id in ids:
        (line,) = (line for line in str(caught.value).splitlines() if id in line)
        assert project.id in line


@pytest.mark.full
def test_another_projects_network_is_not_found_even_with_an_admin(network, name, project, run_task):
    network(own=False)
    task = {"scenario": {"TestNetworks.tell": {"file": "unused", "network": name}}}
    with pytest.raises(PacenoteError, match=name):
        run_task(task, env=project.env_with_admin)


@pytest.mark.full
def test_each_project_boots_on_its_own_network_of_one_name(passing, name, footprint, cloud):
    nics = [{"net-id": {"$resource": {"neutron_network": name}}}]
    image, flavor = {"name": "cirros-0.6.2-x86_64-disk"}, {"name": "m1.tiny"}
    run = passing(
        {
            "scenario": {
                "NovaServers.boot_and_delete_server": {
                    "image": image,
                    "flavor": flavor,
                    "nics": nics,
                }
            },
            "runner": {"constant": {"times": 2, "concurrency": 2}},
            "contexts": {
                "users": {"tenants": 2, "user_choice_method": "round_robin"},
                "network": {"network_create_args": {"name": name}, "router": {}},
            },
        }
    )
    # Nova refuses a network that the project cannot see, so each boot had its own.
    assert run.workloads[0].summary.iterations == 2
    assert len({entry["data"]["project"] for entry in footprint.entries("nova.server")}) == 2
    assert len(footprint.ids("neutron.network")) == 2


@pytest.mark.full
def test_a_private_namesake_does_not_hide_the_external_network(passing, project, cloud):
    body = {"network": {"name": "public", "project_id": project.id}}
    cloud.call("POST", "network", "/networks", body)
    scenario = {"NeutronNetworks.create_and_list_floating_ips": {"floating_network": "public"}}
    passing({"scenario": scenario}, env=project.env)


@pytest.mark.full
def test_the_contexts_build_what_they_say_and_spare_what_the_user_had(
    network, name, tell, cloud, project
):
    def possessions():
        return {item for item in cloud.inventory() if item.owner == project.id}

    own, before = network(), possessions()
    config = {"subnets_per_network": 3, "dualstack": True, "start_cidr": "198.19.0.0/28"}
    config["network_create_args"] = {"name": name}
    seen = tell({"network": config, "allow_ssh": None, "router": {"admin_state_up": False}})

    (made,) = seen["networks"]
    assert made["id"] != own
    cidrs = ["198.19.0.0/28", "dead:beaf:0:1::/64", "198.19.0.32/28"]
    assert [subnet["cidr"] for subnet in seen["subnets"]] == cidrs
    routers = {router["id"]: router for router in seen["routers_now"]}
    assert routers[made["router_id"]]["external_gateway_info"]["network_id"]
    assert routers[seen["routers"][0]["id"]]["admin_state_up"] is False
    rules = seen["group"]["security_group_rules"]
    assert {"tcp", "udp", "icmp"} <= {rule["protocol"] for rule in rules}
    assert possessions() == before


@pytest.mark.full
def test_existing_networks_are_the_projects_own_and_then_shared_ones(network, tell):
    shared, hidden, own = network(own=False, seen=True), network(own=False), network()
    networks = tell({"existing_network": {}})["networks"]
    ids = [each["id"] for each in networks]
    assert ids[0] == own and shared in ids and hidden not in ids
    assert "public" not in {each["name"] for each in networks}


def test_missing_extensions_are_named_before_anything_is_made(run_task, admin_env, footprint):
    with pytest.raises(PacenoteError, match=r"Neutron lacks the extension teleport, warp\."):
        run_task({"scenario": {"TestNetworks.exotic": {}}}, env=admin_env)
    assert footprint.entries() == []


def test_a_bad_range_is_refused(run_task, admin_env):
    scenario = {"NeutronNetworks.create_and_list_subnets": {"subnet_cidr_start": "10.2.0/33"}}
    with pytest.raises(PacenoteError, match=r"10\.2\.0\.0/24"):
        run_task({"scenario": scenario}, env=admin_env)


@pytest.mark.full
@pytest.mark.timeout(600)
def test_a_plain_user_runs_the_scenarios_and_keeps_what_they_had(passing, project, network, cloud):
    def possessions():
        return {item for item in cloud.inventory() if item.owner == project.id}

    network()
    before = possessions()
    workloads = [
        {"scenario": {"NeutronNetworks.associate_and_dissociate_floating_ips": {}}},
        {"scenario": {"NeutronSecurityGroup.create_and_list_security_group_rules": {}}},
        *(
            {"scenario": {f"NeutronNetworks.{name}": {}}, "contexts": {"existing_network": {}}}
            for name in ("create_and_show_subnets", "create_and_list_ports")
        ),
    ]
    passing(
        {"version": 2, "title": "user", "subtasks": [{"title": "user", "workloads": workloads}]},
        env=project.env,
    )
    assert possessions() == before
