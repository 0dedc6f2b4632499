"""Scenarios on routers and floating IPs."""

from typing import Annotated, Unpack

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Changes, ExternalNetwork, Fields
from ..service import Record
from ..service.neutron import EXTERNAL, best_external, require_external
from .clients_only import configure
from .neutron_networks import NetworkFields, NetworkScenario, OnNewNetwork, Subnets, SubnetScenario

RouterFields = Annotated[Fields, Field(description="More fields for each router.")]
External = Annotated[
    ExternalNetwork | None, Field(description="The external network; by default, the cloud's.")
]
AddressFields = Annotated[Fields, Field(description="More fields for the floating IP.")]


class RouterArgs(OnNewNetwork, total=False):
    router_create_args: RouterFields


@validation.add_default("required_neutron_extensions", extensions=["router"])
class RouterScenario(NetworkScenario):
    """It needs a Neutron that has routers."""


class RoutedSubnetScenario(RouterScenario, SubnetScenario):
    def make_routers(self, count: int, args: RouterArgs) -> list[Record]:
        """A network with a router for each subnet. A router's record gains its ``subnet_id``."""
        neutron = self.clients.neutron
        network = neutron.create_network(args.get("network_create_args"))
        routers = [neutron.create_router(args.get("router_create_args")) for _ in range(count)]
        fields, start_cidr = args.get("subnet_create_args"), args.get("subnet_cidr_start")
        for router, position in zip(routers, self.cidr_positions(count), strict=True):
            subnet = neutron.create_subnet(
                network["id"], fields, start_cidr, position, router["id"]
            )
            router["subnet_id"] = subnet["id"]
        return routers


@configure("NeutronNetworks.create_and_delete_routers", services=["neutron"])
class CreateAndDeleteRouters(RoutedSubnetScenario):
    def run(self, subnets_per_network: Subnets = 1, **args: Unpack[RouterArgs]) -> None:
        """Create subnets with a router each, then detach and delete the routers."""
        for router in self.make_routers(subnets_per_network, args):
            self.clients.neutron.remove_interface_router(router["id"], router["subnet_id"])
            self.clients.neutron.delete_router(router["id"])


@configure("NeutronNetworks.create_and_list_routers", services=["neutron"])
class CreateAndListRouters(RoutedSubnetScenario):
    def run(self, subnets_per_network: Subnets = 1, **args: Unpack[RouterArgs]) -> None:
        """Create subnets with a router each, then find the routers in the list of all."""
        routers = self.make_routers(subnets_per_network, args)
        self.check_listed(routers, self.clients.neutron.list_routers)


@configure("NeutronNetworks.create_and_show_routers", services=["neutron"])
class CreateAndShowRouters(RoutedSubnetScenario):
    def run(self, subnets_per_network: Subnets = 1, **args: Unpack[RouterArgs]) -> None:
        """Create subnets with a router each, then read each router back."""
        routers = self.make_routers(subnets_per_network, args)
        self.check_shown(routers, self.clients.neutron.show_router)


@configure("NeutronNetworks.create_and_update_routers", services=["neutron"])
class CreateAndUpdateRouters(RoutedSubnetScenario):
    def run(
        self,
        router_update_args: Changes,
        subnets_per_network: Subnets = 1,
        **args: Unpack[RouterArgs],
    ) -> None:
        """Create subnets with a router each, then change and rename each router.

        :param router_update_args: the fields to change
        """
        routers = self.make_routers(subnets_per_network, args)
        self.check_updated(routers, self.clients.neutron.update_router, router_update_args)


@validation.add("required_neutron_extensions", extensions=["ext-gw-mode"])
@configure("NeutronNetworks.set_and_clear_router_gateway", services=["neutron"])
class SetAndClearRouterGateway(RouterScenario):
    def run(
        self,
        enable_snat: bool = True,
        network_create_args: NetworkFields = None,
        router_create_args: RouterFields = None,
    ) -> None:
        """Create an external network and a router, then set the gateway and clear it.

        By default, only a user with the admin role may do that.

        :param enable_snat: whether the gateway translates source addresses
        """
        neutron = self.clients.neutron
        network = neutron.create_network(EXTERNAL | (network_create_args or {}))
        router = neutron.create_router(router_create_args)
        router = neutron.add_gateway_router(router["id"], network["id"], enable_snat)
        self.assertEqual((router["external_gateway_info"] or {}).get("network_id"), network["id"])
        self.assertFalse(neutron.remove_gateway_router(router["id"])["external_gateway_info"])


@configure("NeutronNetworks.create_and_delete_floating_ips", services=["neutron"])
class CreateAndDeleteFloatingIps(RouterScenario):
    def run(
        self, floating_network: External = None, floating_ip_args: AddressFields = None
    ) -> None:
        """Create a floating IP, then delete it."""
        address = self.clients.neutron.create_floating_ip(floating_network, floating_ip_args)
        self.clients.neutron.delete_floating_ip(address["id"])


@configure("NeutronNetworks.create_and_list_floating_ips", services=["neutron"])
class CreateAndListFloatingIps(RouterScenario):
    def run(
        self, floating_network: External = None, floating_ip_args: AddressFields = None
    ) -> None:
        """Create a floating IP, then find it in the list of all."""
        address = self.clients.neutron.create_floating_ip(floating_network, floating_ip_args)
        self.check_listed([address], self.clients.neutron.list_floating_ips)


@configure("NeutronNetworks.associate_and_dissociate_floating_ips", services=["neutron"])
class AssociateAndDissociateFloatingIps(RouterScenario):
    def run(self, floating_network: External = None) -> None:
        """Create a port behind a router, then give it a floating IP and take that away."""
        neutron = self.clients.neutron
        offered = neutron.list_networks(EXTERNAL)
        external = floating_network or require_external(best_external(offered))
        address = neutron.create_floating_ip(external)
        network = neutron.create_network()
        (subnet,) = self.add_subnets(network, 1, {})
        port = neutron.create_port(network["id"])
        router = neutron.create_router()
        neutron.add_gateway_router(router["id"], external)
        neutron.add_interface_router(router["id"], subnet["id"])
        address = neutron.associate_floating_ip(address["id"], port["id"])
        self.assertEqual(address["port_id"], port["id"])
        self.assertIsNone(neutron.dissociate_floating_ip(address["id"])["port_id"])
