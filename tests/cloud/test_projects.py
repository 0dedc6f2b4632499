"""Each project gets its own resources, and is gone afterwards with all that it held."""

import os
import re
import uuid

import pytest
from inventory import Cloud

from pacenote.errors import InvalidWorkload

STRAYS = """
    import pathlib, time
    from rally.task import scenario
    from rally_openstack.task.scenario import OpenStackScenario

    @scenario.configure(name="Test.strays", platform="openstack", context=CONTEXT)
    class Strays(OpenStackScenario):
        def run(self, hang=False):
            known = self.clients.neutron.create_network()
            network = self.clients.sdk.network
            network.create_port(network_id=known["id"], name=self.generate_random_name())
            network.create_network(name=self.generate_random_name())
            if hang:
                pathlib.Path("ready").touch()
                time.sleep(100)
"""


def boot(image, flavor="m1.tiny", **workload):
    arguments = {"image": {"name": image}, "flavor": {"name": flavor}}
    return {"scenario": {"NovaServers.boot_and_delete_server": arguments}, **workload}


def images(**more):
    formats = {"disk_format": "raw", "container_format": "bare"}
    return {"image_url": os.environ["LAB_IMAGE_FILE"], **formats, **more}


def test_each_project_boots_its_own_image_of_one_name(passing, footprint, cloud, access_log):
    name = f"private-{uuid.uuid4().hex}"
    users = {"tenants": 3, "user_choice_method": "round_robin"}
    run = passing(
        boot(
            name,
            runner={"constant": {"times": 6, "concurrency": 3}},
            contexts={"users": users, "images": images(image_name=name)},
        )
    )

    assert run.workloads[0].summary.iterations == 6
    made = {(entry["data"]["project"], entry["id"]) for entry in footprint.entries("glance.image")}
    own = {project: image for project, image in made if image}
    assert len(set(own.values())) == 3
    for project, image in own.items():
        path = f"/servers/detail?all_tenants=1&deleted=true&tenant_id={project}"
        booted = cloud.records("compute", path, "servers")
        assert [server["image"]["id"] for server in booted] == [image, image]
    lines = access_log("glance")
    lookups = [at for at, line in enumerate(lines) if re.search(rf"GET /v2/images\?.*{name}", line)]
    # Nova reads the image of each server that it boots, and nothing else here reads them.
    boots = [
        at
        for at, line in enumerate(lines)
        if any(image in line for image in own.values()) and "pacenote" not in line
    ]
    assert len(lookups) == 3
    assert max(lookups) < min(boots)
    if os.environ.get("LAB_EXCLUSIVE"):
        assert not [line for line in lines[min(boots) : max(boots)] if "GET /v2/images?" in line]


def test_an_image_that_does_not_fit_stops_the_workload(run_task, admin_env, footprint):
    contexts = {"images": images(image_name="needy", min_ram=4096)}
    (workload,) = run_task(boot("needy", contexts=contexts), env=admin_env).workloads
    assert "needs 4096 MiB of memory" in workload.error.message
    assert footprint.entries("nova.server") == []


def test_a_misspelt_flavor_is_refused_before_anything_is_made(run_task, admin_env, footprint):
    with pytest.raises(InvalidWorkload, match=r"Did you mean 'm1\.tiny'"):
        run_task(boot("cirros", "m1.tin"), env=admin_env)
    assert footprint.entries() == []


def test_a_plain_user_cannot_have_temporary_projects(run_task, user_env):
    with pytest.raises(InvalidWorkload, match="needs an admin account"):
        run_task(boot("cirros", contexts={"users": {"tenants": 2}}), env=user_env)


def test_a_refusal_has_the_message_and_the_request_id(run_task, user_env, footprint):
    arguments = {"network_create_args": {"colour": "red"}}
    task = {"scenario": {"NeutronNetworks.create_and_delete_networks": arguments}}
    (workload,) = run_task(task, env=user_env).workloads
    ((message, _),) = workload.summary.errors[0].messages
    assert re.search(r"400: Unrecognized attribute\(s\) 'colour' \(request req-", message)
    assert workload.leftovers == ()


def test_a_project_is_emptied_of_what_bypassed_the_ledger(pacenote, footprint):
    pacenote.plugin(STRAYS.replace("CONTEXT", "{}"))
    pacenote.start({"scenario": {"Test.strays": {}}})
    assert len(footprint.ids("keystone.project")) == 1


@pytest.mark.parametrize("account", ["lab-admin", "lab-user"])
def test_cleanup_after_a_crash_spares_bystanders(account, pacenote, footprint, monkeypatch):
    monkeypatch.setenv("OS_CLOUD", account)
    user = Cloud("lab-user")
    body = {"network": {"name": "s_rally_00000000_bystander"}}
    bystander = "/networks/" + user.call("POST", "network", "/networks", body)["network"]["id"]
    try:
        pacenote.plugin(STRAYS.replace("CONTEXT", '{"cleanup@openstack": ["neutron"]}'))
        task = pacenote.write("task.json", {"scenario": {"Test.strays": {"hang": True}}})
        process = pacenote.spawn("task", "start", task)
        pacenote.wait_until((pacenote.folder / "ready").exists)
        process.kill()
        process.wait()
        assert {"networks", "ports"} <= {item.kind for item in footprint.leftovers()}

        pacenote("task", "cleanup")

        assert footprint.leftovers() == []
        assert user.call("GET", "network", bystander)
    finally:
        user.call("DELETE", "network", bystander)
