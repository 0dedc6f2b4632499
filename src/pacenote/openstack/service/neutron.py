"""Neutron: networks, and what is attached to them."""

import ipaddress
from collections.abc import Iterable, Mapping
from typing import Any

from pacenote import atomic
from pacenote.errors import PacenoteError

from ..api.paging import joined
from . import Api, Record, configure, given, untimed
from .neutron_kinds import (
    FloatingIp,
    Network,
    Port,
    Router,
    SecurityGroup,
    SecurityGroupRule,
    Subnet,
    Trunk,
)

Fields = Mapping[str, Any] | None

EXTERNAL = {"router:external": True}
"""The query for external networks."""

_FIRST_CIDR = {4: "10.2.0.0/24", 6: "dead:beaf::/64"}
# Task files spell these without the colon too.
_NETWORK_FIELDS = {
    "provider_network_type": "provider:network_type",
    "provider_physical_network": "provider:physical_network",
    "provider_segmentation_id": "provider:segmentation_id",
    "router_external": "router:external",
}


@configure("neutron", types=["network"], root="v2.0")
class Neutron(Api):
    """Neutron: networks, and what is attached to them.

    The ``list_`` methods return whole records, or only the fields that ``only`` names.
    """

    def extensions(self) -> set[str]:
        return {extension["alias"] for extension in self.get("/extensions")["extensions"]}

    @atomic.action_timer("neutron.list_agents")
    def list_agents(self, query: Fields = None) -> list[Record]:
        return joined(self.pages("/agents", "agents", query))

    def external_network(self) -> str | None:
        """The id of the cloud's default external network, or else of its oldest."""
        with untimed(self):
            return best_external(self.list_all(Network, EXTERNAL))

    @atomic.action_timer("neutron.create_network")
    def create_network(self, fields: Fields = None) -> Record:
        return self.create(Network, _with_api_names(fields))

    @atomic.action_timer("neutron.show_network")
    def show_network(self, id: str) -> Record:
        return self.show(Network, id)

    @atomic.action_timer("neutron.list_networks")
    def list_networks(self, query: Fields = None, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Network, query, only=only)

    @atomic.action_timer("neutron.update_network")
    def update_network(self, id: str, changes: Mapping[str, Any]) -> Record:
        return self.update(Network, id, _with_api_names(changes))

    @atomic.action_timer("neutron.delete_network")
    def delete_network(self, id: str) -> None:
        self.delete(Network, id)

    @atomic.action_timer("neutron.create_subnet")
    def create_subnet(
        self,
        network_id: str,
        fields: Fields = None,
        start_cidr: str | None = None,
        position: int = 0,
        router_id: str | None = None,
    ) -> Record:
        """Unless ``fields`` give one, its range is ``position`` places after the start.

        :param router_id: a router to attach it to
        """
        body = {"network_id": network_id, **(fields or {})}
        if body.keys().isdisjoint(("cidr", "subnetpool_id", "use_default_subnetpool")):
            start = start_cidr or _FIRST_CIDR[6 if body.get("ip_version") == 6 else 4]
            body["cidr"] = nth_cidr(start, position)
        body.setdefault("ip_version", 6 if ":" in body.get("cidr", "") else 4)
        subnet = self.create(Subnet, body)
        if router_id:
            self.add_interface_router(router_id, subnet["id"])
        return subnet

    @atomic.action_timer("neutron.show_subnet")
    def show_subnet(self, id: str) -> Record:
        return self.show(Subnet, id)

    @atomic.action_timer("neutron.list_subnets")
    def list_subnets(self, query: Fields = None, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Subnet, query, only=only)

    @atomic.action_timer("neutron.update_subnet")
    def update_subnet(self, id: str, changes: Mapping[str, Any]) -> Record:
        return self.update(Subnet, id, changes)

    @atomic.action_timer("neutron.delete_subnet")
    def delete_subnet(self, id: str) -> None:
        self.delete(Subnet, id)

    @atomic.action_timer("neutron.create_router")
    def create_router(self, fields: Fields = None) -> Record:
        """Besides the API's fields, it takes ``enable_snat`` for the gateway, and
        ``discover_external_gw`` (or ``external``) for a gateway on the cloud's external network.
        """
        body = dict(fields or {})
        discover = [body.pop(key, False) for key in ("external", "discover_external_gw")]
        snat = given(enable_snat=body.pop("enable_snat", None))
        gateway = dict(body.pop("external_gateway_info", None) or {})
        if (gateway or any(discover)) and "network_id" not in gateway:
            network_id = self.external_network()
            gateway = gateway | {"network_id": network_id} if network_id else {}
        if gateway:
            body["external_gateway_info"] = snat | gateway
        return self.create(Router, body)

    @atomic.action_timer("neutron.show_router")
    def show_router(self, id: str) -> Record:
        return self.show(Router, id)

    @atomic.action_timer("neutron.list_routers")
    def list_routers(self, query: Fields = None, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Router, query, only=only)

    @atomic.action_timer("neutron.update_router")
    def update_router(self, id: str, changes: Mapping[str, Any]) -> Record:
        return self.update(Router, id, changes)

    @atomic.action_timer("neutron.delete_router")
    def delete_router(self, id: str) -> None:
        self.delete(Router, id)

    @atomic.action_timer("neutron.add_interface_router")
    def add_interface_router(self, router_id: str, subnet_id: str) -> None:
        self.send("PUT", f"{Router.url(router_id)}/add_router_interface", {"subnet_id": subnet_id})

    @atomic.action_timer("neutron.remove_interface_router")
    def remove_interface_router(self, router_id: str, subnet_id: str) -> None:
        path = f"{Router.url(router_id)}/remove_router_interface"
        self.send("PUT", path, {"subnet_id": subnet_id})

    @atomic.action_timer("neutron.add_gateway_router")
    def add_gateway_router(
        self, router_id: str, network_id: str, enable_snat: bool | None = None
    ) -> Record:
        gateway = given(network_id=network_id, enable_snat=enable_snat)
        return self.update(Router, router_id, {"external_gateway_info": gateway})

    @atomic.action_timer("neutron.remove_gateway_router")
    def remove_gateway_router(self, router_id: str) -> Record:
        return self.update(Router, router_id, {"external_gateway_info": {}})

    @atomic.action_timer("neutron.create_port")
    def create_port(self, network_id: str, fields: Fields = None) -> Record:
        return self.create(Port, {"network_id": network_id, **(fields or {})})

    @atomic.action_timer("neutron.show_port")
    def show_port(self, id: str) -> Record:
        return self.show(Port, id)

    @atomic.action_timer("neutron.list_ports")
    def list_ports(self, query: Fields = None, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Port, query, only=only)

    @atomic.action_timer("neutron.update_port")
    def update_port(self, id: str, changes: Mapping[str, Any]) -> Record:
        return self.update(Port, id, changes)

    @atomic.action_timer("neutron.delete_port")
    def delete_port(self, id: str) -> None:
        self.delete(Port, id)

    @atomic.action_timer("neutron.create_trunk")
    def create_trunk(self, port_id: str, subports: Iterable[Record] = ()) -> Record:
        return self.create(Trunk, {"port_id": port_id, "sub_ports": list(subports)})

    @atomic.action_timer("neutron.list_trunks")
    def list_trunks(self, query: Fields = None, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Trunk, query, only=only)

    @atomic.action_timer("neutron.list_subports_by_trunk")
    def list_subports(self, trunk_id: str) -> list[Record]:
        return list(self.get(f"{Trunk.url(trunk_id)}/get_subports")["sub_ports"])

    @atomic.action_timer("neutron._add_subports_to_trunk")
    def add_subports(self, trunk_id: str, subports: list[Record]) -> list[Record]:
        """Returns all that the trunk then has."""
        path = f"{Trunk.url(trunk_id)}/add_subports"
        return list(self.send("PUT", path, {"sub_ports": subports})["sub_ports"])

    @atomic.action_timer("neutron.create_floating_ip")
    def create_floating_ip(self, network_id: str | None = None, fields: Fields = None) -> Record:
        """:param network_id: by default, the cloud's external network"""
        body = given(floating_network_id=network_id) | dict(fields or {})
        if "floating_network_id" not in body:
            body["floating_network_id"] = require_external(self.external_network())
        return self.create(FloatingIp, body)

    @atomic.action_timer("neutron.list_floating_ips")
    def list_floating_ips(self, query: Fields = None, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(FloatingIp, query, only=only)

    @atomic.action_timer("neutron.delete_floating_ip")
    def delete_floating_ip(self, id: str) -> None:
        self.delete(FloatingIp, id)

    @atomic.action_timer("neutron.associate_floating_ip")
    def associate_floating_ip(
        self, id: str, port_id: str, fixed_address: str | None = None
    ) -> Record:
        return self.update(FloatingIp, id, given(port_id=port_id, fixed_ip_address=fixed_address))

    @atomic.action_timer("neutron.dissociate_floating_ip")
    def dissociate_floating_ip(self, id: str) -> Record:
        return self.update(FloatingIp, id, {"port_id": None})

    @atomic.action_timer("neutron.create_security_group")
    def create_security_group(self, fields: Fields = None) -> Record:
        return self.create(SecurityGroup, fields or {})

    @atomic.action_timer("neutron.show_security_group")
    def show_security_group(self, id: str) -> Record:
        return self.show(SecurityGroup, id)

    @atomic.action_timer("neutron.list_security_groups")
    def list_security_groups(
        self, query: Fields = None, only: tuple[str, ...] = ()
    ) -> list[Record]:
        return self.list_all(SecurityGroup, query, only=only)

    @atomic.action_timer("neutron.update_security_group")
    def update_security_group(self, id: str, changes: Mapping[str, Any]) -> Record:
        return self.update(SecurityGroup, id, changes)

    @atomic.action_timer("neutron.delete_security_group")
    def delete_security_group(self, id: str) -> None:
        self.delete(SecurityGroup, id)

    @atomic.action_timer("neutron.create_security_group_rule")
    def create_security_group_rule(self, group_id: str, fields: Fields = None) -> Record:
        """Unless ``fields`` say otherwise, it is for incoming TCP."""
        body = {"security_group_id": group_id, "direction": "ingress", "protocol": "tcp"}
        return self.create(SecurityGroupRule, body | dict(fields or {}))

    @atomic.action_timer("neutron.create_security_group_rules")
    def create_security_group_rules(self, group_id: str, rules: Iterable[Record]) -> list[Record]:
        """All in one request. They are not in the ledger, so the group must be."""
        key = SecurityGroupRule.MANY
        body = {key: [{"security_group_id": group_id, **rule} for rule in rules]}
        return list(self.send("POST", SecurityGroupRule.PATH, body)[key])

    @atomic.action_timer("neutron.show_security_group_rule")
    def show_security_group_rule(self, id: str) -> Record:
        return self.show(SecurityGroupRule, id)

    @atomic.action_timer("neutron.list_security_group_rules")
    def list_security_group_rules(
        self, query: Fields = None, only: tuple[str, ...] = ()
    ) -> list[Record]:
        return self.list_all(SecurityGroupRule, query, only=only)

    @atomic.action_timer("neutron.delete_security_group_rule")
    def delete_security_group_rule(self, id: str) -> None:
        self.delete(SecurityGroupRule, id)


def best_external(networks: Iterable[Record]) -> str | None:
    """The newest may be another benchmark's, which could then not delete it."""

    def rank(network: Record) -> tuple[bool, bool, str]:
        return not network["subnets"], not network.get("is_default"), network.get("created_at", "")

    return next((network["id"] for network in sorted(networks, key=rank)), None)


def require_external(network_id: str | None) -> str:
    if network_id is None:
        raise PacenoteError("The project sees no external network to take a floating IP from.")
    return network_id


def _with_api_names(fields: Fields) -> Record:
    return {_NETWORK_FIELDS.get(key, key): value for key, value in (fields or {}).items()}


def nth_cidr(start: str, position: int) -> str:
    """The range of the same size that lies that many places after ``start``."""
    try:
        first = ipaddress.ip_network(start, strict=False)
        return f"{first.network_address + position * first.num_addresses}/{first.prefixlen}"
    except ValueError as error:
        raise PacenoteError(f"Cannot number subnets from {start!r}: {error}.") from error
