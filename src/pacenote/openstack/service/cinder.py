"""Cinder: volumes, snapshots, backups and transfers."""

import random
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Unpack
from urllib.parse import quote

from typing_extensions import TypedDict

from pacenote import atomic
from pacenote.typeutils import Field
from pacenote.waiting import ResourceFailed

from .. import arguments
from ..api.paging import joined
from ..api.user_messages import ExplainedFailures
from . import Api, Record, WaitSetting, configure, given, ignoring
from .cinder_kinds import TRANSFERS, Backup
from .cinder_kinds import Snapshot as Snapshot
from .cinder_kinds import Volume as Volume
from .cinder_types import CinderTypes
from .glance import Image

_RESTORE_TIMEOUT = WaitSetting("cinder_backup_restore_timeout", 600, "a backup to be restored")
_IDLE_STATES = ("AVAILABLE", "IN-USE")


class SizeRange(TypedDict, closed=True):
    min: Annotated[arguments.Count, Field(description="The least, in GiB.")]
    max: Annotated[arguments.Count, Field(description="The most, in GiB.")]


Size = arguments.CountOrText | SizeRange


class Labels(TypedDict, total=False):
    description: Annotated[str | None, Field(description="Any text.")]
    display_description: Annotated[str | None, Field(description="An older name of description.")]
    metadata: Annotated[dict[str, str] | None, Field(description="Keys and their values.")]


class VolumeOptions(Labels, total=False):
    """They have the names that python-cinderclient gives them."""

    volume_type: Annotated[arguments.TypeOrDefault, Field(description="The volume's type.")]
    availability_zone: Annotated[str | None, Field(description="Where to create it.")]
    imageRef: Annotated[arguments.Image | None, Field(description="An image to fill it from.")]
    snapshot_id: Annotated[str | None, Field(description="A snapshot to fill it from.")]
    source_volid: Annotated[str | None, Field(description="A volume to fill it from.")]
    backup_id: Annotated[str | None, Field(description="A backup to fill it from.")]
    group_id: Annotated[str | None, Field(description="A group to put it in.")]
    consistencygroup_id: Annotated[str | None, Field(description="A consistency group.")]
    multiattach: Annotated[bool | None, Field(description="Newer clouds take it from the type.")]
    scheduler_hints: Annotated[dict[str, Any] | None, Field(description="Such as same_host.")]


class SnapshotOptions(Labels, total=False):
    force: Annotated[bool, Field(description="Take it even if the volume is attached.")]


class BackupOptions(TypedDict, total=False, closed=True):
    description: Annotated[str | None, Field(description="Any text.")]
    container: Annotated[str | None, Field(description="Where the back end stores it.")]
    incremental: Annotated[bool, Field(description="Build on the volume's last backup.")]
    force: Annotated[bool, Field(description="Make it even if the volume is attached.")]
    snapshot_id: Annotated[str | None, Field(description="A snapshot of the volume to back up.")]


def gibibytes(size: Size) -> int:
    """The size, or one drawn from the range."""
    if isinstance(size, Mapping):
        return random.randint(int(size["min"]), int(size["max"]))
    return int(size)


def current_names(labels: Mapping[str, Any]) -> Record:
    """The fields that are not None, without the prefix that Cinder's first API gave them."""
    return {key.removeprefix("display_"): value for key, value in given(**labels).items()}


@configure(
    "cinder",
    types=["block-storage", "volumev3", "volume"],
    root="v3",
    microversions="volume",
    creates_in=["glance"],
)
class Cinder(CinderTypes, ExplainedFailures):
    """Cinder: volumes, snapshots, backups, transfers, volume types and QoS specs."""

    def messages(self, id: str) -> list[Record]:
        query = {"resource_uuid": id, "sort": "created_at:desc", "limit": 1}
        return list(self.get("/messages", query, at_least="3.5")["messages"])

    def act(self, volume_id: str, action: str, fields: Record, *, at_least: str = "") -> Any:
        """Ask for one of a volume's actions, without waiting for it."""
        url = f"{Volume.url(volume_id)}/action"
        return self.send("POST", url, {action: fields}, at_least=at_least)

    @atomic.action_timer("cinder_v3.create_volume")
    def create_volume(
        self, size: Size, image: str | None = None, **options: Unpack[VolumeOptions]
    ) -> Record:
        """Create a volume, and wait until it is available."""
        body = current_names(options) | given(size=gibibytes(size), imageRef=image)
        hints = given(**{"OS-SCH-HNT:scheduler_hints": body.pop("scheduler_hints", None)})
        # An older microversion would ignore these fields, and make an empty volume.
        version = "3.47" if "backup_id" in body else "3.13" if "group_id" in body else ""

        def send(named: Record) -> Record:
            request = {"volume": named, **hints}
            return Volume.unwrap(self.send("POST", Volume.PATH, request, at_least=version))

        return self.create(Volume, body, send=send)

    @atomic.action_timer("cinder_v3.get_volume")
    def get_volume(self, volume_id: str) -> Record:
        return self.show(Volume, volume_id)

    @atomic.action_timer("cinder_v3.list_volumes")
    def list_volumes(
        self,
        query: Mapping[str, Any] | None = None,
        *,
        detailed: bool = True,
        only: tuple[str, ...] = (),
    ) -> list[Record]:
        """Every page, or as many as the query's ``limit`` needs."""
        pages = self.pages(
            Volume.PATH + (Volume.DETAIL if detailed else ""), Volume.MANY, query, only=only
        )
        return joined(pages, (query or {}).get("limit"))

    @atomic.action_timer("cinder_v3.update_volume")
    def update_volume(self, volume_id: str, changes: Record) -> Record:
        return self.update(Volume, volume_id, changes)

    @atomic.action_timer("cinder_v3.delete_volume")
    def delete_volume(self, volume_id: str) -> None:
        self.delete(Volume, volume_id)

    @atomic.action_timer("cinder_v3.extend_volume")
    def extend_volume(self, volume_id: str, new_size: Size, *, attached: bool = False) -> Record:
        size = gibibytes(new_size)
        self.act(volume_id, "os-extend", {"new_size": size}, at_least="3.42" if attached else "")
        volume = self.wait(Volume, volume_id, _IDLE_STATES)
        if volume["size"] != size:  # the scheduler's refusal leaves no state of error
            raise ResourceFailed(
                f"The volume {volume_id} has {volume['size']} GiB, not {size}."
                + self.clients.request_ids.about(volume_id)
                + self.reason(volume_id)
            )
        return volume

    @atomic.action_timer("cinder_v3.update_readonly_flag")
    def update_readonly_flag(self, volume_id: str, read_only: bool) -> None:
        self.act(volume_id, "os-update_readonly_flag", {"readonly": read_only})

    def set_metadata(self, volume_id: str, batches: list[dict[str, str]]) -> Record:
        """Add each batch by one request. Returns all the volume's metadata."""
        name = f"cinder_v3.set_{len(batches[0])}_metadatas_{len(batches)}_times"
        with atomic.ActionTimer(self, name):
            for batch in batches:
                answer = self.send("POST", f"{Volume.url(volume_id)}/metadata", {"metadata": batch})
        return dict(answer["metadata"])

    def delete_metadata(self, volume_id: str, keys: Iterable[str], size: int, times: int) -> None:
        """Cinder takes one key in each request."""
        with atomic.ActionTimer(self, f"cinder_v3.delete_{size}_metadatas_{times}_times"):
            for key in keys:
                self.request("DELETE", f"{Volume.url(volume_id)}/metadata/{quote(key, safe='')}")

    @atomic.action_timer("cinder_v3.upload_volume_to_image")
    def upload_to_image(
        self, volume_id: str, container_format: str, disk_format: str, *, force: bool = False
    ) -> Record:
        """Returns the image, once it is active and the volume is free again."""
        fields = {"container_format": container_format, "disk_format": disk_format, "force": force}

        def send(image: Record) -> Record:
            action = "os-volume_upload_image"
            answer = self.act(volume_id, action, {"image_name": image["name"], **fields})
            return {"id": answer[action]["image_id"]}

        glance: Api = self.clients.glance
        image_id = glance.create(Image, {}, send=send, wait=False)["id"]
        self.wait(Volume, volume_id, _IDLE_STATES)
        with ignoring(404):
            image = glance.wait(Image, image_id)
            glance.stamp(Image, image_id)
            return image
        # Cinder deletes an image that it could not fill.
        reasons = self.clients.request_ids.about(volume_id) + self.reason(volume_id)
        raise ResourceFailed(f"The volume {volume_id} was not uploaded.{reasons}")

    @atomic.action_timer("cinder_v3.create_snapshot")
    def create_snapshot(self, volume_id: str, **options: Unpack[SnapshotOptions]) -> Record:
        """Take a snapshot, and wait until it is available."""
        body = current_names(options) | {"volume_id": volume_id}
        if not body.get("force"):
            body.pop("force", None)  # refused from microversion 3.66
        return self.create(Snapshot, body)

    @atomic.action_timer("cinder_v3.list_snapshots")
    def list_snapshots(self, *, detailed: bool = True) -> list[Record]:
        return self.list_all(Snapshot, detailed=detailed, only=("id",))

    @atomic.action_timer("cinder_v3.delete_snapshot")
    def delete_snapshot(self, snapshot_id: str) -> None:
        self.delete(Snapshot, snapshot_id)

    @atomic.action_timer("cinder_v3.create_backup")
    def create_backup(self, volume_id: str, **options: Unpack[BackupOptions]) -> Record:
        """Back a volume up, and wait until the backup is available."""
        return self.create(Backup, given(volume_id=volume_id, **options))

    @atomic.action_timer("cinder_v3.list_backups")
    def list_backups(self, *, detailed: bool = True) -> list[Record]:
        return self.list_all(Backup, detailed=detailed, only=("id",))

    @atomic.action_timer("cinder_v3.restore_backup")
    def restore_backup(self, backup_id: str) -> Record:
        """Returns the new volume, once it is available and the backup is free again."""

        def send(volume: Record) -> Record:
            # It takes no stamp, but gets the metadata of the volume that was backed up.
            body = {"restore": {"name": volume["name"]}}
            answer = self.send("POST", f"{Backup.url(backup_id)}/restore", body)
            return {"id": answer["restore"]["volume_id"]}

        id = self.create(Volume, {}, send=send, wait=False)["id"]
        volume = self.wait(Volume, id, timeout=_RESTORE_TIMEOUT)
        self.wait(Backup, backup_id, timeout=_RESTORE_TIMEOUT)
        return volume

    @atomic.action_timer("cinder_v3.delete_backup")
    def delete_backup(self, backup_id: str) -> None:
        self.delete(Backup, backup_id)

    @atomic.action_timer("cinder_v3.transfer_create")
    def create_transfer(self, volume_id: str) -> Record:
        """Not in the ledger, so only for a volume that is."""
        offer = {"volume_id": volume_id, "name": self.clients.owner.generate_random_name()}
        return dict(self.send("POST", TRANSFERS, {"transfer": offer})["transfer"])

    @atomic.action_timer("cinder_v3.transfer_accept")
    def accept_transfer(self, transfer: Record) -> None:
        key = {"accept": {"auth_key": transfer["auth_key"]}}
        self.send("POST", f"{TRANSFERS}/{transfer['id']}/accept", key)

    @atomic.action_timer("cinder_v3.list_transfers")
    def list_transfers(
        self, query: Mapping[str, Any] | None = None, *, detailed: bool = True
    ) -> list[Record]:
        detail = "/detail" if detailed else ""
        pages = list(self.pages(TRANSFERS + detail, "transfers", query, only=("id",)))
        if len(pages) > 1:  # this path links to a second page, but that is always empty
            path = "/volume-transfers" + detail
            pages = list(self.pages(path, "transfers", query, only=("id",), at_least="3.59"))
        return joined(pages)
