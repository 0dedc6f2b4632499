"""Scenarios on ports."""

from typing import Annotated, Unpack

from typing_extensions import TypedDict

from pacenote.typeutils import Field

from ..arguments import Changes, Count, Fields
from ..service import Record
from .clients_only import configure
from .neutron_networks import FallbackFields, NetworkScenario

Ports = Annotated[Count, Field(description="How many ports.")]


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
