"""Broad roles show users what is not theirs, and an override leads them to another's account."""

import json
from contextlib import ExitStack

import pytest
from bystanders import OF_PROJECTS, Bystanders
from inventory import Cloud
from tenancy import broad_roles, existing_project, overridden

OBJECTS = {"SwiftObjects.create_container_and_object_then_list_objects": {}}
OWN_CONTAINER = """
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.container", context=CONTEXT)
    class Container(OpenStackScenario):
        def run(self):
            self.clients.swift.send("PUT", f"/{self.generate_random_name()}")
"""
WAITING = """
    import pathlib, time
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.wait", context={"cleanup": SERVICES, "admin_cleanup": SERVICES})
    class Wait(OpenStackScenario):
        def run(self):
            pathlib.Path("draft").write_text(self.generate_random_name())
            pathlib.Path("draft").rename("name")
            while not pathlib.Path("end").exists():
                time.sleep(0.05)
"""


@pytest.fixture(scope="module")
def roles(cloud):
    with broad_roles(cloud) as names:
        yield names


@pytest.fixture
def operator(cloud, admin_env, roles, footprint):
    """A project with data of its own, which must be as it was after the test."""
    with ExitStack() as stack:
        project = stack.enter_context(existing_project(cloud, admin_env))
        spec = project.env["openstack"]
        account = Cloud(auth={"auth_url": spec["auth_url"], **spec["users"][0]})
        bystanders, records = stack.enter_context(Bystanders(cloud)), {}

        def keep(*kinds, name=f"kept{project.id}"):
            for kind in kinds:
                bystanders.add(account, kind, name + ".name." * (kind == "designate.zone"))
            records.update(bystanders.records())
            assert None not in records.values()

        project.keep = keep
        project.override = overridden(admin_env, project.id)
        yield project
        assert bystanders.records() == records


def use(pacenote, env):
    spec = pacenote.write("spec.json", env)
    pacenote("env", "create", "--name", "overridden", "--spec", spec)


def test_an_account_that_an_override_leads_to_is_not_emptied(operator, passing, footprint):
    operator.keep("swift.container")
    passing({"scenario": OBJECTS, "contexts": {"roles": ["ResellerAdmin"]}}, env=operator.override)
    assert len(footprint.ids("swift.container")) == 1


def test_cleanup_by_name_takes_only_the_runs_own_from_that_account(operator, pacenote, footprint):
    operator.keep("swift.container")
    use(pacenote, operator.override)
    pacenote.plugin(OWN_CONTAINER.replace("CONTEXT", '{"cleanup": ["swift"]}'))
    pacenote.start({"scenario": {"Test.container": {}}, "contexts": {"roles": ["ResellerAdmin"]}})


def test_an_override_with_the_projects_id_leads_to_an_account_that_is_emptied(
    pacenote, admin_env, footprint
):
    use(pacenote, overridden(admin_env, "%(project_id)s"))
    pacenote.plugin(OWN_CONTAINER.replace("CONTEXT", "{}"))
    pacenote.start({"scenario": {"Test.container": {}}})


@pytest.mark.full
@pytest.mark.parametrize(("override", "crash"), [(False, False), (False, True), (True, True)])
def test_no_kind_of_anothers_is_deleted(
    override, crash, footprint, operator, roles, pacenote, cloud
):
    """Every service is searched, by project and by name."""
    kinds = [kind for kind, recipe in OF_PROJECTS.items() if cloud.has(recipe.service)]
    operator.keep(*kinds)
    if override:
        use(pacenote, operator.override)
    services = sorted({kind.partition(".")[0] for kind in kinds} | {"keystone", "watcher"})
    pacenote.plugin(WAITING.replace("SERVICES", repr(services)))
    task = {"scenario": {"Test.wait": {}}, "contexts": {"roles": roles}}
    run = pacenote.spawn("task", "start", pacenote.write("task.json", task))
    pacenote.wait_until(lambda: (pacenote.folder / "name").exists() or run.poll() is not None)
    # Not even one of the workload's own names makes another project's resource the run's.
    name = (pacenote.folder / "name").read_text()
    operator.keep("neutron.network", "glance.image", "cinder.volume", "heat.stack", name=name)
    if crash:
        run.kill()
        run.wait()
        pacenote("task", "cleanup")
    else:
        (pacenote.folder / "end").touch()
        assert run.wait(100) == 0, run.stdout.read()


GRAFTED = """
    import json, pathlib, time
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.grafted")
    class Grafted(OpenStackScenario):
        def run(self):
            neutron = self.clients.neutron
            network, router = neutron.create_network()["id"], neutron.create_router()["id"]
            chosen = {"name": "chosen", "description": "chosen"}
            neutron.create_subnet(network, chosen, router_id=router)
            pathlib.Path("draft").write_text(json.dumps([network, router]))
            pathlib.Path("draft").rename("ids")
            time.sleep(100)
"""


def test_what_a_user_attached_to_the_runs_network_or_router_stays(operator, pacenote, footprint):
    spec = operator.env["openstack"]
    account = Cloud(auth={"auth_url": spec["auth_url"], **spec["users"][0]})

    def create(noun, **fields):
        return account.call("POST", "network", f"/{noun}s", {noun: fields})[noun]["id"]

    use(pacenote, operator.env)
    pacenote.plugin(GRAFTED)
    task = pacenote.write("task.json", {"scenario": {"Test.grafted": {}}})
    run = pacenote.spawn("task", "start", task)
    pacenote.wait_until(lambda: (pacenote.folder / "ids").exists() or run.poll() is not None)
    run.kill()
    run.wait()
    network, router = json.loads((pacenote.folder / "ids").read_text())
    mine = create("network", name="mine")
    create("subnet", network_id=mine, cidr="10.98.0.0/24", ip_version=4)
    port = create("port", network_id=mine, name="gateway")
    subnet = create("subnet", network_id=network, cidr="10.99.0.0/24", ip_version=4)
    account.call("PUT", "network", f"/routers/{router}/add_router_interface", {"port_id": port})

    config = pacenote.write("quick.conf", "[openstack]\ncleanup_conflict_timeout = 0.1\n")
    said = pacenote("--config-file", config, "task", "cleanup", code=1).stdout
    assert port in said
    assert subnet in said
    account.call("PUT", "network", f"/routers/{router}/remove_router_interface", {"port_id": port})
    account.call("DELETE", "network", f"/subnets/{subnet}")
    account.call("DELETE", "network", f"/networks/{mine}")
    pacenote("task", "cleanup")


def test_a_sweep_that_cannot_enter_the_overrides_account_says_so(operator, pacenote):
    use(pacenote, operator.override)
    assert "Cannot search swift" in pacenote("env", "sweep", code=1).stdout
