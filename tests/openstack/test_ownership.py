"""Cleanup deletes only what is shown to be the run's, on clouds that differ from the lab."""

import pytest
from fake_cloud import HANG_UP, KEYSTONE

from pacenote import api
from pacenote.openstack.scenario import OpenStackScenario, configure

CONTAINERS = {"scenario": {"SwiftObjects.create_container_and_object_then_list_objects": {}}}


@configure("Ownership.idle")
class Idle(OpenStackScenario):
    def run(self):
        pass


IDLE = {"scenario": {"Ownership.idle": {}}}


def swift(fake, path, name):
    """An account with one container. ``name`` gives what its listing in XML calls it."""
    containers = {"data"}

    def listing(request):
        if request.query["format"] == "xml":
            project = fake.projects[request.token["project"]]
            return f'<account name="{name.format_map(project)}"></account>'.encode()
        return [{"name": each} for each in sorted(containers) if "marker" not in request.query]

    def container(request):
        if request.method == "GET":
            return []
        (containers.add if request.method == "PUT" else containers.remove)(request.parts["name"])
        return 204

    fake.route("GET", fake.service("object-store", path), listing)
    fake.route("*", path + "/{name}", container)
    return containers


@pytest.mark.parametrize(
    ("path", "name", "left"),
    [
        ("/swift/v1/AUTH_{project}", "", set()),
        ("/swift/v1", "{name}", set()),  # Ceph, where the token chooses the account
        ("/swift/v1", "AUTH_{id}", set()),
        ("/swift/v1", "AUTH_admin-project", {"data"}),  # the host's name chooses it
        ("/swift/v1", "", {"data"}),
        ("/swift/v1/AUTH_shared", "AUTH_shared", {"data"}),
    ],
)
def test_an_account_is_emptied_only_if_it_is_the_projects(path, name, left, fake, run_task):
    containers = swift(fake, path, name)
    assert run_task(IDLE, env=fake.env("admin")).passed
    assert containers == left


def test_a_container_is_not_sought_in_another_account(fake, run_task):
    swift(fake, "/swift/v1/AUTH_{project}", "")
    shared = swift(fake, "/swift/v1/AUTH_shared", "AUTH_shared")
    override = {"swift": {"endpoint": f"{fake.url}/swift/v1/AUTH_shared"}}
    fake.route("DELETE", "/swift/*", 400, times=2)
    (workload,) = run_task(CONTAINERS, env=fake.env("demo", api_info=override)).workloads
    assert len(workload.leftovers) == 1

    (refused,) = api.clean_up(env=fake.env("demo"))
    assert "made under AUTH_shared, but the env leads to AUTH_demo" in refused.leftovers[0].reason

    api.clean_up(env=fake.env("demo", api_info=override))
    assert shared == {"data"}


@pytest.mark.parametrize(
    ("type", "path", "many"),
    [
        ("network", "/neutron/v2.0", "networks"),
        ("image", "/glance/v2", "images"),
        ("dns", "/designate/v2", "zones"),
        ("compute", "/nova/v2.1", "servers"),
    ],
)
def test_a_record_that_names_no_owner_is_left(type, path, many, fake, run_task):
    """A role of any name may be shown what others own."""
    records = fake.collection(f"{fake.service(type, path)}/{many}", owner="")
    records.add(name="production")
    assert run_task(IDLE, env=fake.env("admin")).passed
    assert fake.seen("GET", f"{path}/{many}*")
    assert len(records) == 1


def test_an_unanswered_project_is_not_taken_for_a_namesake_made_meanwhile(fake, run_task):
    def namesake(request):
        if request.json["project"]["name"] == "chosen":
            fake.projects.add(id="namesake", name="chosen", description="The same")
            fake.projects.add(**request.json["project"] | {"id": "ours"})
            return HANG_UP
        return None

    fake.route("POST", f"{KEYSTONE}/projects", namesake)
    arguments = {"project_name": "chosen", "description": "The same"}
    run_task({"scenario": {"KeystoneBasic.create_tenant": arguments}}, env=fake.env("admin"))
    assert fake.projects.keys() & {"namesake", "ours"} == {"namesake"}


def test_an_unanswered_user_is_sought_in_its_own_domain(fake, run_task):
    fake.domains.add(id="other", name="Other")

    def namesake(request):
        fake.users.add(**request.json["user"] | {"id": "namesake", "domain_id": "other"})
        fake.users.add(**request.json["user"] | {"id": "ours"})
        return HANG_UP

    fake.route("POST", f"{KEYSTONE}/users", namesake)
    (workload,) = run_task(IDLE, env=fake.env("admin")).workloads
    assert workload.leftovers == ()
    assert fake.users.keys() & {"namesake", "ours"} == {"namesake"}
