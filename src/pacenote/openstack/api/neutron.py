"""Neutron: networks, and what is attached to them."""

import ipaddress
from collections.abc import Mapping
from typing import Any

from pacenote import atomic, ledger
from pacenote.errors import PacenoteError
from pacenote.openstack.api.base import Api, Record, given
from pacenote.openstack.kinds import Kind, ignoring

_FIRST_CIDR = {4: "10.2.0.0/24", 6: "dead:beaf::/64"}
_ROUTER_INTERFACES = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
# Task files spell these without the colon too.
_NETWORK_FIELDS = {
    "provider_network_type": "provider:network_type",
    "provider_physical_network": "provider:physical_network",
    "provider_segmentation_id": "provider:segmentation_id",
    "router_external": "router:external",
}


class _NeutronKind(Kind):
    OWNER_FILTER = "project_id"
    ADMIN_QUERY = {}


@ledger.configure(name="neutron.floating_ip", order=300, platform="openstack")
class FloatingIp(_NeutronKind):
    """A floating IP address."""

    PATH, ONE, MANY = "/floatingips", "floatingip", "floatingips"
    NAME = "description"


@ledger.configure(name="neutron.router", order=320, platform="openstack")
class Router(_NeutronKind):
    """A router."""

    PATH, ONE, MANY = "/routers", "router", "routers"

    def release(self, api: Api, entry: ledger.Entry) -> None:
        query = {"device_id": entry.id, "device_owner": _ROUTER_INTERFACES}
        for port in api.list_all(Port, query):
            with ignoring(404):
                path = f"{Router.url(entry.id)}/remove_router_interface"
                api.send("PUT", path, {"port_id": port["id"]})


@ledger.configure(name="neutron.port", order=330, platform="openstack")
class Port(_NeutronKind):
    """A port."""

    PATH, ONE, MANY = "/ports", "port", "ports"


@ledger.configure(name="neutron.subnet", order=340, platform="openstack")
class Subnet(_NeutronKind):
    """A subnet."""

    PATH, ONE, MANY = "/subnets", "subnet", "subnets"
    DIES_WITH = "network_id"


@ledger.configure(name="neutron.network", order=350, platform="openstack")
class Network(_NeutronKind):
    """A network."""

    PATH, ONE, MANY = "/networks", "network", "networks"


@ledger.configure(name="neutron.security_group", order=370, platform="openstack")
class SecurityGroup(_NeutronKind):
    """A security group. Neutron gives each project a default one, which outlives it."""

    PATH, ONE, MANY = "/security-groups", "security_group", "security_groups"
    SWEPT_BY_ADMIN = True


class Neutron(Api):
    def extensions(self) -> set[str]:
        return {extension["alias"] for extension in self.get("/extensions")["extensions"]}

    @atomic.action_timer("neutron.create_network")
    def create_network(self, fields: Mapping[str, Any] | None = None) -> Record:
        body = {_NETWORK_FIELDS.get(key, key): value for key, value in (fields or {}).items()}
        return self.create(Network, body)

    @atomic.action_timer("neutron.delete_network")
    def delete_network(self, network_id: str) -> None:
        self.delete(Network, network_id)

    @atomic.action_timer("neutron.create_subnet")
    def create_subnet(
        self,
        network_id: str,
        fields: Mapping[str, Any] | None = None,
        start_cidr: str | None = None,
        position: int = 0,
    ) -> Record:
        """Unless ``fields`` give one, its range is ``position`` places after the start."""
        body = {"network_id": network_id, **(fields or {})}
        if body.keys().isdisjoint(("cidr", "subnetpool_id", "use_default_subnetpool")):
            start = start_cidr or _FIRST_CIDR[6 if body.get("ip_version") == 6 else 4]
            body["cidr"] = nth_cidr(start, position)
        return self.create(Subnet, given(ip_version=6 if ":" in body.get("cidr", "") else 4) | body)

    @atomic.action_timer("neutron.delete_subnet")
    def delete_subnet(self, subnet_id: str) -> None:
        self.delete(Subnet, subnet_id)


def nth_cidr(start: str, position: int) -> str:
    """The range of the same size that lies that many places after ``start``."""
    try:
        first = ipaddress.ip_network(start, strict=False)
        return f"{first.network_address + position * first.num_addresses}/{first.prefixlen}"
    except ValueError as error:
        raise PacenoteError(f"Cannot number subnets from {start!r}: {error}.") from error
