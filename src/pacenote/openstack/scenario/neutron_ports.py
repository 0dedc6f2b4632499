"""Scenarios on ports."""

from typing import Annotated

from pacenote.typeutils import Field

from ..arguments import Changes, Count, Fields
from ..service import Record
from .clients_only import configure
from .neutron_networks import FallbackFields, NetworkScenario

Ports = Annotated[Count, Field(description="How many ports.")]
PortFields = Annotated[Fields, Field(description="More fields for each port.")]


class PortScenario(NetworkScenario):
    def make_ports(self, network_fields: Fields, fields: Fields, count: int) -> list[Record]:
        network = self.some_network(network_fields)
        return [self.clients.neutron.create_port(network["id"], fields) for _ in range(count)]


@configure("NeutronNetworks.create_and_delete_ports", services=["neutron"])
class CreateAndDeletePorts(PortScenario):
    def run(
        self,
        network_create_args: FallbackFields = None,
        port_create_args: PortFields = None,
        ports_per_network: Ports = 1,
    ) -> None:
        """Create ports, then delete them."""
        ports = self.make_ports(network_create_args, port_create_args, ports_per_network)
        for port in ports:
            self.clients.neutron.delete_port(port["id"])


@configure("NeutronNetworks.create_and_list_ports", services=["neutron"])
class CreateAndListPorts(PortScenario):
    def run(
        self,
        network_create_args: FallbackFields = None,
        port_create_args: PortFields = None,
        ports_per_network: Ports = 1,
    ) -> None:
        """Create ports, then find them in the list of all."""
        ports = self.make_ports(network_create_args, port_create_args, ports_per_network)
        self.check_listed(ports, self.clients.neutron.list_ports)


@configure("NeutronNetworks.create_and_show_ports", services=["neutron"])
class CreateAndShowPorts(PortScenario):
    def run(
        self,
        network_create_args: FallbackFields = None,
        port_create_args: PortFields = None,
        ports_per_network: Ports = 1,
    ) -> None:
        """Create ports, then read each back."""
        ports = self.make_ports(network_create_args, port_create_args, ports_per_network)
        self.check_shown(ports, self.clients.neutron.show_port)


@configure("NeutronNetworks.create_and_update_ports", services=["neutron"])
class CreateAndUpdatePorts(PortScenario):
    def run(
        self,
        port_update_args: Changes,
        network_create_args: FallbackFields = None,
        port_create_args: PortFields = None,
        ports_per_network: Ports = 1,
    ) -> None:
        """Create ports, then change and rename each.

        :param port_update_args: the fields to change
        """
        ports = self.make_ports(network_create_args, port_create_args, ports_per_network)
        self.check_updated(ports, self.clients.neutron.update_port, port_update_args)
