"""Plugins in the manner of real packs, on rally-openstack's own base classes and clients."""

import pathlib
import time

from rally.task import atomic, context, runner, scenario, types, validation
from rally_openstack import consts, osclients
from rally_openstack.scenarios.nova import utils as nova_utils
from rally_openstack.task import types as openstack_types
from rally_openstack.task.cleanup import base, manager
from rally_openstack.task.contexts.keystone import users
from rally_openstack.task.contexts.network import networks
from rally_openstack.task.scenarios.cinder import utils as cinder_utils
from rally_openstack.task.scenarios.neutron import utils as neutron_utils


@context.configure(name="noted_users", platform="openstack", order=101)
class NotedUsers(users.UserGenerator):
    def __init__(self, ctx):
        super().__init__(ctx)
        with self.config.unlocked():
            self.config["tenants"] = 2

    def setup(self):
        super().setup()
        self.context["noted"] = [user["id"] for user in self.context["users"]]


@context.configure(name="counted_network", platform="openstack", order=351)
class CountedNetwork(networks.Network):
    def setup(self):
        super().setup()
        nova = osclients.Clients(self.context["admin"]["credential"]).nova()
        self.context["flavor_count"] = len(nova.flavors.list())


@types.configure(name="flavor_memory")
class FlavorMemory(openstack_types.OpenStackResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return self._find_resource(resource_spec, self._clients.nova().flavors.list()).ram


@base.resource("groups", "server_groups", tenant_resource=True)
class Groups(base.ResourceManager):
    def _manager(self):
        return self.user.nova().server_groups


@types.convert(
    image={"type": "glance_image"},
    flavor={"type": "nova_flavor"},
    memory={"type": "flavor_memory"},
)
@validation.add("image_valid_on_flavor", flavor_param="flavor", image_param="image")
@validation.add("required_services", services=[consts.Service.NOVA, consts.Service.NEUTRON])
@scenario.configure(
    context={"cleanup@openstack": ["nova", "neutron", "cinder"]},
    name="Pack.build",
    platform="openstack",
)
class Build(nova_utils.NovaScenario, neutron_utils.NeutronScenario, cinder_utils.CinderBasic):
    def run(self, image, flavor, memory, hang=False):
        user = self.context["user"]
        assert memory > 0 and self.context["flavor_count"] > 0
        assert user["id"] in self.context.get("noted", [user["id"]])
        if "noted" in self.context:
            credential = user["credential"]
            assert credential.user_domain_name == credential.project_domain_name == "Default"
            assert credential.permission == "user"
        assert self.clients("keystone").session.get_user_id() == user["id"]
        assert self.clients.session.user_id == user["id"]  # Pacenote's clients are there too
        nics = [{"net-id": self.context["tenant"]["networks"][0]["id"]}]
        self._boot_server(image, flavor, nics=nics)
        self._create_port(self._create_network({}), {})
        self._create_floatingip("public")
        self.cinder.create_volume(1)
        if hang:
            pathlib.Path("built").touch()
            time.sleep(600)


@scenario.configure(
    name="Pack.group", platform="openstack", context={"cleanup@openstack": ["groups"]}
)
class Group(nova_utils.NovaScenario):
    def run(self):
        self._create_server_group(policies=["affinity"])
        with atomic.ActionTimer(self, "inner"):
            inner = runner.ScenarioRunner.get("serial")(self.task, {"times": 2})
            inner.run("NovaFlavors.list_flavors", self.context, {})
        assert [each["error"] for batch in inner.result_queue for each in batch] == [[], []]
        print(
            "token",
            self._clients.keystone.auth_ref.auth_token,
            self.context["user"]["credential"].password,
        )


class Hyphens(neutron_utils.NeutronScenario):
    RESOURCE_NAME_FORMAT = "pack-XXXXXXXX-XXXXXXXX"


class Vague(neutron_utils.NeutronScenario):
    RESOURCE_NAME_FORMAT = "XXX-XXXXXXXX"


@base.resource("shelf", "jars", tenant_resource=True, max_attempts=1)
class Jars(base.ResourceManager):
    def list(self):
        if pathlib.Path("dark").exists():
            raise RuntimeError("too dark")
        return list(pathlib.Path("jars").iterdir())

    def id(self):
        return str(self.raw_resource)

    def delete(self):
        if self.raw_resource.read_text():
            raise RuntimeError("not empty")
        self.raw_resource.unlink()

    def is_deleted(self):
        return not self.raw_resource.exists()


@scenario.configure(name="Pack.helped", context={"cleanup@openstack": ["neutron", "shelf"]})
class Helped(neutron_utils.NeutronScenario):
    def run(self, jam=""):
        Hyphens(self.context)._create_network({})
        pathlib.Path("jars", Hyphens(self.context).generate_random_name()).write_text(jam)
        # Anybody's, for all that its name shows.
        pathlib.Path("jars", Vague(self.context).name_prefix() + "stranger").touch()


@context.configure(name="jars", platform="openstack", order=400)
class JarsContext(context.Context):
    CONFIG_SCHEMA = {"type": "object"}

    def setup(self):
        for content in ("", self.config.get("jam", "")):
            pathlib.Path("jars", self.generate_random_name()).write_text(content)

    def cleanup(self):
        manager.cleanup(
            names=["shelf", "neutron", "nova", "cinder", "glance"],
            admin_required=False,
            users=self.context["users"],
            superclass=type(self),
            task_id=self.get_owner_id(),
        )
        pathlib.Path("went-on").touch()
