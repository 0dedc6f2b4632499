"""Security services, share networks and shares in each project."""

import itertools
import logging
from typing import Annotated, Any

from typing_extensions import TypedDict

from pacenote import types, validation
from pacenote.errors import ContextError
from pacenote.typeutils import Field

from ..arguments import Count, ShareTypeOrDefault
from ..cloud import Clients
from ..service import Record
from ..service.manila import (
    SecurityServiceOptions,
    SecurityServiceType,
    ShareNetwork,
    share_network_for,
)
from . import OpenStackContext, configure

LOG = logging.getLogger(__name__)


class SecurityServiceConfig(SecurityServiceOptions, total=False, closed=True):
    type: SecurityServiceType
    security_service_type: Annotated[SecurityServiceType, Field(description="The same as type.")]


class SecurityServicesConfig(TypedDict, total=False, closed=True):
    security_services: Annotated[
        list[SecurityServiceConfig], Field(description="Those that each project gets.")
    ]


@validation.configure(name="security_services_have_types", platform="openstack")
class SecurityServicesHaveTypes(validation.Validator):
    """Each security service has a type, under either of its keys."""

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        for at, each in enumerate((plugin_cfg or {}).get("security_services", ())):
            if each.keys().isdisjoint(("type", "security_service_type")):
                hint = "Add type: ldap, kerberos or active_directory."
                self.fail("It has no type.", hint=hint, path=("security_services", at))


@validation.add("security_services_have_types")
@configure("manila_security_services", order=445, services=["manila"], clients_only=True)
class SecurityServices(OpenStackContext):
    """Create security services in each project, for the share networks that are created there.

    Their records are the project's ``manila_security_services["security_services"]``.
    """

    PROVIDES = ()
    config: SecurityServicesConfig
    DEFAULT_CONFIG = {"security_services": []}

    def setup(self) -> None:
        def create(job: tuple[Record, str]) -> None:
            manila, made = self.clients_of(job[0]).manila, []
            for config in self.config["security_services"]:
                fields: Record = dict(config)
                fields.setdefault("type", fields.pop("security_service_type", None))
                made.append(manila.create_security_service(**fields))
            self.context["tenants"][job[1]][self.get_name()] = {"security_services": made}

        self.for_each(create, self._iterate_per_tenants(), label="security services")


class ShareNetworksConfig(TypedDict, total=False, closed=True):
    use_share_networks: Annotated[bool, Field(description="If false, the context does nothing.")]
    share_networks: Annotated[
        dict[str, list[str]],
        Field(description="Existing ones, by name or id, under their project's name or id."),
    ]


@configure("manila_share_networks", order=450, services=["manila"], clients_only=True)
class ShareNetworks(OpenStackContext):
    """Give each project share networks, among which its new shares take turns.

    A project for which none is named gets a new one for each of its networks, or else one without
    a network. Their records are the project's ``manila_share_networks["share_networks"]``.
    """

    PROVIDES = ()
    config: ShareNetworksConfig
    DEFAULT_CONFIG = {"use_share_networks": False, "share_networks": {}}

    def setup(self) -> None:
        if not self.config["use_share_networks"]:
            return
        named = self._named()

        def provide(job: tuple[Record, str]) -> None:
            clients, project = self.clients_of(job[0]), self.context["tenants"][job[1]]
            names = named.get(project["id"])
            found = _find(clients, project, names) if names else _create(clients, project)
            project[self.get_name()] = {"share_networks": found}

        self.for_each(provide, self._iterate_per_tenants(), label="share networks")

    def _named(self) -> dict[str, list[str]]:
        """By the project's id."""
        wanted, projects = self.config["share_networks"], self.context["tenants"].values()
        if wanted and self.context.get("temporary_users"):
            LOG.warning("Temporary projects get new share networks, and not the named ones.")
            return {}
        ids = {project[key]: project["id"] for project in projects for key in ("name", "id")}
        if unknown := sorted(wanted.keys() - ids):
            raise ContextError(
                f"None of the workload's users is in the project {unknown[0]!r}.",
                hint=f"Their projects are: {', '.join(each['name'] for each in projects)}.",
            )
        return {ids[key]: names for key, names in wanted.items()}


def _find(clients: Clients, project: Record, names: list[str]) -> list[Record]:
    own, found = ShareNetwork.own_listing(clients.manila), []
    for name in names:
        matches = [each for each in own if name in (each["id"], each["name"])]
        if len(matches) != 1:
            listed = ", ".join(f"{each['name']} ({each['id']})" for each in (matches or own)[:10])
            raise ContextError(
                f"The project {project['name']!r} has {len(matches)} share networks "
                f"called {name!r}.",
                hint=f"It has: {listed or 'none'}.",
            )
        found += matches
    return found


def _create(clients: Clients, project: Record) -> list[Record]:
    manila = clients.manila
    places = [
        {"neutron_net_id": network["id"], "neutron_subnet_id": network["subnets"][0]}
        for network in project.get("networks", ())
        if network["subnets"]
    ]
    made = [manila.create_share_network(**place) for place in places or [{}]]
    services = project.get("manila_security_services", {}).get("security_services", ())
    for network, service in itertools.product(made, services):
        manila.add_security_service(network["id"], service["id"])
    return made


class SharesConfig(TypedDict, total=False, closed=True):
    shares_per_tenant: Annotated[Count, Field(description="How many in each project.")]
    size: Annotated[Count, Field(description="The size of each, in GiB.")]
    share_proto: Annotated[str, Field(description="Their protocol.")]
    share_type: Annotated[ShareTypeOrDefault, Field(description="Their type, if not the default.")]


@configure("manila_shares", order=455, services=["manila"], clients_only=True)
class Shares(OpenStackContext):
    """Create shares in each project. Their records are the project's ``shares``."""

    PROVIDES = ()
    config: SharesConfig
    DEFAULT_CONFIG = {"shares_per_tenant": 1, "size": 1, "share_proto": "NFS", "share_type": None}
    PER_PROJECT = True

    def setup(self) -> None:
        turns = {id: itertools.count() for id in self.context["tenants"]}

        def create(clients: Clients, project: Record) -> Record:
            config = types.for_project(self.config, project["id"])
            return clients.manila.create_share(
                config["share_proto"],
                config["size"],
                share_type=config["share_type"] or None,
                share_network_id=share_network_for(project, next(turns[project["id"]])),
            )

        self.create_in_projects("shares", int(self.config["shares_per_tenant"]), create)
