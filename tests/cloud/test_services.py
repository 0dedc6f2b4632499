"""Heat, Swift, Designate, Barbican and Watcher: their failures, their cleanup and their types."""

import json
import uuid
from pathlib import Path

import pytest
from inventory import Cloud

from pacenote.errors import InvalidWorkload
from pacenote.openstack.scenario import OpenStackScenario, configure

WORD = {
    "template_path": str(Path(__file__).with_name("tasks") / "templates/word.yaml"),
    "parameters": {"length": 8},
}
DUMMY = {"goal": "dummy", "strategy": "dummy"}

# Bare requests, of which the ledger knows nothing.
STRAYS = """
    import pathlib, time
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.strays", context=CONTEXT)
    class Strays(OpenStackScenario):
        def run(self, admin):
            clients = self.admin_clients if admin else self.clients
            name = self.generate_random_name
            template = {"heat_template_version": "2016-10-14"}
            clients.heat.send("POST", "/stacks", {"stack_name": name(), "template": template})
            container = name()
            clients.swift.request("PUT", f"/{container}")
            for odd in ("a/b", "50%25%20%C3%A9%3F", "a%2F..%2Fc"):
                clients.swift.request("PUT", f"/{container}/{odd}", data=b"x")
            zone = f"{name()}.test."
            for each in (zone, f"{name()}.{zone}"):
                clients.designate.send("POST", "/zones", {"name": each, "email": "a@example.com"})
            clients.barbican.send("POST", "/secrets", {"name": name()})
            clients.barbican.send("POST", "/containers", {"name": name(), "type": "generic"})
            meta = {"name": name(), "algorithm": "rsa", "bit_length": 2048}
            clients.barbican.send("POST", "/orders", {"type": "asymmetric", "meta": meta})
            if admin:
                for noun in ("user", "project", "role", "service"):
                    record = {"name": name(), **({"type": "test"} if noun == "service" else {})}
                    clients.keystone.send("POST", f"/{noun}s", {noun: record})
                dummy = {"goal": "dummy", "strategy": "dummy"}
                clients.watcher.send("POST", "/audit_templates", {"name": name(), **dummy})
                audit = {"name": name(), "audit_type": "ONESHOT", **dummy}
                clients.watcher.send("POST", "/audits", audit)
            else:
                user = self.context["user"]
                path = f"/users/{user['id']}/credentials/OS-EC2"
                clients.keystone.send("POST", path, {"tenant_id": user["tenant_id"]})
            pathlib.Path("ready").touch()
            while not pathlib.Path("end").exists():
                time.sleep(0.05)
"""
KINDS = {"stacks", "swift_containers", "zones", "secrets", "containers"}


def leave_strays(pacenote, footprint, *, admin, crash, context=None):
    """Run the scenario to its end, or kill it and clean up. Returns what it had made."""
    pacenote.plugin(STRAYS.replace("CONTEXT", repr(context)))
    task = pacenote.write("task.json", {"scenario": {"Test.strays": {"admin": admin}}})
    process, ready = pacenote.spawn("task", "start", task), pacenote.folder / "ready"
    pacenote.wait_until(lambda: ready.exists() or process.poll() is not None, 200)
    assert ready.exists(), process.stdout.read()
    made = footprint.leftovers()
    if crash:
        process.kill()
        process.wait()
        pacenote("task", "cleanup", timeout=200)
    else:
        (pacenote.folder / "end").touch()
        assert process.wait(200) == 0, process.stdout.read()
    return made


@pytest.mark.timeout(600)
@pytest.mark.parametrize("crash", [True, pytest.param(False, marks=pytest.mark.full)])
def test_a_project_is_emptied_of_what_bypassed_the_ledger(pacenote, footprint, crash):
    made = leave_strays(pacenote, footprint, admin=False, crash=crash)
    assert {item.kind for item in made} >= KINDS | {"orders", "credentials"}


@pytest.mark.full
@pytest.mark.timeout(600)
@pytest.mark.parametrize("crash", [False, True])
def test_admin_cleanup_deletes_by_the_runs_names_alone(pacenote, footprint, cloud, crash):
    name = f"s_rally_00000000_{uuid.uuid4().hex[:8]}"
    role = cloud.call("POST", "identity", "/roles", {"role": {"name": name}})["role"]
    secret = cloud.call("POST", "key-manager", "/secrets", {"name": name})["secret_ref"]
    template = cloud.call("POST", "infra-optim", "/audit_templates", {"name": name, **DUMMY})
    cloud.call("PUT", "object-store", f"/{name}")
    services = ["keystone", "heat", "swift", "designate", "barbican", "watcher"]
    try:
        context = {"admin_cleanup@openstack": services}
        made = leave_strays(pacenote, footprint, admin=True, crash=crash, context=context)
        assert {item.kind for item in made} >= KINDS | {"roles", "services", "audits"}
        orders = cloud.records("key-manager", "/orders?limit=100", "orders")
        assert not {each["meta"].get("name") for each in orders} & {item.name for item in made}
    finally:  # each raises if the bystander is gone
        cloud.call("DELETE", "identity", f"/roles/{role['id']}")
        cloud.call("DELETE", "key-manager", f"/secrets/{secret.rpartition('/')[2]}")
        cloud.call("DELETE", "infra-optim", f"/audit_templates/{template['uuid']}")
        cloud.call("DELETE", "object-store", f"/{name}")


@pytest.mark.full
@pytest.mark.timeout(600)
def test_what_was_created_without_an_answer_is_found(relay, run_task, admin_env, cloud, footprint):
    lost = {
        "POST /heat": {"HeatStacks.create_and_delete_stack": WORD},
        "PUT /swift": {"SwiftObjects.create_container_and_object_then_delete_all": {}},
        "POST /designate": {"DesignateBasic.create_and_delete_zone": {}},
        "POST /barbican/v1/secrets": {"BarbicanSecrets.create": {}},
        "POST /barbican/v1/containers": {"BarbicanContainers.create_and_delete": {}},
        "POST /barbican/v1/orders": {"BarbicanOrders.create_asymmetric_and_delete": {}},
        "POST /watcher/v1/audits": {"Watcher.create_audit_and_delete": {}},
        "POST /keystone/v3/roles": {"KeystoneBasic.create_and_delete_role": {}},
        "POST /keystone/v3/services": {"KeystoneBasic.create_and_delete_service": {}},
        "PATCH /keystone": {"KeystoneBasic.create_update_and_delete_tenant": {}},
    }

    def lose_answer(request, forward):
        answer = forward()
        return None if request.startswith(tuple(lost)) and answer[0] < 300 else answer

    relay.meddle = lose_answer
    root = relay.env["openstack"]["auth_url"].removesuffix("/keystone")
    project = Cloud("lab-user").session.get_project_id()
    paths = {"heat": f"/v1/{project}", "swift": f"/v1/AUTH_{project}"}
    apis = {
        name: {"endpoint": f"{root}/{name}{paths.get(name, '')}"}
        for name in (request.split("/")[1] for request in lost)
    }
    env = {**admin_env["openstack"], "users": relay.env["openstack"]["users"], "api_info": apis}
    workloads = [{"scenario": scenario} for scenario in lost.values()]
    workloads[6]["contexts"] = {"audit_templates": {"params": [DUMMY]}}
    task = {"version": 2, "title": "lost", "subtasks": [{"title": "lost", "workloads": workloads}]}
    run = run_task(task, env={"openstack": env}, workers=1)

    assert [(each.summary.failed, each.leftovers) for each in run.workloads] == [(1, ())] * 10
    assert [len(relay.times(request)) for request in lost] == [1] * 10
    assert len(relay.times("DELETE /barbican/v1/orders")) == 1
    assert relay.times("DELETE /watcher/v1/action_plans")


@pytest.mark.full
def test_a_failed_stack_gives_its_reason(run_task, user_env, footprint, tmp_path):
    resource = {"type": "OS::Heat::TestResource", "properties": {"fail": True}}
    template = tmp_path / "failing.json"
    template.write_text(
        json.dumps({"heat_template_version": "2016-10-14", "resources": {"culprit": resource}})
    )
    scenario = {"HeatStacks.create_and_delete_stack": {"template_path": str(template)}}
    (workload,) = run_task({"scenario": scenario}, env=user_env).workloads
    ((message, _),) = workload.summary.errors[0].messages
    assert "CREATE_FAILED" in message
    assert "culprit" in message


@pytest.mark.full
def test_a_users_own_zone_and_objects_are_listed_and_left(passing, user_env, access_log):
    user, name = Cloud("lab-user"), f"own-{uuid.uuid4().hex}"
    own = {"headers": {"X-Auth-All-Projects": "false"}}
    body = {"name": f"{name}.test.", "email": "a@example.com"}
    zone = user.call("POST", "dns", "/zones", body, **own)["id"]
    user.call("PUT", "object-store", f"/{name}")
    user.call("PUT", "object-store", f"/{name}/private", "theirs")
    try:
        workloads = [
            {"scenario": {"DesignateBasic.list_recordsets": {"zone_id": zone}}},
            {"scenario": {"SwiftObjects.list_and_download_objects_in_containers": {}}},
        ]
        subtasks = [{"title": "own", "workloads": workloads}]
        passing({"version": 2, "title": "own", "subtasks": subtasks}, env=user_env)
        assert [line for line in access_log("designate") if f"{zone}/recordsets" in line]
    finally:  # each raises if it is gone
        user.call("DELETE", "dns", f"/zones/{zone}", **own)
        user.call("DELETE", "object-store", f"/{name}/private")
        user.call("DELETE", "object-store", f"/{name}")


ZONE_IN_NETWORK = {"zones": {"set_zone_in_network": True}}


@pytest.mark.parametrize(
    ("contexts", "message"),
    [({}, "one that the run creates"), ({"network": {}}, "lacks the extension dns-integration")],
)
def test_set_zone_in_network_is_checked_first(run_task, relay, contexts, message):
    bare = 200, {"Content-Type": "application/json"}, b'{"extensions": []}'
    relay.meddle = lambda request, forward: bare if "/extensions" in request else forward()
    task = {"scenario": {"Dummy.openstack": {}}, "contexts": contexts | ZONE_IN_NETWORK}
    with pytest.raises(InvalidWorkload, match=message):
        run_task(task, env=relay.env)


@configure("Test.dns_domain")
class DnsDomain(OpenStackScenario):
    def run(self):
        project = self.context["tenant"]
        network = self.clients.neutron.show_network(project["networks"][0]["id"])
        assert network["dns_domain"] == project["zones"][0]["name"].lower()


def test_set_zone_in_network_reaches_neutron(passing):
    passing({"scenario": {"Test.dns_domain": {}}, "contexts": {"network": {}} | ZONE_IN_NETWORK})


def template_of(goal, strategy):
    arguments = {"goal": goal, "strategy": strategy}
    return {"scenario": {"Watcher.create_audit_template_and_delete": arguments}}


def test_goals_and_strategies_resolve_by_name_pattern_and_id(pacenote, cloud):
    goal = cloud.call("GET", "infra-optim", "/goals/workload_balancing")["uuid"]
    strategy = cloud.call("GET", "infra-optim", "/strategies/workload_stabilization")["uuid"]
    workloads = [
        template_of("workload_balancing", {"name": "workload_stabilization"}),
        template_of({"regex": "load_bal"}, {"name": "workload_stab.*"}),
        template_of(goal, {"id": strategy}),
    ]
    for workload in workloads:
        shown = pacenote("task", "resolve", pacenote.write("task.json", workload), "--json").stdout
        assert goal in shown
        assert strategy in shown


@pytest.mark.parametrize(
    ("goal", "strategy", "message"),
    [
        ("dumy", "dummy", "Did you mean 'dummy'"),
        ("dummy", "workload_stabilisation", "Did you mean 'workload_stabilization'"),
        ("dummy", {"regex": "^dummy"}, "dummy_with_resize"),
    ],
)
def test_a_goal_or_strategy_in_doubt_is_refused(run_task, admin_env, goal, strategy, message):
    with pytest.raises(InvalidWorkload, match=message):
        run_task(template_of(goal, strategy), env=admin_env)


@pytest.mark.parametrize("kind", ["watcher_goal", "watcher_strategy"])
def test_goals_and_strategies_need_an_admin(run_task, user_env, kind):
    scenario = {"DesignateBasic.list_recordsets": {"zone_id": {"$resource": {kind: "dummy"}}}}
    with pytest.raises(InvalidWorkload, match="needs an OpenStack admin account"):
        run_task({"scenario": scenario}, env=user_env)
