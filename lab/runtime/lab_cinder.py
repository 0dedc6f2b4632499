"""A Cinder driver with unlimited space that stores nothing."""

import io
import tempfile
from pathlib import Path
from typing import Any

from cinder import context as contexts
from cinder import exception, objects
from cinder.volume import driver


def succeed(self: Any, *args: Any, **kwargs: Any) -> None:
    """Do nothing, and ask for no change to the database."""


def device_of(volume: Any) -> Path:
    """A small file that stands for the volume while cinder-backup reads or writes it."""
    return Path(tempfile.gettempdir(), f"volume-{volume.id}")


class Driver(driver.VolumeDriver):
    VERSION = "1"

    check_for_setup_error = succeed
    create_volume = create_cloned_volume = create_volume_from_snapshot = succeed
    extend_volume = delete_volume = copy_image_to_volume = succeed
    create_snapshot = revert_to_snapshot = succeed
    create_export = ensure_export = remove_export = succeed

    def delete_snapshot(self, snapshot: Any) -> None:
        """As in Ceph, clones keep their snapshot."""
        clones = {"snapshot_id": snapshot.id}
        if objects.VolumeList.get_all(contexts.get_admin_context(), filters=clones):
            raise exception.SnapshotIsBusy(snapshot_name=snapshot.name)

    def clone_image(
        self, context: Any, volume: Any, image_location: Any, image_meta: Any, image_service: Any
    ) -> tuple[None, bool]:
        return None, True

    def copy_volume_to_image(
        self, context: Any, volume: Any, image_service: Any, image_meta: Any
    ) -> None:
        image_service.update(context, image_meta["id"], {}, io.BytesIO(bytes(1024)))

    def initialize_connection(self, volume: Any, connector: Any, **kwargs: Any) -> dict[str, Any]:
        if volume.status not in ("backing-up", "restoring-backup"):
            return {"driver_volume_type": "fake", "data": {"volume_id": volume.id}}
        device_of(volume).write_bytes(bytes(32768))
        return {"driver_volume_type": "local", "data": {"device_path": str(device_of(volume))}}

    def terminate_connection(self, volume: Any, connector: Any, **kwargs: Any) -> None:
        device_of(volume).unlink(missing_ok=True)

    def secure_file_operations_enabled(self) -> bool:
        return True  # or cinder-backup would change the file's owner, with sudo

    def get_volume_stats(self, refresh: bool = False) -> dict[str, Any]:
        return {
            "volume_backend_name": "fake",
            "vendor_name": "lab",
            "driver_version": self.VERSION,
            "storage_protocol": "fake",
            "total_capacity_gb": "infinite",
            "free_capacity_gb": "infinite",
            "reserved_percentage": 0,
            "multiattach": True,
        }
