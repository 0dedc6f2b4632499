"""Scenarios on snapshots of the volumes that a context has made."""

from typing import Annotated, Unpack

from pacenote import validation
from pacenote.typeutils import Field

from ..service.cinder import Labels, SnapshotOptions, VolumeOptions
from .cinder_volumes import Detailed, DoDelete, VolumeScenario
from .clients_only import configure
from .nova_servers import MaxSleep, MinSleep

Force = Annotated[bool, Field(description="Take the snapshot even if the volume is attached.")]


@validation.add("required_contexts", contexts=["volumes"])
@configure("CinderVolumes.create_and_delete_snapshot", services=["cinder"])
class CreateAndDeleteSnapshot(VolumeScenario):
    def run(
        self,
        force: Force = False,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        **labels: Unpack[Labels],
    ) -> None:
        """Take a snapshot of one of the context's volumes, then delete it."""
        api = self.clients.cinder
        snapshot = api.create_snapshot(self.some_volume()["id"], force=force, **labels)
        self.sleep_between(min_sleep, max_sleep)
        api.delete_snapshot(snapshot["id"])


@validation.add("required_contexts", contexts=["volumes"])
@configure("CinderVolumes.create_and_list_snapshots", services=["cinder"])
class CreateAndListSnapshots(VolumeScenario):
    def run(
        self, force: Force = False, detailed: Detailed = True, **labels: Unpack[Labels]
    ) -> None:
        """Take a snapshot of one of the context's volumes, then find it in the listing."""
        api = self.clients.cinder
        snapshot = api.create_snapshot(self.some_volume()["id"], force=force, **labels)
        self.require_listed([snapshot["id"]], api.list_snapshots(detailed=detailed))


@validation.add("required_contexts", contexts=["volumes"])
@configure("CinderVolumes.create_volume_from_snapshot", services=["cinder"])
class CreateVolumeFromSnapshot(VolumeScenario):
    def run(
        self,
        do_delete: DoDelete = True,
        create_snapshot_kwargs: SnapshotOptions | None = None,
        **options: Unpack[VolumeOptions],
    ) -> None:
        """Take a snapshot of one of the context's volumes, make a volume of it, then delete both.

        :param create_snapshot_kwargs: how to take the snapshot
        """
        api = self.clients.cinder
        snapshot = api.create_snapshot(self.some_volume()["id"], **create_snapshot_kwargs or {})
        options["snapshot_id"] = snapshot["id"]
        volume = api.create_volume(snapshot["size"], **options)
        if do_delete:
            api.delete_volume(volume["id"])
            api.delete_snapshot(snapshot["id"])
