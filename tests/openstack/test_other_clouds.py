"""Temporary users, and their cleanup, on clouds with rules and faults that the lab lacks."""

import re

import pytest
from fake_cloud import HANG_UP, KEYSTONE, refusal

from pacenote import api, settings
from pacenote.openstack.connection.passwords import NoPassword, Rule
from pacenote.openstack.scenario import OpenStackScenario, configure

LOG_IN = {"scenario": {"Authenticate.keystone": {}}}


@pytest.fixture
def setting():
    """Sets options of the section [openstack] for the length of the test."""
    before = settings.values()
    yield lambda **new: settings.use({("openstack", k): (str(v), "") for k, v in new.items()})
    settings.use(before)


@pytest.mark.parametrize(
    "pattern",
    [
        "",
        r"^(?=.*\d)(?=.*[a-zA-Z]).{7,}$",
        r"^(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?=.*[!@#$%^&*]).{8,}$",
        r"^(?=.*[#?])[A-Za-z0-9#?]{10,14}$",
        r"^[A-Za-z0-9]{40,}$",
        r"^[a-z][a-z0-9]{11}$",
        r"^(?=(.*\d){3})(?=(.*[A-Z]){3})(?=(.*\W){3})(?!.*(.)\4).{20}$",
    ],
)
def test_a_password_meets_the_clouds_rule(pattern):
    first, second = Rule(pattern).password(), Rule(pattern).password()
    assert re.match(pattern, first)
    assert len(first) >= 12
    assert first != second


def test_a_rule_that_no_random_password_meets_is_named():
    with pytest.raises(NoPassword, match="Start with sesame"):
        Rule("^sesame", "Start with sesame").password()


def test_users_log_in_where_a_first_password_expires(fake, run_task):
    rule = {"security_compliance": {"password_regex": "^[a-z0-9]{9,12}$"}}
    fake.route("GET", f"{KEYSTONE}/domains/default/config/security_compliance", {"config": rule})

    def create(request):
        if not re.match("^[a-z0-9]{9,12}$", request.json["user"]["password"]):
            return refusal(400, "The password does not match the requirements.")
        return 201, {"user": fake.users.add(**request.json["user"] | {"password": "expired"})}

    fake.route("POST", f"{KEYSTONE}/users", create)
    assert run_task(LOG_IN, env=fake.env("admin")).passed
    (change,) = fake.seen("PATCH")
    assert change.json["user"]["options"] == {"ignore_change_password_upon_first_use": True}


@pytest.mark.parametrize(
    ("config", "options", "domains"),
    [
        ({}, {}, ["own", "own"]),
        ({}, {"project_domain": "Default"}, ["default", "own"]),
        ({"user_domain": "default"}, {"user_domain": "Own"}, ["own", "default"]),
    ],
)
def test_temporary_users_join_the_admins_domains(config, options, domains, fake, run_task, setting):
    setting(**options)
    fake.domains.add(id="own", name="Own")
    fake.add_account("admin2", role="admin", domain="own")
    assert run_task({**LOG_IN, "contexts": {"users": config}}, env=fake.env("admin2")).passed
    made = [fake.seen("POST", f"{KEYSTONE}/{kind}s")[0].json[kind] for kind in ("project", "user")]
    assert [each["domain_id"] for each in made] == domains


@pytest.fixture
def heat(fake):
    """A Heat whose stacks are ready at once, beside a Swift that is still to be given answers."""
    path = fake.service("orchestration", "/heat/v1")
    fake.service("object-store", "/swift/v1")
    fake.route("POST", f"{path}/stacks", {"stack": {"id": "id"}})
    fake.route("GET", f"{path}/stacks", {"stacks": []})
    stack = {"id": "id", "stack_name": "name", "stack_status": "CREATE_COMPLETE"}
    fake.route(
        "*", f"{path}/stacks/*", lambda request: 404 if fake.seen("DELETE") else {"stack": stack}
    )


def stack_of(resource_type, folder):
    (template := folder / "template.yaml").write_text(
        f"resources: {{a: {{type: {resource_type}}}}}"
    )
    return {"scenario": {"HeatStacks.create_and_delete_stack": {"template_path": str(template)}}}


@pytest.mark.parametrize("answer", [401, 500, b"<html>Back soon</html>", HANG_UP])
def test_a_service_that_the_run_cannot_have_used_keeps_no_project(
    answer, fake, heat, run_task, tmp_path
):
    fake.route("*", "/swift/*", answer)
    (workload,) = run_task(stack_of("OS::Heat::None", tmp_path), env=fake.env("admin")).workloads
    assert fake.seen("GET", "/swift/*")
    assert (workload.leftovers, len(fake.projects), len(fake.users)) == ((), 2, 2)


def test_a_service_in_which_a_stack_may_have_left_something_keeps_it(
    fake, heat, run_task, tmp_path
):
    fake.route("*", "/swift/*", 500)
    task = stack_of("OS::Swift::Container", tmp_path)
    (workload,) = run_task(task, env=fake.env("admin")).workloads
    assert {each.entry.kind for each in workload.leftovers} == {"keystone.project", "keystone.user"}
    assert len(fake.projects) == 3


@configure("Clouds.declares_swift", services=["swift"])
class DeclaresSwift(OpenStackScenario):
    def run(self):
        pass


@configure("Clouds.snapshot", services=["cinder"])
class TakesSnapshot(OpenStackScenario):
    def run(self):
        self.clients.cinder.create_snapshot("volume")


def test_a_service_that_anothers_plugin_requires_keeps_it(fake, run_task):
    fake.route("*", fake.service("object-store", "/swift/v1"), 401)
    task = {"scenario": {"Clouds.declares_swift": {}}}
    (workload,) = run_task(task, env=fake.env("admin")).workloads
    assert "401" in workload.leftovers[0].reason
    assert len(fake.projects) == 3


def test_anothers_clone_is_kept_and_its_snapshot_reported(fake, run_task, setting):
    setting(cleanup_conflict_timeout=0)
    path = fake.service("block-storage", "/cinder/v3")
    volumes = fake.collection(f"{path}/volumes", status="available")
    fake.collection(f"{path}/snapshots", status="available", id="snapshot")
    volumes.add(name="s_rally_clone", snapshot_id="snapshot", project_id="demo-project")
    fake.route("DELETE", f"{path}/snapshots/snapshot", 202)
    (workload,) = run_task({"scenario": {"Clouds.snapshot": {}}}, env=fake.env("demo")).workloads
    assert "something depends on it" in workload.leftovers[0].reason
    assert len(volumes) == 1


@pytest.fixture
def locked_out(fake):
    """A temporary project whose user cannot be given a password. Both are left to a sweep."""
    stamp = "pacenote:0a1b2c3d-0000-4000-a000-000000000001:1700000000"
    fake.projects.add(id="lost", name="lost", pacenote=stamp, pacenote_services="heat nova swift")
    fake.users.add(id="user", name="user", pacenote=stamp, default_project_id="lost")
    fake.route("PATCH", f"{KEYSTONE}/users/user", refusal(403, "Passwords are kept elsewhere."))
    fake.route("GET", f"{KEYSTONE}/projects/lost/users/user/roles", {"roles": [{"id": "member"}]})

    def sweep():
        (task,) = api.sweep(older_than="1d", delete=True, env=fake.env("admin")).tasks
        return {each.entry.id: each.reason for each in task.leftovers}

    return sweep


def test_the_admin_stands_in_and_keeps_their_own_key_pairs(fake, locked_out):
    keys = {"user": ["key"], "admin-user": ["key"]}
    path = fake.service("compute", "/nova/v2.1") + "/os-keypairs"

    def keypairs(request):
        own = keys[request.query.get("user_id", request.token["user"])]
        if request.method == "DELETE":
            own.remove("key")
        return {"keypairs": [{"keypair": {"name": name, "public_key": ""}} for name in own]}

    fake.route("*", f"{path}*", keypairs)
    fake.route("GET", fake.service("object-store", "/swift/v1/AUTH_{project}"), [])
    assert locked_out() == {}
    assert keys == {"user": [], "admin-user": ["key"]}
    (search,) = fake.seen("GET", "/swift/v1/AUTH_lost")
    assert (search.token["user"], search.token["roles"]) == ("admin-user", ["member"])


def test_a_project_that_nobody_can_enter_is_kept(fake, locked_out):
    fake.service("object-store", "/swift/v1/AUTH_{project}")
    fake.route("PUT", f"{KEYSTONE}/projects/lost/users/*", 403)
    assert "Neither its users nor the admin can log in" in locked_out()["lost"]
    assert "lost" in fake.projects


def test_the_admin_does_not_delete_a_stack_that_would_take_their_key_pair(fake, locked_out):
    path = fake.service("orchestration", "/heat/v1") + "/stacks"
    fake.route("GET", path, {"stacks": [{"id": "id", "stack_name": "name", "project": "lost"}]})
    fake.route("GET", f"{path}/name/id/resources", {"resources": [{"resource_name": "key"}]})
    assert "It has a key pair" in locked_out()["name/id"]
    assert fake.seen("DELETE") == []
