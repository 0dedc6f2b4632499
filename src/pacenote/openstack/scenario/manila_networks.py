"""Scenarios on share networks, share servers and security services."""

from typing import Annotated, Unpack

from typing_extensions import TypedDict

from pacenote.typeutils import Field

from ..arguments import Network, Subnet
from ..service import untimed
from ..service.manila import SecurityService, SecurityServiceOptions, SecurityServiceType
from . import OpenStackScenario
from .clients_only import configure
from .manila_shares import Detailed, Filters

Unused = Annotated[str | None, Field(description="Has no effect: it gets a random name.")]


class ShareNetworkOptions(TypedDict, total=False):
    neutron_net_id: Annotated[Network | None, Field(description="Its network in Neutron.")]
    neutron_subnet_id: Annotated[Subnet | None, Field(description="A subnet of that network.")]
    nova_net_id: Annotated[str | None, Field(description="Refused by Manila since Ocata.")]
    description: Annotated[str | None, Field(description="Any text.")]


@configure("ManilaShares.create_share_network_and_delete", services=["manila"])
class CreateShareNetworkAndDelete(OpenStackScenario):
    def run(self, name: Unused = None, **options: Unpack[ShareNetworkOptions]) -> None:
        """Create a share network, then delete it."""
        manila = self.clients.manila
        manila.delete_share_network(manila.create_share_network(**options)["id"])


@configure("ManilaShares.create_share_network_and_list", services=["manila"])
class CreateShareNetworkAndList(OpenStackScenario):
    def run(
        self,
        name: Unused = None,
        detailed: Detailed = True,
        search_opts: Filters = None,
        **options: Unpack[ShareNetworkOptions],
    ) -> None:
        """Create a share network, then list them. Without filters, it must be among them."""
        manila = self.clients.manila
        network = manila.create_share_network(**options)
        listing = manila.list_share_networks(search_opts, detailed=detailed)
        if not search_opts:
            self.require_listed([network["id"]], listing)


@configure("ManilaShares.list_share_servers", services=["manila"], admin=True)
class ListShareServers(OpenStackScenario):
    def run(self, search_opts: Filters = None) -> None:
        """List the share servers of all projects."""
        self.admin_clients.manila.list_share_servers(search_opts)


@configure("ManilaShares.create_security_service_and_delete", services=["manila"])
class CreateSecurityServiceAndDelete(OpenStackScenario):
    def run(
        self,
        security_service_type: SecurityServiceType,
        name: Unused = None,
        **options: Unpack[SecurityServiceOptions],
    ) -> None:
        """Create a security service, then delete it."""
        manila = self.clients.manila
        service = manila.create_security_service(security_service_type, **options)
        manila.delete_security_service(service["id"])


@configure("ManilaShares.attach_security_service_to_share_network", services=["manila"])
class AttachSecurityServiceToShareNetwork(OpenStackScenario):
    def run(self, security_service_type: SecurityServiceType = "ldap") -> None:
        """Create a share network and a security service, then add the service to the network."""
        manila = self.clients.manila
        network = manila.create_share_network()
        service = manila.create_security_service(security_service_type)
        manila.add_security_service(network["id"], service["id"])
        with untimed(self):
            added = manila.list_all(SecurityService, {"share_network_id": network["id"]})
        self.require_listed([service["id"]], added)
