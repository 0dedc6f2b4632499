"""`env sweep` on a fresh machine finds what a lost one left, by the stamps alone."""

import json
import os

import pytest
from bystanders import Bystanders
from inventory import Cloud
from tenancy import existing_project

HOLD = """
    import os, pathlib, time
    from pacenote.openstack.arguments import Flavor, Image
    from pacenote.openstack.scenario import OpenStackScenario, configure

    class Holding(OpenStackScenario):
        def hold(self):
            pathlib.Path("ready").touch()
            time.sleep(200)

    @configure("Test.little", services=["neutron"])
    class Little(Holding):
        def run(self):
            self.clients.neutron.create_network({"name": "chosen", "description": "also chosen"})
            self.clients.swift.upload_object(self.clients.swift.create_container(), 1)
            self.hold()

    @configure("Test.everything", services=["nova"])
    class Everything(Holding):
        def run(self, image: Image, flavor: Flavor):
            own, admin = self.clients, self.admin_clients
            neutron, cinder, nova = own.neutron, own.cinder, own.nova
            network = neutron.create_network()["id"]
            neutron.update_network(network, {"name": "renamed", "description": "changed"})
            neutron.create_subnet(network, router_id=neutron.create_router()["id"])
            neutron.create_trunk(neutron.create_port(network)["id"])
            neutron.create_floating_ip()
            neutron.create_security_group_rule(neutron.create_security_group()["id"])
            nova.snapshot_server(nova.boot_server(image, flavor, meta={"own": "value"}))
            volume = cinder.create_volume(1, metadata={"own": "value"})
            assert volume["metadata"] == {"own": "value"}
            cinder.update_volume(volume["id"], {"metadata": {}})
            cinder.upload_to_image(volume["id"], "bare", "raw")
            cinder.create_volume(1, snapshot_id=cinder.create_snapshot(volume["id"])["id"])
            formats = {"disk_format": "raw", "container_format": "bare"}
            own.glance.create_image(os.environ["LAB_IMAGE_FILE"], **formats)
            template = {"heat_template_version": "2018-08-31"}
            own.heat.update_stack(own.heat.create_stack(template), template)
            own.designate.create_recordset(own.designate.create_zone())
            own.swift.upload_object(own.swift.create_container(), 1)
            own.barbican.create_secret(b"text")
            own.barbican.order_key()
            own.keystone.create_ec2_credential()
            admin.keystone.create_role()
            admin.keystone.create_service(type="test")
            admin.keystone.create_user()
            admin.nova.create_flavor(64, 1, 1)
            admin.nova.create_aggregate()
            admin.cinder.create_volume_type()
            admin.cinder.create_volume_type(description="chosen")
            admin.cinder.create_qos({"consumer": "both"})
            admin.watcher.create_audit_template("dummy")
            self.hold()
"""
LITTLE = {"scenario": {"Test.little": {}}}
EVERYTHING = {"scenario": {"Test.everything": {"image": "cirros", "flavor": "m1.tiny"}}}


@pytest.fixture
def lose(pacenote, footprint):
    """Starts a task, and kills it once it has made its resources. Returns its id."""

    def run(task, *options, **variables):
        pacenote.plugin(HOLD)
        file, ready = pacenote.write("task.json", task), pacenote.folder / "ready"
        run = pacenote.spawn("task", "start", file, *options, env=os.environ | variables)
        pacenote.wait_until(lambda: ready.exists() or run.poll() is not None, 120)
        assert ready.exists(), run.stdout.read()
        run.kill()
        run.wait()
        ready.unlink()
        return pacenote.last_run().task.uuid

    return run


@pytest.fixture
def elsewhere(pacenote, tmp_path):
    """Runs a command on a machine that has nothing but the variables."""

    def run(*args, code=0, **variables):
        return pacenote(*args, code=code, env={"PACENOTE_HOME": f"{tmp_path}/new", **variables})

    return run


def kinds(done, uuid):
    (task,) = (each for each in json.loads(done.stdout)["tasks"] if each["task"] == uuid)
    return {each["kind"] for each in task["left"]}


def test_a_lost_run_is_listed_and_then_deleted(lose, elsewhere, footprint, cloud):
    uuid = lose({**LITTLE, "contexts": {"quotas": {"neutron": {"network": 77}}}})
    (name,) = {entry["name"] for entry in footprint.entries("keystone.project")}
    left = footprint.leftovers()
    with Bystanders(cloud) as twins:
        twins.add(cloud, "keystone.project", f"{name}x")

        listed = kinds(elsewhere("env", "sweep", "--json"), uuid)
        assert {"keystone.project", "keystone.user", "neutron.network"} <= listed
        spared = elsewhere("env", "sweep", "--task", uuid, "--older-than", "1h", "--yes", code=1)
        assert "not old enough" in spared.stdout
        assert set(left) < set(footprint.leftovers())

        assert "0 left" in elsewhere("env", "sweep", "--task", uuid, "--yes").stdout
        assert None not in twins.records().values()


@pytest.mark.full
def test_a_plain_user_sweeps_their_own_project(lose, elsewhere):
    uuid = lose(LITTLE, OS_CLOUD="lab-user")
    listed = kinds(elsewhere("env", "sweep", "--json", OS_CLOUD="lab-user"), uuid)
    assert listed == {"neutron.network", "swift.container"}
    elsewhere("env", "sweep", "--task", uuid[:8], "--yes", OS_CLOUD="lab-user")


@pytest.mark.full
def test_a_temporary_project_goes_with_every_kind(lose, elsewhere):
    uuid = lose({**EVERYTHING, "contexts": {"keypair": {}}})
    elsewhere("env", "sweep", "--task", uuid, "--yes")


@pytest.mark.full
def test_every_kind_with_a_stamp_is_found_in_an_existing_project(
    cloud, admin_env, footprint, lose, elsewhere, pacenote
):
    with existing_project(cloud, admin_env) as project, Bystanders(cloud) as others:
        spec = pacenote.write("spec.json", project.env_with_admin)
        pacenote("env", "create", "--name", "own", "--spec", spec)
        uuid = lose({**EVERYTHING, "contexts": {"keypair": {}}})

        # The operator makes an image of their own from the run's, which passes on its properties.
        account = project.env["openstack"]
        user = Cloud(auth={"auth_url": account["auth_url"], **account["users"][0]})
        images = user.records("image", f"/images?owner={project.id}", "images")
        (snapshot,) = (image for image in images if "pacenote" in image)
        others.add(user, "glance.image", "derived", pacenote=snapshot["pacenote"])
        others.add(user, "neutron.network", "renamed", description=f"Not from task {uuid}")

        # From outside, the admin deletes all that can safely be deleted.
        done = elsewhere("env", "sweep", "--task", uuid, "--yes", "--json", code=1)
        assert kinds(done, uuid) == {"heat.stack"}

        elsewhere("env", "create", "--name", "own", "--spec", spec)
        done = elsewhere("env", "sweep", "--task", uuid, "--json")
        assert kinds(done, uuid) == {
            *("heat.stack", "swift.container", "nova.keypair"),
            *("barbican.secret", "barbican.order"),
        }
        elsewhere("env", "sweep", "--task", uuid, "--yes")
        assert None not in others.records().values()
        assert [each for each in cloud.inventory() if each.owner == project.user] == []
        owned = {each.kind for each in cloud.inventory() if each.owner == project.id}
        assert owned == {
            *("images", "networks", "role_assignments"),
            *("security_groups", "security_group_rules"),  # the default one
        }
