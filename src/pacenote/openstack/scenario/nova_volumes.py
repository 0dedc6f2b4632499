"""Scenarios on servers that boot from volumes, or have them attached."""

from typing import Annotated, Literal, Required, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Count, TypeOrDefault
from ..service import Record
from ..service.cinder import VolumeOptions
from ..service.nova_boot import BootOptions, LastingOptions
from .cinder_volumes import DoDelete, Size
from .clients_only import configure
from .nova_actions import BlockMigration, Confirm, NewFlavor, OverCommit, ResizeScenario
from .nova_servers import Booting, BootScenario, Force, ImageAndFlavor, MaxSleep, MinSleep

Creating = Annotated[VolumeOptions | None, Field(description="More options for the volume.")]

_SERVICES = ["nova", "cinder"]


class ServerAndVolume(ImageAndFlavor, total=False):
    boot_server_kwargs: Booting
    create_volume_kwargs: Creating


class RootVolume(TypedDict, total=False):
    volume_size: Required[Size]
    volume_type: Annotated[TypeOrDefault, Field(description="The volume's type.")]


class ServerFromVolume(RootVolume, ServerAndVolume, BootOptions):
    """A server that the scenario deletes."""


class LastingServerFromVolume(ServerFromVolume, LastingOptions):
    """A server that the scenario leaves to the cleanup."""


@validation.add_default("image_valid_on_flavor", validate_disk=False)
class RootVolumeScenario(ResizeScenario):
    def boot_from_volume(
        self,
        image: str,
        flavor: str,
        volume_size: Size,
        volume_type: str | None = None,
        create_volume_kwargs: VolumeOptions | None = None,
        boot_server_kwargs: BootOptions | None = None,
        source: Literal["volume", "snapshot"] = "volume",
        **options: Unpack[LastingOptions],
    ) -> Record:
        """Fill a volume from the image, and boot from that or from a snapshot of it."""
        volume_options = (create_volume_kwargs or VolumeOptions()).copy()
        if volume_type:
            volume_options["volume_type"] = volume_type
        id = self.clients.cinder.create_volume(volume_size, image, **volume_options)["id"]
        if source == "snapshot":
            id = self.clients.cinder.create_snapshot(id)["id"]
        merged: BootOptions = options | (boot_server_kwargs or {})
        if older := merged.get("block_device_mapping"):  # Nova takes only one of the two forms
            merged["block_device_mapping"] = older | {"vda": f"{id}:{source}"}
        else:
            root = {"uuid": id, "source_type": source, "destination_type": "volume"}
            others = merged.get("block_device_mapping_v2") or ()
            merged["block_device_mapping_v2"] = [{**root, "boot_index": 0}, *others]
        return self.boot(None, flavor, merged)


class AttachedVolumeScenario(ResizeScenario, BootScenario):
    def boot_and_attach(
        self, size: Size, count: int, args: ServerAndVolume
    ) -> tuple[Record, list[str]]:
        """A new server, and the ids of the new volumes that are attached to it."""
        server = self.boot(args["image"], args["flavor"], args.get("boot_server_kwargs"))
        options, ids = args.get("create_volume_kwargs") or {}, []
        for _ in range(count):
            volume = self.clients.cinder.create_volume(size, **options)
            ids.append(self.clients.nova.attach_volume(server["id"], volume["id"])["id"])
        return server, ids

    def delete_both(self, server: Record, volume_id: str, force: bool = False) -> None:
        self.clients.nova.detach_volume(server["id"], volume_id)
        self.clients.cinder.delete_volume(volume_id)
        self.clients.nova.delete_server(server["id"], force=force)


@configure("NovaServers.boot_server_from_volume", services=_SERVICES)
class BootServerFromVolume(RootVolumeScenario):
    def run(self, **options: Unpack[LastingServerFromVolume]) -> None:
        """Fill a volume from an image, and boot a server from it."""
        self.boot_from_volume(**options)


@configure("NovaServers.boot_server_from_volume_snapshot", services=_SERVICES)
class BootServerFromVolumeSnapshot(RootVolumeScenario):
    def run(self, **options: Unpack[LastingServerFromVolume]) -> None:
        """Fill a volume from an image, take its snapshot, and boot a server from that."""
        self.boot_from_volume(source="snapshot", **options)


@configure("NovaServers.boot_server_from_volume_and_delete", services=_SERVICES)
class BootServerFromVolumeAndDelete(RootVolumeScenario):
    def run(
        self,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        **options: Unpack[ServerFromVolume],
    ) -> None:
        """Boot a server from a new volume, pause, then delete the server.

        The volume stays until the workload ends.
        """
        server = self.boot_from_volume(**options)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("image_valid_on_flavor", flavor_param="to_flavor", validate_disk=False)
@configure("NovaServers.boot_server_from_volume_and_resize", services=_SERVICES)
class BootServerFromVolumeAndResize(RootVolumeScenario):
    def run(
        self,
        to_flavor: NewFlavor,
        volume_size: Size,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        confirm: Confirm = True,
        do_delete: DoDelete = True,
        **args: Unpack[ServerAndVolume],
    ) -> None:
        """Boot a server from a new volume, pause, resize the server, then delete it."""
        server = self.boot_from_volume(volume_size=volume_size, **args)
        self.sleep_between(min_sleep, max_sleep)
        self.resize(server, to_flavor, confirm)
        if do_delete:
            self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("required_compute_hosts", count=2)
@configure("NovaServers.boot_server_from_volume_and_live_migrate", services=_SERVICES, admin=True)
class BootServerFromVolumeAndLiveMigrate(RootVolumeScenario):
    def run(
        self,
        block_migration: BlockMigration = False,
        disk_over_commit: OverCommit = False,
        force_delete: Force = False,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        **options: Unpack[ServerFromVolume],
    ) -> None:
        """Boot a server from a new volume, pause, migrate it live, then delete it."""
        server = self.boot_from_volume(**options)
        self.sleep_between(min_sleep, max_sleep)
        self.admin_clients.nova.live_migrate(server, block_migration, disk_over_commit)
        self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("image_valid_on_flavor", flavor_param="to_flavor")
@configure("NovaServers.boot_server_attach_created_volume_and_resize", services=_SERVICES)
class BootServerAttachCreatedVolumeAndResize(AttachedVolumeScenario):
    def run(
        self,
        to_flavor: NewFlavor,
        volume_size: Size,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        confirm: Confirm = True,
        do_delete: DoDelete = True,
        **args: Unpack[ServerAndVolume],
    ) -> None:
        """Boot a server, attach a new volume, pause, resize the server, then delete both."""
        server, (volume_id,) = self.boot_and_attach(volume_size, 1, args)
        self.sleep_between(min_sleep, max_sleep)
        self.resize(server, to_flavor, confirm)
        if do_delete:
            self.delete_both(server, volume_id, force_delete)


@validation.add("volume_sizes", size="volume_size", new_size="new_volume_size")
@configure("NovaServers.boot_server_attach_created_volume_and_extend", services=_SERVICES)
class BootServerAttachCreatedVolumeAndExtend(AttachedVolumeScenario):
    def run(
        self,
        volume_size: Size,
        new_volume_size: Size,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        do_delete: DoDelete = True,
        **args: Unpack[ServerAndVolume],
    ) -> None:
        """Boot a server, attach a new volume, pause, extend the volume, then delete both.

        :param new_volume_size: the size to extend it to, or a range of sizes
        """
        server, (volume_id,) = self.boot_and_attach(volume_size, 1, args)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.cinder.extend_volume(volume_id, new_volume_size, attached=True)
        if do_delete:
            self.delete_both(server, volume_id, force_delete)


@validation.add("required_compute_hosts", count=2)
@configure(
    "NovaServers.boot_server_attach_created_volume_and_live_migrate", services=_SERVICES, admin=True
)
class BootServerAttachCreatedVolumeAndLiveMigrate(AttachedVolumeScenario):
    def run(
        self,
        size: Size,
        block_migration: BlockMigration = False,
        disk_over_commit: OverCommit = False,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        **args: Unpack[ServerAndVolume],
    ) -> None:
        """Boot a server, attach a new volume, pause, migrate the server live, then delete both."""
        server, (volume_id,) = self.boot_and_attach(size, 1, args)
        self.sleep_between(min_sleep, max_sleep)
        self.admin_clients.nova.live_migrate(server, block_migration, disk_over_commit)
        self.delete_both(server, volume_id)


@configure("NovaServers.boot_server_attach_volume_and_list_attachments", services=_SERVICES)
class BootServerAttachVolumeAndListAttachments(AttachedVolumeScenario):
    def run(
        self, volume_size: Size = 1, volume_num: Count = 2, **args: Unpack[ServerAndVolume]
    ) -> None:
        """Boot a server, attach new volumes, and find them among its attachments.

        :param volume_num: how many volumes
        """
        server, ids = self.boot_and_attach(volume_size, int(volume_num), args)
        self.require_listed(ids, self.clients.nova.list_attachments(server["id"]), "volumeId")
