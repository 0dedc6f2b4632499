"""Scenarios on servers' interfaces and floating IPs."""

from typing import Annotated, Any, Literal, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import ExternalNetwork, Fields
from ..service import Record
from ..service.nova_boot import BootOptions, LastingOptions
from .clients_only import configure
from .neutron_networks import NetworkScenario
from .nova_servers import BootFlavor, BootImage, Booting, ServerScenario


class FloatingIpFields(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]
    """
    :param floating_network: an older place for the argument of this name
    :param ext_network: an older name of floating_network
    """

    floating_network: ExternalNetwork
    ext_network: ExternalNetwork


Pool = Annotated[
    ExternalNetwork | Literal[""] | None,
    Field(description="Where the address is from. By default, the cloud's external network."),
]
Allocating = Annotated[
    FloatingIpFields | None, Field(description="More fields for the floating IP.")
]

_SERVICES = ["nova", "neutron"]
_NETWORKS = [("network", "existing_network")]


class FloatingIpScenario(ServerScenario):
    def associate(self, server: Record, pool: str | None, more: FloatingIpFields | None) -> Record:
        fields: Record = dict(more or {})
        older = fields.pop("floating_network", None), fields.pop("ext_network", None)
        floating_ip = self.clients.neutron.create_floating_ip(pool or older[0] or older[1], fields)
        self.clients.nova.associate_floating_ip(server["id"], floating_ip)
        return floating_ip


@validation.add("image_valid_on_flavor")
@validation.add("required_contexts", contexts=_NETWORKS)
@configure("NovaServers.boot_and_associate_floating_ip", services=_SERVICES)
class BootAndAssociateFloatingIp(FloatingIpScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        floating_network: Pool = None,
        create_floating_ip_args: Allocating = None,
        **options: Unpack[LastingOptions],
    ) -> None:
        """Boot a server, and give it a new floating IP."""
        self.associate(self.boot(image, flavor, options), floating_network, create_floating_ip_args)


@validation.add("image_valid_on_flavor")
@validation.add("required_contexts", contexts=_NETWORKS)
@configure("NovaServers.boot_server_associate_and_dissociate_floating_ip", services=_SERVICES)
class BootServerAssociateAndDissociateFloatingIp(FloatingIpScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        floating_network: Pool = None,
        create_floating_ip_args: Allocating = None,
        **options: Unpack[LastingOptions],
    ) -> None:
        """Boot a server, give it a new floating IP, then take that away."""
        server = self.boot(image, flavor, options)
        floating_ip = self.associate(server, floating_network, create_floating_ip_args)
        self.clients.nova.dissociate_floating_ip(server["id"], floating_ip)


@validation.add("image_valid_on_flavor")
@validation.add("required_contexts", contexts=_NETWORKS)
@configure("NovaServers.boot_server_and_list_interfaces", services=_SERVICES)
class BootServerAndListInterfaces(ServerScenario):
    def run(self, image: BootImage, flavor: BootFlavor, **options: Unpack[LastingOptions]) -> None:
        """Boot a server, and list its interfaces, which must cover each of its networks."""
        server = self.boot(image, flavor, options)
        interfaces = self.clients.nova.list_interfaces(server["id"])
        self.assertGreaterEqual(len(interfaces), len(server["addresses"]), "Some are not listed.")


@validation.add("image_valid_on_flavor")
@configure("NovaServers.boot_server_and_attach_interface", services=_SERVICES)
class BootServerAndAttachInterface(ServerScenario, NetworkScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        network_create_args: Fields = None,
        subnet_create_args: Fields = None,
        subnet_cidr_start: str | None = None,
        boot_server_args: Booting = None,
    ) -> None:
        """Create a subnet, boot a server, and give it one more interface on that network.

        :param network_create_args: more fields for the network, if no context provides one
        :param subnet_create_args: more fields for the subnet
        :param subnet_cidr_start: the first range of addresses
        """
        network = self.some_network(network_create_args)
        self.add_subnets(network, subnet_create_args, subnet_cidr_start, 1)
        options: BootOptions = boot_server_args or {}
        if not self.context["tenant"].get("networks") and not options.get("nics"):
            # Nova refuses to choose, once other iterations have made networks too.
            options["nics"] = [{"net-id": network["id"]}]
        server = self.boot(image, flavor, options)
        interface = self.clients.nova.attach_interface(server["id"], network["id"])
        self.assertEqual(interface["net_id"], network["id"])
