"""Scenarios on backups of volumes."""

from typing import Annotated, Required, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.errors import PacenoteError
from pacenote.typeutils import Field

from ..service.cinder import BackupOptions, VolumeOptions
from .cinder_volumes import Detailed, DoDelete, Size, VolumeScenario
from .clients_only import configure


class VolumeAndBackup(TypedDict, total=False):
    size: Required[Size]
    create_volume_kwargs: Annotated[
        VolumeOptions | None, Field(description="More options for the volume.")
    ]
    create_backup_kwargs: Annotated[
        BackupOptions | None, Field(description="More options for the backup.")
    ]


@validation.add_default("required_cinder_services", services="cinder-backup")
class BackupScenario(VolumeScenario):
    def back_up(self, args: VolumeAndBackup) -> tuple[str, str]:
        """The ids of a new volume and of its backup."""
        cinder = self.clients.cinder
        volume = cinder.create_volume(args["size"], **args.get("create_volume_kwargs") or {})
        backup = cinder.create_backup(volume["id"], **args.get("create_backup_kwargs") or {})
        return volume["id"], backup["id"]

    def delete_both(self, volume_id: str, backup_id: str) -> None:
        self.clients.cinder.delete_volume(volume_id)
        self.clients.cinder.delete_backup(backup_id)


@configure("CinderVolumes.create_volume_backup", services=["cinder"])
class CreateVolumeBackup(BackupScenario):
    def run(self, do_delete: DoDelete = True, **args: Unpack[VolumeAndBackup]) -> None:
        """Create a volume, back it up, then delete both."""
        volume_id, backup_id = self.back_up(args)
        if do_delete:
            self.delete_both(volume_id, backup_id)


@configure("CinderVolumes.create_and_list_volume_backups", services=["cinder"])
class CreateAndListVolumeBackups(BackupScenario):
    def run(
        self, detailed: Detailed = True, do_delete: DoDelete = True, **args: Unpack[VolumeAndBackup]
    ) -> None:
        """Create a volume, back it up, find the backup in the listing, then delete both."""
        volume_id, backup_id = self.back_up(args)
        self.require_listed([backup_id], self.clients.cinder.list_backups(detailed=detailed))
        if do_delete:
            self.delete_both(volume_id, backup_id)


@configure("CinderVolumes.create_and_restore_volume_backup", services=["cinder"])
class CreateAndRestoreVolumeBackup(BackupScenario):
    def run(self, do_delete: DoDelete = True, **args: Unpack[VolumeAndBackup]) -> None:
        """Create a volume, back it up, restore it to a new volume, then delete the first two.

        The restored volume stays until the workload ends.
        """
        volume_id, backup_id = self.back_up(args)
        self.clients.cinder.restore_backup(backup_id)
        if do_delete:
            self.delete_both(volume_id, backup_id)


@configure("CinderVolumeBackups.create_incremental_volume_backup", services=["cinder"])
class CreateIncrementalVolumeBackup(BackupScenario):
    def run(self, do_delete: DoDelete = True, **args: Unpack[VolumeAndBackup]) -> None:
        """Create a volume, make a full and an incremental backup of it, then delete all three."""
        cinder = self.clients.cinder
        volume_id, full_id = self.back_up(args)
        # Some back ends need the whole chain in one container.
        container = (args.get("create_backup_kwargs") or {}).get("container")
        increment = cinder.create_backup(volume_id, incremental=True, container=container)
        if not increment["is_incremental"]:
            raise PacenoteError(f"Cinder made {increment['id']} a full backup.")
        if do_delete:
            cinder.delete_backup(increment["id"])
            cinder.delete_backup(full_id)
            cinder.delete_volume(volume_id)
