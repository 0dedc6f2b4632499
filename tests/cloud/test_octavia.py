"""Load balancers get what the task asks for, and go before the network that they hold."""

import json

import pytest
from alterations import restarted
from tenancy import existing_project

from pacenote.errors import InvalidInput

pytestmark = pytest.mark.group("octavia")


def task(scenario="create_and_list_loadbalancers", **args):
    return {"scenario": {f"Octavia.{scenario}": args}, "contexts": {"network": {"router": {}}}}


def test_the_arguments_reach_octavia_and_a_crash_leaves_no_port(
    cloud, admin_env, pacenote, footprint
):
    def listed(service, path, key):
        return cloud.records(service, f"{path}?project_id={project.id}", key)

    def active():
        found = listed("load-balancer", "/v2/lbaas/loadbalancers", "loadbalancers")
        return [each for each in found if each["provisioning_status"] == "ACTIVE"]

    (flavor,) = cloud.records("load-balancer", "/v2/lbaas/flavors?name=single", "flavors")
    listeners = [{"protocol": "TCP", "protocol_port": 443}]
    asked = task(flavor_id="single", admin_state=False, description="Mine", listeners=listeners)
    asked["runner"] = {"rps": {"rps": 0.01, "times": 2}}
    with existing_project(cloud, admin_env) as project:
        spec = pacenote.write("env.json", json.dumps(project.env))
        pacenote("env", "create", "--name", "own", "--spec", spec)
        run = pacenote.spawn("task", "start", pacenote.write("task.json", asked))
        (made,) = pacenote.wait_until(active)
        run.kill()
        run.wait()
        ports = listed("network", "/ports", "ports")
        pacenote("task", "cleanup")

        assert (made["flavor_id"], made["admin_state_up"]) == (flavor["id"], False)
        assert (made["description"], len(made["listeners"])) == ("Mine", 1)
        assert [port["id"] for port in ports] == [made["vip_port_id"]]
        assert active() == listed("network", "/networks", "networks") == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"flavor_id": "singel"}, "single"),
        ({"flavor_id": "retired"}, "disabled"),
        ({"provider": "ovn"}, "amphora"),
    ],
)
def test_a_flavor_or_provider_that_cannot_be_used_is_refused(run_task, admin_env, args, message):
    with pytest.raises(InvalidInput, match=message):
        run_task(task(**args), env=admin_env)


def test_every_page_is_read(passing):
    listing = task("create_and_list_pools", protocol="TCP", lb_algorithm="SOURCE_IP")
    listing["contexts"]["network"]["subnets_per_network"] = 3
    with restarted("octavia", "api_settings.pagination_max_limit=2"):
        passing(listing)
