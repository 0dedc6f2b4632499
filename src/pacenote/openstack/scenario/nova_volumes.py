"""Scenarios on servers that boot from volumes, or have them attached."""

from typing import Annotated, Literal, Unpack

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Count, VolumeType
from ..service import Record
from ..service.cinder import Size, VolumeOptions
from ..service.nova_boot import BootOptions, LastingOptions
from .clients_only import configure
from .nova_actions import ActionScenario, BlockMigration, Confirm, NewFlavor, OverCommit
from .nova_servers import BootFlavor, BootImage, Booting, Force, MaxSleep, MinSleep

VolumeSize = Annotated[Size, Field(description="The volume's size in GiB, or a range.")]
RootType = Annotated[VolumeType | Literal[""] | None, Field(description="The volume's type.")]
Creating = Annotated[VolumeOptions | None, Field(description="More options for the volume.")]
DoDelete = Annotated[bool, Field(description="Delete it all now, and not after the load.")]

_SERVICES = ["nova", "cinder"]


class VolumeServerScenario(ActionScenario):
    def root_volume(
        self, image: str, size: Size, volume_type: str | None, options: VolumeOptions | None
    ) -> Record:
        options = (options or VolumeOptions()).copy()
        if volume_type:
            options["volume_type"] = volume_type
        return self.clients.cinder.create_volume(size, image, **options)

    def boot_from(
        self, source: str, record: Record, flavor: str, *options: BootOptions | None
    ) -> Record:
        """Boot from a "volume" or a "snapshot". Of several sets of options, later ones win."""
        merged = BootOptions()
        for each in options:
            merged.update(each or {})
        if older := merged.get("block_device_mapping"):  # Nova takes only one of the two forms
            merged["block_device_mapping"] = older | {"vda": f"{record['id']}:{source}"}
        else:
            root = {"uuid": record["id"], "source_type": source, "destination_type": "volume"}
            others = merged.get("block_device_mapping_v2") or ()
            merged["block_device_mapping_v2"] = [{**root, "boot_index": 0}, *others]
        return self.boot(None, flavor, merged)

    def attach_new(self, server: Record, size: Size, options: VolumeOptions | None) -> Record:
        volume = self.clients.cinder.create_volume(size, **(options or {}))
        return self.clients.nova.attach_volume(server["id"], volume["id"])

    def delete_both(self, server: Record, volume: Record, force: bool = False) -> None:
        self.clients.nova.detach_volume(server["id"], volume["id"])
        self.clients.cinder.delete_volume(volume["id"])
        self.clients.nova.delete_server(server["id"], force=force)


@validation.add("image_valid_on_flavor", validate_disk=False)
@configure("NovaServers.boot_server_from_volume", services=_SERVICES)
class BootServerFromVolume(VolumeServerScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        volume_size: VolumeSize,
        volume_type: RootType = None,
        create_volume_kwargs: Creating = None,
        boot_server_kwargs: Booting = None,
        **options: Unpack[LastingOptions],
    ) -> None:
        """Fill a volume from an image, and boot a server from it."""
        volume = self.root_volume(image, volume_size, volume_type, create_volume_kwargs)
        self.boot_from("volume", volume, flavor, options, boot_server_kwargs)


@validation.add("image_valid_on_flavor", validate_disk=False)
@configure("NovaServers.boot_server_from_volume_snapshot", services=_SERVICES)
class BootServerFromVolumeSnapshot(VolumeServerScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        volume_size: VolumeSize,
        volume_type: RootType = None,
        create_volume_kwargs: Creating = None,
        boot_server_kwargs: Booting = None,
        **options: Unpack[LastingOptions],
    ) -> None:
        """Fill a volume from an image, take its snapshot, and boot a server from that."""
        volume = self.root_volume(image, volume_size, volume_type, create_volume_kwargs)
        snapshot = self.clients.cinder.create_snapshot(volume["id"])
        self.boot_from("snapshot", snapshot, flavor, options, boot_server_kwargs)


@validation.add("image_valid_on_flavor", validate_disk=False)
@configure("NovaServers.boot_server_from_volume_and_delete", services=_SERVICES)
class BootServerFromVolumeAndDelete(VolumeServerScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        volume_size: VolumeSize,
        volume_type: RootType = None,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        create_volume_kwargs: Creating = None,
        boot_server_kwargs: Booting = None,
        **options: Unpack[BootOptions],
    ) -> None:
        """Boot a server from a new volume, pause, then delete the server.

        The volume stays until the workload ends.
        """
        volume = self.root_volume(image, volume_size, volume_type, create_volume_kwargs)
        server = self.boot_from("volume", volume, flavor, options, boot_server_kwargs)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("image_valid_on_flavor", validate_disk=False)
@validation.add("image_valid_on_flavor", flavor_param="to_flavor", validate_disk=False)
@configure("NovaServers.boot_server_from_volume_and_resize", services=_SERVICES)
class BootServerFromVolumeAndResize(VolumeServerScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        to_flavor: NewFlavor,
        volume_size: VolumeSize,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        confirm: Confirm = True,
        do_delete: DoDelete = True,
        boot_server_kwargs: Booting = None,
        create_volume_kwargs: Creating = None,
    ) -> None:
        """Boot a server from a new volume, pause, resize the server, then delete it."""
        volume = self.root_volume(image, volume_size, None, create_volume_kwargs)
        server = self.boot_from("volume", volume, flavor, boot_server_kwargs)
        self.sleep_between(min_sleep, max_sleep)
        self.resize(server, to_flavor, confirm)
        if do_delete:
            self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("image_valid_on_flavor", validate_disk=False)
@validation.add("required_compute_hosts", count=2)
@configure("NovaServers.boot_server_from_volume_and_live_migrate", services=_SERVICES, admin=True)
class BootServerFromVolumeAndLiveMigrate(VolumeServerScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        volume_size: VolumeSize,
        volume_type: RootType = None,
        block_migration: BlockMigration = False,
        disk_over_commit: OverCommit = False,
        force_delete: Force = False,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        create_volume_kwargs: Creating = None,
        boot_server_kwargs: Booting = None,
        **options: Unpack[BootOptions],
    ) -> None:
        """Boot a server from a new volume, pause, migrate it live, then delete it."""
        volume = self.root_volume(image, volume_size, volume_type, create_volume_kwargs)
        server = self.boot_from("volume", volume, flavor, options, boot_server_kwargs)
        self.sleep_between(min_sleep, max_sleep)
        self.admin_clients.nova.live_migrate(server, block_migration, disk_over_commit)
        self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("image_valid_on_flavor")
@validation.add("image_valid_on_flavor", flavor_param="to_flavor")
@configure("NovaServers.boot_server_attach_created_volume_and_resize", services=_SERVICES)
class BootServerAttachCreatedVolumeAndResize(VolumeServerScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        to_flavor: NewFlavor,
        volume_size: VolumeSize,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        confirm: Confirm = True,
        do_delete: DoDelete = True,
        boot_server_kwargs: Booting = None,
        create_volume_kwargs: Creating = None,
    ) -> None:
        """Boot a server, attach a new volume, pause, resize the server, then delete both."""
        server = self.boot(image, flavor, boot_server_kwargs)
        volume = self.attach_new(server, volume_size, create_volume_kwargs)
        self.sleep_between(min_sleep, max_sleep)
        self.resize(server, to_flavor, confirm)
        if do_delete:
            self.delete_both(server, volume, force_delete)


@validation.add("image_valid_on_flavor")
@validation.add("required_compute_hosts", count=2)
@configure(
    "NovaServers.boot_server_attach_created_volume_and_live_migrate", services=_SERVICES, admin=True
)
class BootServerAttachCreatedVolumeAndLiveMigrate(VolumeServerScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        size: VolumeSize,
        block_migration: BlockMigration = False,
        disk_over_commit: OverCommit = False,
        boot_server_kwargs: Booting = None,
        create_volume_kwargs: Creating = None,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
    ) -> None:
        """Boot a server, attach a new volume, pause, migrate the server live, then delete both."""
        server = self.boot(image, flavor, boot_server_kwargs)
        volume = self.attach_new(server, size, create_volume_kwargs)
        self.sleep_between(min_sleep, max_sleep)
        self.admin_clients.nova.live_migrate(server, block_migration, disk_over_commit)
        self.delete_both(server, volume)


@validation.add("image_valid_on_flavor")
@configure("NovaServers.boot_server_attach_volume_and_list_attachments", services=_SERVICES)
class BootServerAttachVolumeAndListAttachments(VolumeServerScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        volume_size: VolumeSize = 1,
        volume_num: Count = 2,
        boot_server_kwargs: Booting = None,
        create_volume_kwargs: Creating = None,
    ) -> None:
        """Boot a server, attach new volumes, and find them among its attachments.

        :param volume_num: how many volumes
        """
        server = self.boot(image, flavor, boot_server_kwargs)
        ids = [
            self.attach_new(server, volume_size, create_volume_kwargs)["id"]
            for _ in range(int(volume_num))
        ]
        self.require_listed(ids, self.clients.nova.list_attachments(server["id"]), "volumeId")
