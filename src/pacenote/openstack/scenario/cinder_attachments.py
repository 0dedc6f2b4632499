"""Scenarios that attach volumes to a server."""

from typing import Annotated, Unpack

from pacenote.typeutils import Field

from .. import arguments
from ..service import Record, cinder
from ..service.cinder import SnapshotOptions, VolumeOptions
from .cinder_volumes import Size, VolumeScenario
from .clients_only import configure
from .nova_servers import BootFlavor, BootImage, Booting, BootScenario, Force, NewServer

SomeSize = Annotated[
    cinder.Size | None, Field(description="The size in GiB, or a range; 1 to 5 by default.")
]
_SIZES: cinder.SizeRange = {"min": 1, "max": 5}


class AttachmentScenario(BootScenario, VolumeScenario):
    def delete_all(self, server: Record, pairs: list[tuple[Record, Record]]) -> None:
        """Detach each volume and delete it with its snapshot, last first. Then the server."""
        for volume, snapshot in reversed(pairs):
            self.clients.nova.detach_volume(server["id"], volume["id"])
            self.clients.cinder.delete_snapshot(snapshot["id"])
            self.clients.cinder.delete_volume(volume["id"])
        self.clients.nova.delete_server(server["id"])


@configure("CinderVolumes.create_and_attach_volume", services=["cinder", "nova"])
class CreateAndAttachVolume(AttachmentScenario):
    def run(
        self,
        size: Size,
        create_volume_params: VolumeOptions | None = None,
        force_delete: Force = False,
        create_vm_params: Booting = None,
        **options: Unpack[NewServer],
    ) -> None:
        """Boot a server, create a volume, attach it, detach it, then delete both.

        :param create_volume_params: how to create the volume
        """
        server = self.boot(overrides=create_vm_params, **options)
        volume = self.clients.cinder.create_volume(size, **create_volume_params or {})
        self.clients.nova.attach_volume(server["id"], volume["id"])
        self.clients.nova.detach_volume(server["id"], volume["id"])
        self.clients.cinder.delete_volume(volume["id"])
        self.clients.nova.delete_server(server["id"], force=force_delete)


@configure("CinderVolumes.create_snapshot_and_attach_volume", services=["cinder", "nova"])
class CreateSnapshotAndAttachVolume(AttachmentScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        volume_type: arguments.TypeOrDefault = None,
        size: SomeSize = None,
        create_vm_params: Booting = None,
        **options: Unpack[SnapshotOptions],
    ) -> None:
        """Create a volume and a snapshot of it, attach the volume to a new server, then undo all.

        :param volume_type: the volume's type
        """
        volume = self.clients.cinder.create_volume(size or _SIZES, volume_type=volume_type)
        snapshot = self.clients.cinder.create_snapshot(volume["id"], **options)
        server = self.boot(image, flavor, create_vm_params)
        self.clients.nova.attach_volume(server["id"], volume["id"])
        self.delete_all(server, [(volume, snapshot)])


@configure("CinderVolumes.create_nested_snapshots_and_attach_volume", services=["cinder", "nova"])
class CreateNestedSnapshotsAndAttachVolume(AttachmentScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        size: SomeSize = None,
        nested_level: arguments.Count = 1,
        create_volume_kwargs: VolumeOptions | None = None,
        create_snapshot_kwargs: SnapshotOptions | None = None,
        create_vm_params: Booting = None,
    ) -> None:
        """Attach a chain of volumes to a new server, each from a snapshot of the last. Undo all.

        :param nested_level: how many volumes
        :param create_volume_kwargs: how to create the first volume
        :param create_snapshot_kwargs: how to take each snapshot
        """
        api, server = self.clients.cinder, self.boot(image, flavor, create_vm_params)
        size, options = cinder.gibibytes(size or _SIZES), create_volume_kwargs or {}
        pairs = []
        for _ in range(int(nested_level)):
            volume = api.create_volume(size, **options)
            snapshot = api.create_snapshot(volume["id"], **create_snapshot_kwargs or {})
            self.clients.nova.attach_volume(server["id"], volume["id"])
            pairs.append((volume, snapshot))
            options = {"snapshot_id": snapshot["id"]}
        self.delete_all(server, pairs)
