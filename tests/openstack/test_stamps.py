"""What a run creates bears its task's id, by which a sweep finds it from the cloud alone."""

import json
import time
import uuid

import pytest
from fake_cloud import KEYSTONE
from hypothesis import given
from hypothesis import strategies as st

from pacenote import api
from pacenote.openstack.api import stamps
from pacenote.openstack.scenario import OpenStackScenario, configure

NEUTRON = "/neutron/v2.0"
TASK = "0a1b2c3d-0000-4000-a000-000000000001"
STAMP = f"pacenote:{TASK}:1700000000"


@pytest.fixture
def networks(fake):
    return fake.collection(fake.service("network", NEUTRON) + "/networks")


def creating(**fields):
    return {
        "scenario": {"NeutronNetworks.create_and_delete_networks": {"network_create_args": fields}}
    }


@given(st.uuids(), st.sampled_from([stamps.KEY, "tags", "metadata"]))
def test_a_stamp_is_read_back_from_each_form_of_field(task, field):
    body = {}
    stamps.put(body, field, stamp := stamps.new({"task": {"uuid": str(task)}}))
    assert stamps.read(body[field]).task == str(task)
    assert len(stamp) <= 60  # the shortest limit on a tag, which Nova has
    assert not {",", "/"} & set(stamp)


@pytest.mark.parametrize(
    "text",
    [TASK, f"Copied from {STAMP}", f"{STAMP} (keep)", STAMP.replace(TASK, TASK[:8]), None, 7],
)
def test_a_mention_of_a_task_is_no_stamp(text):
    assert stamps.read(text) is None


def test_a_stamp_travels_with_the_create_request(fake, networks, run_task):
    run = run_task(creating(), env=fake.env("demo"))
    (create,) = fake.seen("POST", f"{NEUTRON}/*")
    stamp = stamps.read(create.json["network"]["description"])
    assert stamp.task == run.task.uuid
    assert run.task.created_at - 1 <= stamp.created_at <= time.time()
    assert fake.seen("PUT") == []


@pytest.mark.parametrize("status", [201, 403])
def test_a_description_of_the_tasks_own_is_sent_as_it_is(status, fake, networks, run_task):
    fake.route("PUT", NEUTRON + "/networks/{id}/tags/{tag}", status)
    run = run_task(creating(description="Mine"), env=fake.env("demo"))
    assert run.passed
    assert fake.seen("POST", f"{NEUTRON}/*")[0].json["network"]["description"] == "Mine"
    (tagging,) = fake.seen("PUT")
    assert stamps.read(tagging.parts["tag"]).task == run.task.uuid


@configure("Stamps.boot", services=["nova"])
class Boot(OpenStackScenario):
    def run(self, items):
        meta = {f"key{number}": "value" for number in range(items)}
        self.assertEqual(meta, self.clients.nova.boot_server("image", "1", meta=meta)["metadata"])


@pytest.mark.parametrize(("items", "sent"), [(1, 2), (127, 128), (128, 128)])
def test_a_servers_metadata_stay_within_their_quota(items, sent, fake, run_task):
    fake.collection(
        fake.service("compute", "/nova/v2.1") + "/servers", status="ACTIVE", locked=False
    )
    assert run_task({"scenario": {"Stamps.boot": {"items": items}}}, env=fake.env("demo")).passed
    assert len(fake.seen("POST", "/nova/*")[0].json["server"]["metadata"]) == sent


def test_a_sweep_goes_by_stamps_and_never_by_names(fake, networks, pacenote):
    name = f"c_rally_{TASK[:8]}_Xq81LmZp"
    project = fake.projects.add(name=name, pacenote=STAMP)["id"]
    user = fake.users.add(name=name, pacenote=STAMP, default_project_id=project)["id"]
    fake.grants.add((user, project, "member"))
    networks.add(name="made by a plugin", project_id=project)
    networks.add(name="chosen", project_id="demo-project", tags=[STAMP])
    kept = [
        networks.add(name=name, project_id="demo-project", description=f"Like {TASK}"),
        networks.add(
            name=name, project_id="demo-project", tags=[STAMP.replace(TASK, str(uuid.uuid4()))]
        ),
    ]
    lookalike = fake.projects.add(name=f"{name}x")["id"]
    kept.append(networks.add(name=name, project_id=lookalike))
    openrc = {f"OS_{key.upper()}": value for key, value in fake.account("admin").items()}
    openrc["OS_AUTH_URL"] = fake.auth_url

    (listed,) = json.loads(pacenote("env", "sweep", "--task", TASK, "--json", env=openrc).stdout)[
        "tasks"
    ]
    assert len(listed["left"]) == 4
    assert {request.method for request in fake.requests if "auth" not in request.path} == {"GET"}

    pacenote("env", "sweep", "--task", TASK, "--yes", env=openrc)
    assert list(networks.values()) == kept
    assert fake.projects.keys() == {"admin-project", "demo-project", lookalike}
    assert user not in fake.users


def test_a_sweep_goes_on_past_a_service_that_is_down_and_says_so(fake, networks):
    fake.route("*", fake.service("image", "/glance/v2") + "/*", 500)
    fake.route("*", fake.service("object-store", "/swift/v1"), 401)
    fake.projects.add(id="used-glance", name="a", pacenote=STAMP, pacenote_services="glance")
    fake.projects.add(id="did-not", name="b", pacenote=STAMP, pacenote_services="neutron")
    done = api.sweep(older_than="1h30m", delete=True, env=fake.env("admin"))
    (task,) = done.tasks
    assert [entry.id for entry in task.deleted] == ["did-not"]
    assert [each.entry.id for each in task.leftovers] == ["used-glance"]
    assert [reason.split()[2] for reason in done.unsearched] == ["glance"]
    assert fake.seen("DELETE", f"{KEYSTONE}/projects/used-glance") == []
