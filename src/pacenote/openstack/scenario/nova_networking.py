"""Scenarios on servers' interfaces and floating IPs."""

from typing import Annotated, Any, Literal, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import ExternalNetwork
from ..service import Record
from ..service.nova_boot import BootOptions
from .clients_only import configure
from .neutron_networks import NetworkScenario, OnSomeNetwork
from .nova_servers import BootFlavor, BootImage, Booting, BootScenario, LastingServer


class FloatingIpFields(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]
    floating_network: Annotated[ExternalNetwork, Field(description="The argument's older place.")]
    ext_network: Annotated[ExternalNetwork, Field(description="An older name of floating_network.")]


Pool = Annotated[
    ExternalNetwork | Literal[""] | None,
    Field(description="Where the address is from. By default, the cloud's external network."),
]
Allocating = Annotated[
    FloatingIpFields | None, Field(description="More fields for the floating IP.")
]

_SERVICES = ["nova", "neutron"]


@validation.add_default("required_contexts", contexts=[("network", "existing_network")])
class ConnectedServerScenario(BootScenario):
    def associate(self, server: Record, pool: str | None, more: FloatingIpFields | None) -> Record:
        fields: Record = dict(more or {})
        older = fields.pop("floating_network", None), fields.pop("ext_network", None)
        floating_ip = self.clients.neutron.create_floating_ip(pool or older[0] or older[1], fields)
        self.clients.nova.associate_floating_ip(server["id"], floating_ip)
        return floating_ip


@configure("NovaServers.boot_and_associate_floating_ip", services=_SERVICES)
class BootAndAssociateFloatingIp(ConnectedServerScenario):
    def run(
        self,
        floating_network: Pool = None,
        create_floating_ip_args: Allocating = None,
        **options: Unpack[LastingServer],
    ) -> None:
        """Boot a server, and give it a new floating IP."""
        self.associate(self.boot(**options), floating_network, create_floating_ip_args)


@configure("NovaServers.boot_server_associate_and_dissociate_floating_ip", services=_SERVICES)
class BootServerAssociateAndDissociateFloatingIp(ConnectedServerScenario):
    def run(
        self,
        floating_network: Pool = None,
        create_floating_ip_args: Allocating = None,
        **options: Unpack[LastingServer],
    ) -> None:
        """Boot a server, give it a new floating IP, then take that away."""
        server = self.boot(**options)
        floating_ip = self.associate(server, floating_network, create_floating_ip_args)
        self.clients.nova.dissociate_floating_ip(server["id"], floating_ip)


@configure("NovaServers.boot_server_and_list_interfaces", services=_SERVICES)
class BootServerAndListInterfaces(ConnectedServerScenario):
    def run(self, **options: Unpack[LastingServer]) -> None:
        """Boot a server, and list its interfaces, which must cover each of its networks."""
        server = self.boot(**options)
        interfaces = self.clients.nova.list_interfaces(server["id"])
        self.assertGreaterEqual(len(interfaces), len(server["addresses"]), "Some are not listed.")


@configure("NovaServers.boot_server_and_attach_interface", services=_SERVICES)
class BootServerAndAttachInterface(BootScenario, NetworkScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        boot_server_args: Booting = None,
        **args: Unpack[OnSomeNetwork],
    ) -> None:
        """Create a subnet, boot a server, and give it one more interface on that network."""
        network = self.some_network(args.get("network_create_args"))
        self.add_subnets(network, 1, args)
        options: BootOptions = boot_server_args or {}
        if not self.context["tenant"].get("networks") and not options.get("nics"):
            # Nova refuses to choose, once other iterations have made networks too.
            options["nics"] = [{"net-id": network["id"]}]
        server = self.boot(image, flavor, options)
        interface = self.clients.nova.attach_interface(server["id"], network["id"])
        self.assertEqual(interface["net_id"], network["id"])
