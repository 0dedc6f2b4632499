"""Rally's certification suite and OPNFV's functest run as they are, and so does one like them."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

TASKS = Path(__file__).parents[3] / "shared/rally/tasks"
_CIDR = "198.19.120.0/24"

pytestmark = [pytest.mark.full, pytest.mark.timeout(1800)]
public = pytest.mark.skipif(not TASKS.exists(), reason="The suites are not beside the repository.")


def failures(pacenote, folder, *args):
    pacenote.folder = TASKS / folder
    done = pacenote("task", "start", *args, code=None, timeout=1700)
    assert done.returncode in (0, 2), done.output
    workloads = pacenote.last_run().workloads
    print(done.output)
    assert len(workloads) > 40
    return [each.workload.scenario for each in workloads if not each.passed]


@public
def test_certification(pacenote, footprint):
    arguments = ("--task-args-file", "certification/task_arguments.yaml")
    assert failures(pacenote, "rally-openstack", "certification/task.yaml", *arguments) == []


@pytest.fixture
def netid(cloud):
    """What functest makes before it starts Rally: a routed, shared network, and a role for Heat."""
    with ExitStack() as made:

        def create(service, noun, **fields):
            id = cloud.call("POST", service, f"/{noun}s", {noun: fields})[noun]["id"]
            made.callback(cloud.call, "DELETE", service, f"/{noun}s/{id}")
            return id

        create("identity", "role", name="heat_stack_owner")
        network = create("network", "network", name="functest", shared=True)
        subnet = create("network", "subnet", network_id=network, cidr=_CIDR, ip_version=4)
        (public,) = cloud.records("network", "/networks?name=public", "networks")
        router = create("network", "router", external_gateway_info={"network_id": public["id"]})
        path, body = f"/routers/{router}/%s_router_interface", {"subnet_id": subnet}
        cloud.call("PUT", "network", path % "add", body)
        made.callback(cloud.call, "PUT", "network", path % "remove", body)
        yield network


@public
@pytest.mark.group("gnocchi", "guests")
def test_functest(pacenote, netid, footprint):
    usual = yaml.safe_load((TASKS / "functest/lab-args.yaml").read_text())["service_list"]
    more = {"netid": netid, "service_list": [*usual, "gnocchi", "vm"]}
    arguments = ("--task-args-file", "lab-args.yaml", "--task-args", json.dumps(more))
    assert failures(pacenote, "functest", "task.yaml", *arguments) == []


def test_a_suite_of_our_own_in_their_style(pacenote, netid, footprint):
    services = ["nova", "neutron", "cinder"]
    arguments = {"services": services, "image": "cirros-0.6.2-x86_64-disk", "netid": netid}
    task = Path(__file__).with_name("suite") / "task.yaml"
    pacenote("task", "start", task, "--task-args", json.dumps(arguments), timeout=600)
    assert [each.summary.iterations for each in pacenote.last_run().workloads] == [2, 2, 2]
