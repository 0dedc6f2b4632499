"""Scenarios on trunks, which carry further ports as VLANs of one parent port."""

from collections.abc import Iterable
from typing import Annotated, Unpack

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Amount, Count, Fields
from ..service import Record
from .clients_only import configure
from .neutron_networks import NetworkScenario
from .nova_servers import BootScenario, ImageAndFlavor, ServerScenario

Networking = Annotated[Fields, Field(description="More fields for each network.")]
Subports = Annotated[Amount, Field(description="How many subports.")]

_SERVICES = ["nova", "neutron"]


class ServerOnTrunk(ImageAndFlavor, total=False):
    network_create_args: Networking


@validation.add_default("required_neutron_extensions", extensions=["trunk"])
class TrunkScenario(NetworkScenario, ServerScenario):
    def separate_ports(self, args: ServerOnTrunk, subports: int) -> tuple[str, list[Record]]:
        """A parent port and its subports, each on a new network with a subnet."""
        neutron, ports = self.clients.neutron, []
        for position in self.cidr_positions(subports + 1):
            network = neutron.create_network(args.get("network_create_args"))["id"]
            subnet = neutron.create_subnet(network, position=position)["id"]
            ports.append(neutron.create_port(network, {"fixed_ips": [{"subnet_id": subnet}]}))
        return ports[0]["id"], _as_vlans(ports[1:])

    def boot_then_add(self, args: ServerOnTrunk, per_batch: int, batches: int) -> None:
        parent, subports = self.separate_ports(args, per_batch * batches)
        trunk = self.clients.neutron.create_trunk(parent)
        self.boot(args["image"], args["flavor"], nics=[{"port-id": parent}])
        for first in range(0, len(subports), per_batch):
            batch = subports[first : first + per_batch]
            self.check_carried(batch, self.clients.neutron.add_subports(trunk["id"], batch))

    def check_carried(self, subports: list[Record], carried: list[Record]) -> None:
        self.require_listed([each["port_id"] for each in subports], carried, key="port_id")


def _as_vlans(ports: Iterable[Record]) -> list[Record]:
    return [
        {"port_id": port["id"], "segmentation_type": "vlan", "segmentation_id": number}
        for number, port in enumerate(ports, 1)
    ]


@configure("NeutronTrunks.create_and_list_trunks", services=["neutron"])
class CreateAndListTrunks(TrunkScenario):
    def run(self, network_create_args: Networking = None, subport_count: Subports = 10) -> None:
        """Create a trunk of ports on one new network, then list the trunks and its subports."""
        neutron = self.clients.neutron
        network = neutron.create_network(network_create_args)
        parent, *others = (neutron.create_port(network["id"]) for _ in range(subport_count + 1))
        subports = _as_vlans(others)
        trunk = neutron.create_trunk(parent["id"], subports)
        self.check_listed([trunk], neutron.list_trunks)
        self.check_carried(subports, neutron.list_subports(trunk["id"]))


@configure("NeutronTrunks.boot_server_with_subports", services=_SERVICES)
class BootServerWithSubports(TrunkScenario, BootScenario):
    def run(self, subport_count: Subports = 10, **args: Unpack[ServerOnTrunk]) -> None:
        """Boot a server on a trunk that has its subports already."""
        parent, subports = self.separate_ports(args, subport_count)
        trunk = self.clients.neutron.create_trunk(parent, subports)
        self.check_carried(subports, trunk["sub_ports"])
        self.boot(args["image"], args["flavor"], nics=[{"port-id": parent}])


@configure("NeutronTrunks.boot_server_and_add_subports", services=_SERVICES)
class BootServerAndAddSubports(TrunkScenario, BootScenario):
    def run(self, subport_count: Subports = 10, **args: Unpack[ServerOnTrunk]) -> None:
        """Boot a server on an empty trunk, then add subports one at a time."""
        self.boot_then_add(args, 1, subport_count)


@configure("NeutronTrunks.boot_server_and_batch_add_subports", services=_SERVICES)
class BootServerAndBatchAddSubports(TrunkScenario, BootScenario):
    def run(
        self,
        subports_per_batch: Count = 10,
        batches: Amount = 5,
        **args: Unpack[ServerOnTrunk],
    ) -> None:
        """Boot a server on an empty trunk, then add subports in batches.

        :param subports_per_batch: how many subports each request adds
        :param batches: how many requests
        """
        self.boot_then_add(args, subports_per_batch, batches)
