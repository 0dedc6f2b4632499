"""Scenarios on aggregates, hypervisors, services and availability zones."""

from typing import Annotated

from pacenote.errors import PacenoteError
from pacenote.typeutils import Field

from ..service import untimed
from ..service.nova_admin import Disk, ExtraSpecs, Ram, Vcpus, is_up
from ..service.nova_servers import Server
from . import OpenStackScenario
from .clients_only import configure
from .nova_servers import BootImage, Booting, Detailed, ServerScenario

Zone = Annotated[str | None, Field(description="The aggregate's availability zone.")]


class HostScenario(ServerScenario):
    def first_host(self) -> str:
        """The first compute host that is up and enabled."""
        for hypervisor in filter(is_up, self.admin_clients.nova.list_hypervisors()):
            return str(hypervisor["service"]["host"])
        raise PacenoteError("No hypervisor is up and enabled.")


@configure("NovaAggregates.list_aggregates", services=["nova"], admin=True)
class ListAggregates(OpenStackScenario):
    def run(self) -> None:
        """List the host aggregates."""
        self.admin_clients.nova.list_aggregates()


@configure("NovaAggregates.create_and_list_aggregates", services=["nova"], admin=True)
class CreateAndListAggregates(OpenStackScenario):
    def run(self, availability_zone: Zone) -> None:
        """Create an aggregate, and find it in the listing."""
        nova = self.admin_clients.nova
        aggregate = nova.create_aggregate(availability_zone)
        self.require_listed([aggregate["id"]], nova.list_aggregates())


@configure("NovaAggregates.create_and_delete_aggregate", services=["nova"], admin=True)
class CreateAndDeleteAggregate(OpenStackScenario):
    def run(self, availability_zone: Zone) -> None:
        """Create an aggregate, then delete it."""
        nova = self.admin_clients.nova
        nova.delete_aggregate(nova.create_aggregate(availability_zone)["id"])


@configure("NovaAggregates.create_and_get_aggregate_details", services=["nova"], admin=True)
class CreateAndGetAggregateDetails(OpenStackScenario):
    def run(self, availability_zone: Zone) -> None:
        """Create an aggregate, then fetch its record."""
        nova = self.admin_clients.nova
        aggregate = nova.create_aggregate(availability_zone)
        self.assertEqual(nova.get_aggregate(aggregate["id"])["name"], aggregate["name"])


@configure("NovaAggregates.create_and_update_aggregate", services=["nova"], admin=True)
class CreateAndUpdateAggregate(OpenStackScenario):
    def run(self, availability_zone: Zone) -> None:
        """Create an aggregate, then give it a new name and a new availability zone."""
        nova = self.admin_clients.nova
        changes = {key: self.generate_random_name() for key in ("name", "availability_zone")}
        updated = nova.update_aggregate(nova.create_aggregate(availability_zone)["id"], changes)
        self.assertEqual({key: updated[key] for key in changes}, changes)


@configure("NovaAggregates.create_aggregate_add_and_remove_host", services=["nova"], admin=True)
class CreateAggregateAddAndRemoveHost(HostScenario):
    def run(self, availability_zone: Zone) -> None:
        """Create an aggregate, add a host to it, then remove the host."""
        nova = self.admin_clients.nova
        id, host = nova.create_aggregate(availability_zone)["id"], self.first_host()
        self.assertIn(host, nova.aggregate_add_host(id, host)["hosts"])
        self.assertNotIn(host, nova.aggregate_remove_host(id, host)["hosts"])


@configure(
    "NovaAggregates.create_aggregate_add_host_and_boot_server", services=["nova"], admin=True
)
class CreateAggregateAddHostAndBootServer(HostScenario):
    def run(
        self,
        image: BootImage,
        metadata: ExtraSpecs,
        availability_zone: Zone = None,
        ram: Ram = 512,
        vcpus: Vcpus = 1,
        disk: Disk = 1,
        boot_server_kwargs: Booting = None,
    ) -> None:
        """Check that a server lands in the aggregate whose metadata its flavor asks for.

        The aggregate has one host, and its metadata are the new flavor's extra specs.
        """
        nova = self.admin_clients.nova
        id, host = nova.create_aggregate(availability_zone)["id"], self.first_host()
        nova.aggregate_set_metadata(id, metadata)
        nova.aggregate_add_host(id, host)
        flavor = nova.create_flavor(ram, vcpus, disk)
        nova.add_extra_specs(flavor["id"], metadata)
        server = self.boot(image, flavor["id"], boot_server_kwargs)
        with untimed(self):
            found = nova.show(Server, server["id"]).get("OS-EXT-SRV-ATTR:host")
        if found is None:
            raise PacenoteError("Nova's policy does not show the admin which host a server is on.")
        if found != host:
            raise PacenoteError(
                f"The server is on the host {found!r}, but the aggregate's is {host!r}.",
                hint="Nova's scheduler needs the AggregateInstanceExtraSpecsFilter for this.",
            )


@configure("NovaHypervisors.list_hypervisors", services=["nova"], admin=True)
class ListHypervisors(OpenStackScenario):
    def run(self, detailed: Detailed = True) -> None:
        """List the hypervisors."""
        self.admin_clients.nova.list_hypervisors(detailed=detailed)


@configure("NovaHypervisors.list_and_get_hypervisors", services=["nova"], admin=True)
class ListAndGetHypervisors(OpenStackScenario):
    def run(self, detailed: Detailed = True) -> None:
        """List the hypervisors, then fetch the record of each."""
        nova = self.admin_clients.nova
        for hypervisor in nova.list_hypervisors(detailed=detailed):
            self.assertEqual(nova.get_hypervisor(hypervisor["id"])["id"], hypervisor["id"])


@configure("NovaHypervisors.list_and_get_uptime_hypervisors", services=["nova"], admin=True)
class ListAndGetUptimeHypervisors(OpenStackScenario):
    def run(self, detailed: Detailed = True) -> None:
        """List the hypervisors, then ask each that is up for its uptime."""
        nova = self.admin_clients.nova
        for hypervisor in nova.list_hypervisors(detailed=detailed):
            if hypervisor["state"] == "up" and not nova.hypervisor_uptime(hypervisor["id"]):
                name = hypervisor["hypervisor_hostname"]
                raise PacenoteError(f"The hypervisor {name!r} does not tell its uptime.")


@configure("NovaHypervisors.list_and_search_hypervisors", services=["nova"], admin=True)
class ListAndSearchHypervisors(OpenStackScenario):
    def run(self, detailed: Detailed = True) -> None:
        """List the hypervisors, then find each by its host name."""
        nova = self.admin_clients.nova
        for hypervisor in nova.list_hypervisors(detailed=detailed):
            found = nova.search_hypervisors(hypervisor["hypervisor_hostname"])
            self.require_listed([hypervisor["id"]], found)


@configure("NovaHypervisors.statistics_hypervisors", services=["nova"], admin=True)
class StatisticsHypervisors(OpenStackScenario):
    def run(self) -> None:
        """Fetch the totals of all hypervisors, which Nova has up to microversion 2.87."""
        self.admin_clients.nova.hypervisor_statistics()


@configure("NovaServices.list_services", services=["nova"], admin=True)
class ListServices(OpenStackScenario):
    def run(self, host: str | None = None, binary: str | None = None) -> None:
        """List Nova's own services.

        :param host: only those on this host
        :param binary: only those of this kind, such as nova-compute
        """
        self.admin_clients.nova.list_services(host, binary)


@configure("NovaAvailabilityZones.list_availability_zones", services=["nova"], admin=True)
class ListAvailabilityZones(OpenStackScenario):
    def run(self, detailed: Detailed = True) -> None:
        """List the availability zones."""
        self.admin_clients.nova.list_availability_zones(detailed=detailed)
