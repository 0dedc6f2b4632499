"""Scenarios on flavors."""

from typing import Literal, Unpack

from ..arguments import Amount, Flavor
from ..service.nova_admin import Disk, ExtraSpecs, FlavorOptions, Ram, Vcpus, as_text
from . import OpenStackScenario
from .clients_only import configure
from .nova_servers import Detailed


@configure("NovaFlavors.list_flavors", services=["nova"])
class ListFlavors(OpenStackScenario):
    def run(
        self,
        detailed: Detailed = True,
        is_public: bool | None = True,
        marker: Flavor | None = None,
        min_disk: Amount | None = None,
        min_ram: Amount | None = None,
        limit: Amount | None = None,
        sort_key: str | None = None,
        sort_dir: Literal["asc", "desc"] | None = None,
    ) -> None:
        """List flavors.

        :param is_public: for an admin, the public ones, the private ones, or all if null
        :param marker: start after this flavor
        :param min_disk: only those with this much disk, in GiB
        :param min_ram: only those with this much memory, in MiB
        :param limit: no more than this many; 0 for all
        :param sort_key: the field to sort by
        :param sort_dir: the direction of the sort
        """
        query = {"is_public": str(is_public), "minDisk": min_disk, "minRam": min_ram}
        query |= {"marker": marker, "limit": limit or None}
        query |= {"sort_key": sort_key, "sort_dir": sort_dir}
        self.clients.nova.list_flavors(query, detailed=detailed, only=("id",))


@configure("NovaFlavors.create_flavor", services=["nova"], admin=True)
class CreateFlavor(OpenStackScenario):
    def run(self, ram: Ram, vcpus: Vcpus, disk: Disk, **options: Unpack[FlavorOptions]) -> None:
        """Create a flavor, which stays until the workload ends."""
        self.admin_clients.nova.create_flavor(ram, vcpus, disk, **options)


@configure("NovaFlavors.create_and_delete_flavor", services=["nova"], admin=True)
class CreateAndDeleteFlavor(OpenStackScenario):
    def run(self, ram: Ram, vcpus: Vcpus, disk: Disk, **options: Unpack[FlavorOptions]) -> None:
        """Create a flavor, then delete it."""
        nova = self.admin_clients.nova
        nova.delete_flavor(nova.create_flavor(ram, vcpus, disk, **options)["id"])


@configure("NovaFlavors.create_and_get_flavor", services=["nova"], admin=True)
class CreateAndGetFlavor(OpenStackScenario):
    def run(self, ram: Ram, vcpus: Vcpus, disk: Disk, **options: Unpack[FlavorOptions]) -> None:
        """Create a flavor, then fetch its record."""
        nova = self.admin_clients.nova
        flavor = nova.get_flavor(nova.create_flavor(ram, vcpus, disk, **options)["id"])
        sizes = [flavor[key] for key in ("ram", "vcpus", "disk")]
        self.assertEqual(sizes, [int(ram), int(vcpus), int(disk)])


@configure("NovaFlavors.create_flavor_and_set_keys", services=["nova"], admin=True)
class CreateFlavorAndSetKeys(OpenStackScenario):
    def run(
        self,
        ram: Ram,
        vcpus: Vcpus,
        disk: Disk,
        extra_specs: ExtraSpecs,
        **options: Unpack[FlavorOptions],
    ) -> None:
        """Create a flavor, and give it extra specs."""
        nova = self.admin_clients.nova
        flavor = nova.create_flavor(ram, vcpus, disk, **options)
        self.assertEqual(nova.set_flavor_keys(flavor["id"], extra_specs), as_text(extra_specs))


@configure("NovaFlavors.create_and_list_flavor_access", services=["nova"], admin=True)
class CreateAndListFlavorAccess(OpenStackScenario):
    def run(self, ram: Ram, vcpus: Vcpus, disk: Disk, **options: Unpack[FlavorOptions]) -> None:
        """Create a flavor, and list who may use it. It is private, whatever is_public says."""
        nova, options["is_public"] = self.admin_clients.nova, False
        nova.list_flavor_access(nova.create_flavor(ram, vcpus, disk, **options)["id"])


@configure("NovaFlavors.create_flavor_and_add_tenant_access", services=["nova"], admin=True)
class CreateFlavorAndAddTenantAccess(OpenStackScenario):
    def run(self, ram: Ram, vcpus: Vcpus, disk: Disk, **options: Unpack[FlavorOptions]) -> None:
        """Create a flavor, and grant it to the project. It is private, whatever is_public says."""
        nova, options["is_public"] = self.admin_clients.nova, False
        project = self.context["tenant"]["id"]
        flavor = nova.create_flavor(ram, vcpus, disk, **options)
        grants = nova.add_tenant_access(flavor["id"], project)
        self.assertIn(project, [grant["tenant_id"] for grant in grants])
