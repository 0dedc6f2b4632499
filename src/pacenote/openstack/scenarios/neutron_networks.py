"""Scenarios on networks and subnets."""

from pacenote.openstack.api.base import Record
from pacenote.openstack.arguments import Count, Fields
from pacenote.openstack.scenario import OpenStackScenario, configure


class NetworkScenario(OpenStackScenario):
    def some_network(self, fields: Fields) -> Record:
        """One of the networks that a context has given the project, or else a new one."""
        if networks := self.context["tenant"].get("networks"):
            network: Record = networks[self.context["iteration"] % len(networks)]
            return network
        return self.clients.neutron.create_network(fields)

    def add_subnets(
        self, network: Record, fields: Fields, start_cidr: str | None, count: int
    ) -> list[Record]:
        """Their ranges follow the contexts', and overlap those of no other iteration."""
        first = self.context.get("cidrs_taken", 0) + (self.context["iteration"] - 1) * count
        return [
            self.clients.neutron.create_subnet(network["id"], fields, start_cidr, position)
            for position in range(first, first + count)
        ]


@configure("NeutronNetworks.create_and_delete_networks", services=["neutron"])
class CreateAndDeleteNetworks(NetworkScenario):
    def run(self, network_create_args: Fields = None) -> None:
        """Create a network, then delete it.

        :param network_create_args: more fields for the network
        """
        network = self.clients.neutron.create_network(network_create_args)
        self.clients.neutron.delete_network(network["id"])


@configure("NeutronNetworks.create_and_delete_subnets", services=["neutron"])
class CreateAndDeleteSubnets(NetworkScenario):
    def run(
        self,
        network_create_args: Fields = None,
        subnet_create_args: Fields = None,
        subnet_cidr_start: str | None = None,
        subnets_per_network: Count = 1,
    ) -> None:
        """Create subnets, then delete them.

        :param network_create_args: more fields for the network, if no context provides one
        :param subnet_create_args: more fields for each subnet
        :param subnet_cidr_start: the first range of addresses
        :param subnets_per_network: how many subnets
        """
        network = self.some_network(network_create_args)
        subnets = self.add_subnets(
            network, subnet_create_args, subnet_cidr_start, subnets_per_network
        )
        for subnet in subnets:
            self.clients.neutron.delete_subnet(subnet["id"])
