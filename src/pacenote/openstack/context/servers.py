"""Servers in each project."""

import itertools
from typing import Annotated, Required

from typing_extensions import TypedDict

from pacenote import types
from pacenote.typeutils import Field

from ..arguments import Count, Flavor, Image, Network
from ..cloud import Clients
from ..service import Record
from ..service.nova_boot import BootOptions, Nic, with_context_defaults
from . import OpenStackContext, configure


class ServersConfig(TypedDict, total=False, closed=True):
    image: Required[Annotated[Image, Field(description="The image to boot.")]]
    flavor: Required[Annotated[Flavor, Field(description="The servers' flavor.")]]
    servers_per_tenant: Annotated[Count, Field(description="How many in each project.")]
    auto_assign_nic: Annotated[
        bool, Field(description="Spread the servers over the networks of a context.")
    ]
    nics: Annotated[
        list[Nic | Network], Field(description="Networks. By default, the first of a context.")
    ]


@configure("servers", order=430, services=["nova"], clients_only=True)
class Servers(OpenStackContext):
    """Boot servers in each project. Their ids are the project's ``servers``."""

    PROVIDES, RANDOM_NAMES = ("nova_server",), True
    config: ServersConfig
    DEFAULT_CONFIG = {"servers_per_tenant": 5, "auto_assign_nic": False}
    PER_PROJECT = True

    def setup(self) -> None:
        turns = {project_id: itertools.count() for project_id in self.context["tenants"]}

        def boot(clients: Clients, project: Record) -> str:
            config = types.for_project(self.config, project["id"])
            options: BootOptions = {"auto_assign_nic": config["auto_assign_nic"]}
            if nics := config.get("nics"):
                options["nics"] = [{"net-id": n} if isinstance(n, str) else n for n in nics]
            turn = next(turns[project["id"]])
            place = {"tenant": project, "user": project["users"][0], "iteration": turn}
            options = with_context_defaults(options, place)
            return str(clients.nova.boot_server(config["image"], config["flavor"], **options)["id"])

        self.create_in_projects("servers", int(self.config["servers_per_tenant"]), boot)
