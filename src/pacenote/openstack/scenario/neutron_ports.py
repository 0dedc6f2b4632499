"""Scenarios on ports."""

import uuid
from typing import Annotated, Unpack

from typing_extensions import TypedDict

from pacenote.errors import PacenoteError
from pacenote.settings import Setting
from pacenote.typeutils import Field

from ..arguments import Changes, Count, Fields
from ..service import Record
from .clients_only import configure
from .neutron_networks import FallbackFields, NetworkScenario

Ports = Annotated[Count, Field(description="How many ports.")]

_AGENT_TYPES = Setting(
    "openstack",
    "neutron_bind_l2_agent_types",
    "Open vSwitch agent,Linux bridge agent,OVN Controller agent",
    "The types of agent on whose hosts create_and_bind_ports binds ports, with commas between.",
)


class PortArgs(TypedDict, total=False):
    network_create_args: FallbackFields
    port_create_args: Annotated[Fields, Field(description="More fields for each port.")]


class PortScenario(NetworkScenario):
    def make_ports(self, count: int, args: PortArgs) -> list[Record]:
        network = self.some_network(args.get("network_create_args"))
        fields = args.get("port_create_args")
        return [self.clients.neutron.create_port(network["id"], fields) for _ in range(count)]


@configure("NeutronNetworks.create_and_delete_ports", services=["neutron"])
class CreateAndDeletePorts(PortScenario):
    def run(self, ports_per_network: Ports = 1, **args: Unpack[PortArgs]) -> None:
        """Create ports, then delete them."""
        for port in self.make_ports(ports_per_network, args):
            self.clients.neutron.delete_port(port["id"])


@configure("NeutronNetworks.create_and_list_ports", services=["neutron"])
class CreateAndListPorts(PortScenario):
    def run(self, ports_per_network: Ports = 1, **args: Unpack[PortArgs]) -> None:
        """Create ports, then find them in the list of all."""
        ports = self.make_ports(ports_per_network, args)
        self.check_listed(ports, self.clients.neutron.list_ports)


@configure("NeutronNetworks.create_and_show_ports", services=["neutron"])
class CreateAndShowPorts(PortScenario):
    def run(self, ports_per_network: Ports = 1, **args: Unpack[PortArgs]) -> None:
        """Create ports, then read each back."""
        ports = self.make_ports(ports_per_network, args)
        self.check_shown(ports, self.clients.neutron.show_port)


@configure("NeutronNetworks.create_and_update_ports", services=["neutron"])
class CreateAndUpdatePorts(PortScenario):
    def run(
        self, port_update_args: Changes, ports_per_network: Ports = 1, **args: Unpack[PortArgs]
    ) -> None:
        """Create ports, then change and rename each.

        :param port_update_args: the fields to change
        """
        ports = self.make_ports(ports_per_network, args)
        self.check_updated(ports, self.clients.neutron.update_port, port_update_args)


@configure(
    "NeutronNetworks.create_and_bind_ports",
    context={"network@openstack": {}, "networking_agents@openstack": {}},
    services=["neutron"],
    admin=True,
)
class CreateAndBindPorts(NetworkScenario):
    def run(self, ports_per_network: Ports = 1) -> None:
        """Add an IPv4 subnet, an IPv6 subnet and ports to each network, and bind the ports.

        The admin binds them as Nova would, to a host that has a live L2 agent.
        """
        neutron, networks = self.clients.neutron, self.context["tenant"]["networks"]
        host, server = self.host(), str(uuid.uuid4())
        binding = {"binding:host_id": host, "device_owner": "compute:nova", "device_id": server}
        for network, position in zip(networks, self.cidr_positions(len(networks)), strict=True):
            for version in (4, 6):
                neutron.create_subnet(network["id"], {"ip_version": version}, position=position)
            for _ in range(ports_per_network):
                id = neutron.create_port(network["id"])["id"]
                outcome = self.admin_clients.neutron.update_port(id, binding)["binding:vif_type"]
                if outcome in ("binding_failed", "unbound"):  # Neutron answers 200 all the same
                    raise PacenoteError(f"The port {id} was not bound to {host!r}: {outcome}.")

    def host(self) -> str:
        types = [each.strip() for each in _AGENT_TYPES.get().split(",")]
        for agent in reversed(self.context["networking_agents"]):
            if agent["agent_type"] in types and agent["alive"] and agent["admin_state_up"]:
                return str(agent["host"])
        raise PacenoteError(
            f"Neutron has no live agent of these types: {', '.join(types)}.",
            hint=f"The setting {_AGENT_TYPES.name} names the types.",
        )
