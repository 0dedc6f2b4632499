"""What a third party can add, tried with the examples of docs/openstack-plugins.md."""

import inspect
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from fake_cloud import KEYSTONE

from pacenote.openstack import service

PAGE = (Path(__file__).parents[2] / "docs/openstack-plugins.md").read_text()
_, CONTEXT, KIND, SERVICE = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
GUIDE = (Path(__file__).parents[2] / "docs/resource-types.md").read_text()
(TYPE,) = re.findall(r"```python\n(from pacenote.openstack.*?)```", GUIDE, re.DOTALL)

NEUTRON = "/neutron/v2.0"
VAULTS = "/archive/v1/vaults"
CREATE_VAULT = {"scenario": {"Archive.create_vault": {}}}
IDLE = {"scenario": {"Dummy.openstack": {}}}
BYPASS = """
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.bypass")
    class Bypass(OpenStackScenario):
        def run(self):
            self.clients.archive.send("POST", "/vaults", {"vault": {"name": "unrecorded"}})
"""


@pytest.fixture
def log_in(fake, monkeypatch):
    def log_in(account):
        for key, value in {"auth_url": fake.auth_url, **fake.account(account)}.items():
            monkeypatch.setenv(f"OS_{key.upper()}", value)

    log_in("admin")
    return log_in


@pytest.fixture
def vaults(fake, log_in):
    fake.service("archive", "/archive")
    return fake.collection(VAULTS, status="open")


@pytest.fixture
def networks(fake, log_in):
    return fake.collection(fake.service("network", NEUTRON) + "/networks")


@pytest.fixture
def package(pacenote, monkeypatch):
    """The service, as an installed package."""
    pacenote.write("site/archive_plugin/__init__.py", "")
    pacenote.write("site/archive_plugin/vaults.py", SERVICE)
    pacenote.write("site/archive_plugin-1.dist-info/METADATA", "Name: archive-plugin\nVersion: 1\n")
    entry_point = "[pacenote.plugins]\narchive = archive_plugin\n"
    pacenote.write("site/archive_plugin-1.dist-info/entry_points.txt", entry_point)
    monkeypatch.setenv("PYTHONPATH", str(pacenote.folder / "site"), prepend=os.pathsep)


def crash(pacenote, fake, vaults, task, *options):
    """Kill a run whose first vault has been made, before it hears of that."""
    made, killed = threading.Event(), threading.Event()

    def create(request):
        vaults.add(**request.json["vault"], project_id=request.token["project"])
        made.set()
        killed.wait(60)
        return 500

    fake.route("POST", VAULTS, create, times=1)
    run = pacenote.spawn(*options, "task", "start", pacenote.write("task.json", task))
    assert made.wait(60)
    run.send_signal(signal.SIGKILL)
    run.wait()
    killed.set()
    assert len(vaults) == 1


class TestAService:
    def test_is_called_in_workers_at_the_chosen_version(self, pacenote, package, fake, vaults):
        task = CREATE_VAULT | {
            "runner": {"constant": {"times": 4, "concurrency": 2}},
            "contexts": {"api_versions": {"archive": {"version": "1.2"}}},
        }
        pacenote.start(task, "--workers", 2)
        versions = [each.headers["OpenStack-API-Version"] for each in fake.seen("POST", VAULTS)]
        assert versions == ["archive 1.2"] * 4
        assert vaults == {}

    def test_is_checked_before_the_load(self, pacenote, package, fake, log_in):
        assert "catalog has no archive" in pacenote.start(CREATE_VAULT, code=None).output
        task = IDLE | {"contexts": {"api_versions": {"archive": {"version": 2}}}}
        assert "Version 2 of archive is not supported" in pacenote.start(task, code=None).output
        assert fake.seen("POST", f"{KEYSTONE}/projects") == []

    def test_takes_its_endpoint_from_the_variables(self, pacenote, package, fake, log_in):
        fake.collection(VAULTS, status="open")
        pacenote.start(CREATE_VAULT, env={"OS_ARCHIVE_ENDPOINT_OVERRIDE": f"{fake.url}/archive"})
        assert len(fake.seen("POST", VAULTS)) == 1

    def test_is_searched_when_a_project_is_emptied(self, pacenote, package, fake, vaults):
        theirs = vaults.add(name="theirs", project_id="demo-project")
        pacenote.plugin(BYPASS)
        pacenote.start({"scenario": {"Test.bypass": {}}})
        assert len(fake.seen("POST", VAULTS)) == 1
        assert list(vaults.values()) == [theirs]

    def test_is_cleaned_up_after_a_crash(self, pacenote, package, fake, vaults, log_in):
        log_in("demo")
        crash(pacenote, fake, vaults, CREATE_VAULT)
        pacenote("task", "cleanup")
        assert vaults == {}

    def test_is_swept_when_the_ledger_is_lost(self, pacenote, package, fake, vaults, log_in):
        log_in("demo")
        crash(pacenote, fake, vaults, CREATE_VAULT)
        shutil.rmtree(pacenote.home)
        pacenote("env", "sweep", "--older-than", "0s", "--yes")
        assert vaults == {}

    def test_keeps_the_project_until_its_plugin_is_loaded(self, pacenote, fake, vaults):
        pacenote.plugin(BYPASS)
        paths = ("--plugin-paths", pacenote.write("archive.py", SERVICE))
        crash(pacenote, fake, vaults, {"scenario": {"Test.bypass": {}}}, *paths)
        paths[1].rename(moved := paths[1].with_name("moved.py"))
        refused = pacenote("task", "cleanup", code=None)
        assert "resources of archive, whose plugin is not loaded" in refused.output
        assert len(fake.projects) == 3
        pacenote("--plugin-paths", moved, "task", "cleanup")
        assert (vaults, len(fake.projects)) == ({}, 2)


def test_a_kind_is_added_to_a_service(pacenote, fake, networks):
    scopes = fake.collection(f"{NEUTRON}/address-scopes")
    pacenote.plugin(KIND)
    pacenote.start({"scenario": {"Mine.create_address_scope": {}}})
    assert len(fake.seen("POST", f"{NEUTRON}/address-scopes")) == 1
    assert scopes == {}


def test_a_resource_type_sees_what_a_new_project_will(pacenote, fake, networks):
    pools = fake.collection(f"{NEUTRON}/subnetpools")
    pools.add(id="pool-id", name="common", shared=True)
    pools.add(name="private", shared=False, project_id="admin-project")
    pacenote.plugin(TYPE)

    def resolve(name):
        argument = {"pool": {"$resource": {"neutron_subnet_pool": name}}}
        task = pacenote.write("task.json", {"scenario": {"Dummy.openstack": argument}})
        return pacenote("task", "resolve", task, code=None)

    assert "pool-id" in resolve("common").stdout
    assert resolve("private").returncode


def test_a_context_is_asked_what_it_will_create(pacenote, fake, networks):
    pacenote.plugin(CONTEXT)

    def start(name):
        argument = {"network": {"$resource": {"neutron_network": name}}}
        task = {"scenario": {"Dummy.openstack": argument}, "contexts": {"spare_networks": ["blue"]}}
        return pacenote.start(task, code=None)

    assert "bleu" in start("bleu").output
    assert fake.seen("POST", f"{KEYSTONE}/projects") == []
    done = start("blue")
    assert done.returncode == 0, done.output
    assert networks == {}


@pytest.mark.parametrize(("provides", "refused"), [("None", False), ("()", True)])
def test_a_missing_role_is_refused_unless_a_context_may_create_it(
    pacenote, log_in, provides, refused
):
    pacenote.plugin(f"""
        from pacenote.openstack.context import OpenStackContext, configure

        @configure("new_role", order=200)
        class NewRole(OpenStackContext):
            PROVIDES = {provides}

            def setup(self):
                pass
    """)
    task = IDLE | {"contexts": {"new_role": None, "roles": ["auditor"]}}
    done = pacenote("task", "validate", pacenote.write("task.json", task), code=None)
    assert (bool(done.returncode), "no role 'auditor'" in done.output) == (refused, refused)


@pytest.mark.parametrize(
    ("source", "searched"),
    [
        ("@configure('Test.it', clients_only=True)\nclass It(OpenStackScenario):", False),
        ("@configure('Test.it')\nclass It(OpenStackScenario):", True),
        (
            "@scenario.configure('Test.it')\nclass It(scenario.Scenario.get('Dummy.openstack')):",
            True,
        ),
        (
            "@types.configure('maker')\nclass Maker(types.ResourceType): pass\n"
            "@configure('Test.it', clients_only=True)\nclass It(OpenStackScenario):",
            True,
        ),
    ],
    ids=["declared", "undeclared", "subclass of a declared one", "beside an undeclared type"],
)
def test_all_services_are_searched_unless_every_plugin_declares(
    pacenote, fake, networks, source, searched
):
    pacenote.plugin(
        "from pacenote import scenario, types\n"
        "from pacenote.openstack.scenario import OpenStackScenario, configure\n"
        f"{source}\n    def run(self): pass\n"
    )
    pacenote.start({"scenario": {"Test.it": {}}})
    assert bool(fake.seen("GET", f"{NEUTRON}/networks")) == searched


def test_another_platforms_context_is_not_taken_for_ours(pacenote, fake, networks):
    fake.collection(f"{NEUTRON}/subnets")
    pacenote.plugin("""
        from pacenote import context

        @context.configure("api_versions", order=1)
        class Versions(context.Context):
            config: dict

            def setup(self):
                pass
    """)
    ours = {"users@openstack": {}, "existing_network@openstack": {}}
    theirs = {"api_versions": {"neutron": {"service_type": "elsewhere"}}}
    pacenote.start({"scenario": {"Dummy.dummy": {}}, "contexts": ours | theirs})
    assert fake.seen("GET", f"{NEUTRON}/subnets")


def test_a_task_imports_only_the_services_that_it_uses(pacenote, networks):
    task = {"scenario": {"NeutronNetworks.create_and_list_networks": {}}}
    output = pacenote.start(task, env={"PYTHONVERBOSE": "1"}).output
    imported = set(re.findall(r"^import '[\w.]+\.service\.(\w+)'", output, re.MULTILINE))
    assert "neutron" in imported
    assert imported.isdisjoint({"barbican", "designate", "heat", "swift", "watcher"})


def test_the_page_lists_each_services_methods(fake):
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", PAGE.partition("| Service |")[2], re.MULTILINE)
    assert len(rows) >= 10
    for name, listed in rows:
        methods = inspect.getmembers(type(fake.clients()(name)), inspect.isfunction)
        own = [each for each, _ in methods if each[0] != "_" and not hasattr(service.Api, each)]
        assert re.findall(r"`(\w+)`", listed) == own


def test_plugins_import_no_cloud_library():
    program = (
        "import sys; from pacenote.plugin import Plugin; Plugin.get_all();"
        "assert 'pacenote.openstack.context.users' in sys.modules;"
        "print(*{'openstack', 'keystoneauth1', 'requests'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []
