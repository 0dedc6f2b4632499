"""Volumes and images: what is refused early, how failures read, and what cleanup copes with."""

import os
import uuid

import pytest
from alterations import restarted
from inventory import Cloud
from keystoneauth1.identity.v3 import Password
from keystoneauth1.session import Session
from tenancy import existing_project

from pacenote import api
from pacenote.errors import InvalidInput
from pacenote.openstack.scenario import OpenStackScenario, configure
from pacenote.openstack.service.cinder import Volume

IMAGE = {
    "image_location": os.environ.get("LAB_IMAGE_FILE"),
    "container_format": "bare",
    "disk_format": "raw",
}


@configure("TestVolumes.abandon", services=["cinder"])
class Abandon(OpenStackScenario):
    def run(self):
        """Leaves volumes in states in which Cinder refuses to delete them."""
        cinder = self.clients.cinder
        cinder.create_transfer(cinder.create_volume(1)["id"])
        cinder.create_snapshot(cinder.create_volume(1)["id"])
        orphan = {"volume_uuid": cinder.create_volume(1)["id"], "instance_uuid": str(uuid.uuid4())}
        cinder.send("POST", "/attachments", {"attachment": orphan}, at_least="3.27")
        cinder.create(Volume, {"size": 1}, wait=False)


@configure("TestVolumes.attach", services=["cinder", "nova"])
class Attach(OpenStackScenario):
    def run(self):
        """Leaves a volume attached to a server that outlives it."""
        server = self.context["tenant"]["servers"][0]
        self.clients.nova.attach_volume(server, self.clients.cinder.create_volume(1)["id"])


def task(scenario, args, **more):
    subtask = {"title": "test", "scenario": {scenario: args}, **more}
    return {"version": 2, "title": "test", "subtasks": [subtask]}


def errors(run):
    return " ".join(str(group.messages) for group in run.workloads[0].summary.errors)


@pytest.mark.parametrize(
    ("scenario", "args", "message"),
    [
        ("CinderVolumes.create_volume", {"size": {"min": 3, "max": 2}}, "is above max"),
        ("CinderVolumes.create_volume", {"size": 1, "volume_typ": "lab"}, "volume_type"),
        ("CinderVolumes.create_and_extend_volume", {"size": 2, "new_size": 2}, "larger than size"),
        ("CinderVolumes.create_and_extend_volume", {"size": "10", "new_size": "9"}, "larger than"),
        ("CinderVolumes.create_volume", {"size": "1G"}, "without a unit"),
        ("CinderVolumes.modify_volume_metadata", {"sets": 2}, "delete 30 keys, but set only 6"),
        ("CinderVolumes.create_and_delete_snapshot", {}, "'volumes'"),
        ("CinderVolumeTypes.create_volume_type_and_encryption_type", {}, "'provider'"),
        (
            "GlanceImages.import_and_delete_image",
            {**IMAGE, "import_method": "web-download"},
            "needs a URL",
        ),
        (
            "NovaServers.boot_server_attach_created_volume_and_extend",
            {"image": "cirros", "flavor": "m1.tiny", "volume_size": 2, "new_volume_size": 1},
            "larger than volume_size",
        ),
    ],
)
def test_mistake_is_refused_before_anything_is_made(admin_env, scenario, args, message):
    with pytest.raises(InvalidInput, match=message):
        api.check_task(task(scenario, args), env=admin_env)


@pytest.mark.full
def test_an_import_method_that_is_turned_off_is_refused(admin_env):
    args = {**IMAGE, "image_location": os.environ["LAB_IMAGE_URL"], "import_method": "web-download"}
    with (
        restarted("glance", "DEFAULT.enabled_import_methods=[glance-direct]"),
        pytest.raises(InvalidInput, match="does not offer"),
    ):
        api.check_task(task("GlanceImages.import_and_delete_image", args), env=admin_env)


@pytest.mark.full
def test_volume_in_error_fails_at_once_with_the_reason(run_task, user_env, footprint, cloud):
    body = {"name": f"nowhere-{uuid.uuid4().hex}", "extra_specs": {"volume_backend_name": "none"}}
    id = cloud.call("POST", "block-storage", "/types", {"volume_type": body})["volume_type"]["id"]
    try:
        args = {"size": 1, "volume_type": body["name"]}
        run = run_task(task("CinderVolumes.create_volume", args), env=user_env, workers=1)
    finally:
        cloud.call("DELETE", "block-storage", f"/types/{id}")
    assert not run.passed
    assert "is ERROR. It was created by request req-" in errors(run)
    assert "Cinder says: schedule allocate volume" in errors(run)


@pytest.mark.full
def test_cleanup_frees_its_volumes_and_spares_the_users_own(passing, cloud, admin_env):
    with existing_project(cloud, admin_env) as project:
        user = Cloud("lab-user")
        user.session = Session(
            Password(user.auth["auth_url"], **project.env["openstack"]["users"][0])
        )
        own = user.call("POST", "block-storage", "/volumes", {"volume": {"size": 1}})["volume"][
            "id"
        ]
        try:
            passing(task("TestVolumes.abandon", {}), env=project.env)
            left = user.records("block-storage", "/volumes", "volumes")
            assert [volume["id"] for volume in left] == [own]
        finally:
            user.call("DELETE", "block-storage", f"/volumes/{own}")


@pytest.mark.full
def test_cleanup_detaches_a_volume_from_a_contexts_server(passing):
    server = {"image": "cirros", "flavor": "m1.tiny"}
    contexts = {"servers": {**server, "servers_per_tenant": 1}}
    passing(task("TestVolumes.attach", {}, contexts=contexts))


@pytest.mark.full
def test_volume_type_whose_name_is_taken_is_left_alone(run_task, admin_env, footprint, cloud):
    body = {"name": f"taken-{uuid.uuid4().hex}"}
    id = cloud.call("POST", "block-storage", "/types", {"volume_type": body})["volume_type"]["id"]
    try:
        contexts = {"volume_types": [body["name"], f"{body['name']}-not"]}
        run = run_task(task("Dummy.openstack", {}, contexts=contexts), env=admin_env, workers=1)
    finally:
        cloud.call("DELETE", "block-storage", f"/types/{id}")  # raises if it is gone
    assert not run.passed
    assert "already exists" in str(run.workloads[0])


@pytest.mark.full
def test_too_few_types_to_encrypt_is_said_before_the_load(run_task, admin_env, footprint):
    more = {"contexts": {"volume_types": [uuid.uuid4().hex]}, "runner": {"serial": {"times": 2}}}
    name = "CinderVolumeTypes.create_and_list_encryption_type"
    run = run_task(task(name, {"provider": "luks"}, **more), env=admin_env, workers=1)
    assert not run.passed
    assert "needs a volume type of its own" in str(run.workloads[0])
