"""Networks and routers in each project."""

import itertools
from collections.abc import Mapping
from typing import Annotated, Any

from typing_extensions import TypedDict

from pacenote import types, validation
from pacenote.errors import PacenoteError
from pacenote.typeutils import Field

from ..arguments import Count, ExternalNetwork
from ..cloud import Clients
from ..service import Record, given
from ..service.neutron import nth_cidr
from . import OpenStackContext, configure

Snat = Annotated[bool, Field(description="Whether the gateway translates source addresses.")]


class Gateway(TypedDict, total=False, closed=True):
    network_id: Annotated[ExternalNetwork, Field(description="The external network.")]
    enable_snat: Snat


class NetworkRouter(TypedDict, total=False, closed=True):
    external: Annotated[bool, Field(description="Give it a gateway, if the cloud offers one.")]
    enable_snat: Snat
    external_gateway_info: Annotated[Gateway, Field(description="A particular gateway.")]


class NetworkConfig(TypedDict, total=False, closed=True):
    start_cidr: Annotated[str, Field(description="The first subnet's range of addresses.")]
    networks_per_tenant: Annotated[Count, Field(description="How many in each project.")]
    subnets_per_network: Annotated[Count, Field(description="How many in each network.")]
    network_create_args: Annotated[dict[str, Any], Field(description="More fields for each.")]
    dns_nameservers: Annotated[list[str], Field(description="The subnets' name servers.")]
    dualstack: Annotated[bool, Field(description="Alternate between IPv4 and IPv6 subnets.")]
    router: Annotated[NetworkRouter, Field(description="Each network's router; {} for none.")]


@validation.configure(name="start_cidr_valid", platform="openstack")
class StartCidrValid(validation.Validator):
    """The config or the arguments have a range of addresses under this key, or nothing."""

    def __init__(self, key: str) -> None:
        self.key = key

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if isinstance(start := (plugin_cfg or {}).get(self.key), str):
            try:
                nth_cidr(start, 0)
            except PacenoteError as error:
                self.fail(error.message, hint="Write it like 10.2.0.0/24.", path=(self.key,))


@validation.add("start_cidr_valid", key="start_cidr")
@configure("network", order=350, services=["neutron"], clients_only=True)
class Networks(OpenStackContext):
    """Create networks with subnets in each project, and a router for each network.

    The records are the project's ``networks`` and ``subnets``. A network has its ``router_id``.
    """

    config: NetworkConfig
    DEFAULT_CONFIG = {
        "start_cidr": "10.2.0.0/24",
        "networks_per_tenant": 1,
        "subnets_per_network": 1,
        "network_create_args": {},
        "dualstack": False,
        "router": {"external": True},
    }
    PER_PROJECT = True

    def provides(self, resource_type: str, matcher: types.Matcher) -> bool | None:
        if resource_type in ("neutron_network", "neutron_external_network"):
            name = self.config["network_create_args"].get("name")
            return matcher.accepts(name) if name else self.may_match_random_name(matcher)
        if resource_type == "neutron_router" and self.config["router"]:
            return self.may_match_random_name(matcher)
        return resource_type == "neutron_subnet" and self.may_match_random_name(matcher)

    def setup(self) -> None:
        size = int(self.config["subnets_per_network"])
        firsts = itertools.count(step=size)
        subnets: dict[str, list[Record]] = {}

        def create(clients: Clients, project: Record) -> Record:
            config, neutron = types.for_project(self.config, project["id"]), clients.neutron
            first = next(firsts)
            network = neutron.create_network(config["network_create_args"])
            router_id = neutron.create_router(config["router"])["id"] if config["router"] else None
            made = subnets[network["id"]] = [
                neutron.create_subnet(network["id"], *_subnet(config, n), first + n, router_id)
                for n in range(size)
            ]
            return network | {"subnets": [each["id"] for each in made], "router_id": router_id}

        self.create_in_projects("networks", int(self.config["networks_per_tenant"]), create)
        self.context["cidrs_taken"] = next(firsts)
        for project in self.context["tenants"].values():
            project["subnets"] = [s for each in project["networks"] for s in subnets[each["id"]]]


def _subnet(config: Mapping[str, Any], number: int) -> tuple[Record, str | None]:
    """The fields of a network's subnet, and where the ranges of its IP version start."""
    start = config["start_cidr"]
    version = own = 6 if ":" in start else 4
    if config["dualstack"]:
        version = 6 if number % 2 else 4
    fields = given(ip_version=version, dns_nameservers=config.get("dns_nameservers"))
    return fields, start if version == own else None


class FixedIp(TypedDict, total=False, closed=True):
    ip_address: Annotated[str, Field(description="The address.")]
    subnet_id: Annotated[str, Field(description="The id of its subnet.")]


class RouterConfig(TypedDict, total=False, closed=True):
    routers_per_tenant: Annotated[Count, Field(description="How many in each project.")]
    admin_state_up: Annotated[bool, Field(description="Whether they are enabled.")]
    external_gateway_info: Annotated[Gateway, Field(description="Their gateway.")]
    network_id: Annotated[ExternalNetwork, Field(description="Short for the gateway's network.")]
    external_fixed_ips: Annotated[list[FixedIp], Field(description="The gateway's addresses.")]
    distributed: Annotated[bool, Field(description="Needs the extension dvr.")]
    ha: Annotated[bool, Field(description="Highly available. Needs the extension l3-ha.")]
    availability_zone_hints: Annotated[list[str], Field(description="Where to place them.")]


@validation.add("required_neutron_extensions", extensions=["router"])
@configure("router", order=351, services=["neutron"], clients_only=True)
class Routers(OpenStackContext):
    """Create routers in each project. Their records are the project's ``routers``."""

    PROVIDES, RANDOM_NAMES = ("neutron_router",), True
    config: RouterConfig
    DEFAULT_CONFIG = {"routers_per_tenant": 1}
    PER_PROJECT = True

    def setup(self) -> None:
        def create(clients: Clients, project: Record) -> Record:
            fields = dict(types.for_project(self.config, project["id"]))
            del fields["routers_per_tenant"]
            gateway = {key: fields.pop(key, None) for key in ("network_id", "external_fixed_ips")}
            gateway = given(**gateway) | fields.get("external_gateway_info", {})
            return clients.neutron.create_router(fields | {"external_gateway_info": gateway})

        self.create_in_projects("routers", int(self.config["routers_per_tenant"]), create)


@configure("existing_network", order=349, services=["neutron"], clients_only=True)
class ExistingNetwork(OpenStackContext):
    """Use the networks that each project already has, and then those shared with it.

    Their records are the project's ``networks`` and ``subnets``.
    """

    PROVIDES = ()

    def setup(self) -> None:
        def look(job: tuple[Record, str]) -> None:
            user, id = job
            neutron = self.clients_of(user).neutron
            # Asked apart, since an admin's plain listing has every project's.
            found = neutron.list_networks({"project_id": id})
            found += neutron.list_networks({"shared": True})
            networks = {network["id"]: network for network in found}
            subnets = [each for each in neutron.list_subnets() if each["network_id"] in networks]
            self.context["tenants"][id].update(networks=list(networks.values()), subnets=subnets)

        self.for_each(look, self._iterate_per_tenants(), label="networks")


@configure("networking_agents", order=349, services=["neutron"], admin=True, clients_only=True)
class NetworkingAgents(OpenStackContext):
    """List Neutron's agents. Their records are the context's ``networking_agents``."""

    PROVIDES = ()

    def setup(self) -> None:
        self.context["networking_agents"] = self.admin_clients.neutron.list_agents()
