"""Scenarios on volumes."""

import inspect
import random
from collections.abc import Mapping
from typing import Annotated, Any, Required, Unpack

from typing_extensions import TypedDict

from pacenote import atomic, validation
from pacenote.typeutils import Field

from ..arguments import Amount, Count, Image
from ..service import Record, cinder, given, glance, untimed
from ..service.cinder import Labels, Volume, VolumeOptions
from . import OpenStackScenario
from .clients_only import configure
from .nova_servers import MaxSleep, MinSleep

Size = Annotated[cinder.Size, Field(description="The volume's size in GiB, or a range of sizes.")]
Source = Annotated[Image | None, Field(description="An image to fill the volume from.")]
Detailed = Annotated[bool, Field(description="List whole records, not just names and ids.")]
Filters = Annotated[dict[str, Any] | None, Field(description="Filters for the listing.")]
DoDelete = Annotated[bool, Field(description="Delete within the iteration, not at the end.")]


class SizeAndImage(TypedDict, total=False):
    size: Required[Size]
    image: Source


class NewVolume(SizeAndImage, VolumeOptions):
    """All that a task may say about a volume."""


@validation.configure(name="volume_sizes", platform="openstack")
class VolumeSizes(validation.Validator):
    """No range of sizes is empty, and ``new_size`` can be larger than ``size``."""

    def __init__(self, size: str = "size", new_size: str = "new_size") -> None:
        self.size, self.new_size = size, new_size

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        ranges = {}
        for name in (self.size, self.new_size):
            size = config["args"].get(name)
            size = int(size) if isinstance(size, str) and size.isdecimal() else size
            ends = (size.get("min"), size.get("max")) if isinstance(size, Mapping) else (size, size)
            if isinstance(ends[0], int | float) and isinstance(ends[1], int | float):
                ranges[name] = ends[0], ends[1]
                if ends[0] > ends[1]:
                    self.fail(f"min ({ends[0]}) is above max ({ends[1]}).", path=(name,))
        if len(ranges) == 2 and ranges[self.new_size][1] <= ranges[self.size][0]:
            self.fail(f"It must be larger than {self.size}.", path=(self.new_size,))


@validation.add_default("volume_sizes")
class VolumeScenario(OpenStackScenario):
    def some_volume(self) -> Record:
        """One of those that the ``volumes`` context has given the project."""
        volume: Record = random.choice(self.context["tenant"]["volumes"])
        return volume

    def recheck(self, volume: Record) -> Record:
        """Its record as it is now, fetched off the clock."""
        with untimed(self):
            return self.clients.cinder.show(Volume, volume["id"])


@configure("CinderVolumes.create_volume", services=["cinder"])
class CreateVolume(VolumeScenario):
    def run(self, **options: Unpack[NewVolume]) -> None:
        """Create a volume, which stays until the workload ends."""
        self.clients.cinder.create_volume(**options)


@configure("CinderVolumes.create_and_delete_volume", services=["cinder"])
class CreateAndDeleteVolume(VolumeScenario):
    def run(
        self, min_sleep: MinSleep = 0, max_sleep: MaxSleep = 0, **options: Unpack[NewVolume]
    ) -> None:
        """Create a volume, then delete it."""
        volume = self.clients.cinder.create_volume(**options)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.cinder.delete_volume(volume["id"])


@configure("CinderVolumes.create_and_list_volume", services=["cinder"])
class CreateAndListVolume(VolumeScenario):
    def run(self, detailed: Detailed = True, **options: Unpack[NewVolume]) -> None:
        """Create a volume, then find it in the listing, which grows with each iteration."""
        api = self.clients.cinder
        volume = api.create_volume(**options)
        self.require_listed([volume["id"]], api.list_volumes(detailed=detailed, only=("id",)))


@configure("CinderVolumes.create_and_get_volume", services=["cinder"])
class CreateAndGetVolume(VolumeScenario):
    def run(self, **options: Unpack[NewVolume]) -> None:
        """Create a volume, then fetch its record."""
        volume = self.clients.cinder.create_volume(**options)
        self.assertEqual(volume["id"], self.clients.cinder.get_volume(volume["id"])["id"])


@configure("CinderVolumes.create_and_update_volume", services=["cinder"])
class CreateAndUpdateVolume(VolumeScenario):
    def run(
        self,
        size: Size,
        image: Source = None,
        create_volume_kwargs: VolumeOptions | None = None,
        update_volume_kwargs: Labels | None = None,
    ) -> None:
        """Create a volume, then give it a new random name.

        :param create_volume_kwargs: how to create it
        :param update_volume_kwargs: what else to change
        """
        volume = self.clients.cinder.create_volume(size, image, **create_volume_kwargs or {})
        changes = cinder.current_names(update_volume_kwargs or {})
        changes["name"] = self.generate_random_name()
        volume = self.clients.cinder.update_volume(volume["id"], changes)
        self.assertEqual(changes, {key: volume[key] for key in changes})


@configure("CinderVolumes.create_and_extend_volume", services=["cinder"])
class CreateAndExtendVolume(VolumeScenario):
    def run(
        self,
        size: Size,
        new_size: cinder.Size,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        **options: Unpack[VolumeOptions],
    ) -> None:
        """Create a volume, extend it, then delete it.

        :param new_size: the size to extend it to, or a range of sizes
        """
        volume = self.clients.cinder.create_volume(size, **options)
        self.clients.cinder.extend_volume(volume["id"], new_size)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.cinder.delete_volume(volume["id"])


@validation.add("required_contexts", contexts=["volumes"])
@configure("CinderVolumes.create_from_volume_and_delete_volume", services=["cinder"])
class CreateFromVolumeAndDeleteVolume(VolumeScenario):
    def run(
        self,
        size: Size,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        **options: Unpack[VolumeOptions],
    ) -> None:
        """Clone one of the context's volumes, then delete the clone."""
        options["source_volid"] = self.some_volume()["id"]
        volume = self.clients.cinder.create_volume(size, **options)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.cinder.delete_volume(volume["id"])


@configure("CinderVolumes.create_volume_and_clone", services=["cinder"])
class CreateVolumeAndClone(VolumeScenario):
    def run(self, nested_level: Amount = 1, **options: Unpack[NewVolume]) -> None:
        """Create a volume, clone it, then clone the clone, and so on.

        :param nested_level: how many clones
        """
        volume = self.clients.cinder.create_volume(**options)
        options |= {"image": None, "imageRef": None, "snapshot_id": None, "backup_id": None}
        for _ in range(int(nested_level)):
            options |= {"source_volid": volume["id"], "size": volume["size"]}
            with atomic.ActionTimer(self, "cinder.clone_volume"):
                volume = self.clients.cinder.create_volume(**options)


@configure("CinderVolumes.create_and_upload_volume_to_image", services=["cinder", "glance"])
class CreateAndUploadVolumeToImage(VolumeScenario):
    def run(
        self,
        force: bool = False,
        container_format: glance.ContainerFormat = "bare",
        disk_format: glance.DiskFormat = "raw",
        do_delete: DoDelete = True,
        **options: Unpack[NewVolume],
    ) -> None:
        """Create a volume, upload it as an image, then delete both.

        :param force: upload it even if it is attached
        :param container_format: the format of the new image's container
        :param disk_format: the format of the new image's disk
        """
        api = self.clients.cinder
        volume = api.create_volume(**options)
        made = api.upload_to_image(volume["id"], container_format, disk_format, force=force)
        if do_delete:
            api.delete_volume(volume["id"])
            self.clients.glance.delete_image(made["id"])


@configure("CinderVolumes.create_volume_and_update_readonly_flag", services=["cinder"])
class CreateVolumeAndUpdateReadonlyFlag(VolumeScenario):
    def run(self, read_only: bool = True, **options: Unpack[NewVolume]) -> None:
        """Create a volume, then set whether it is read-only.

        :param read_only: the flag's new value
        """
        volume = self.clients.cinder.create_volume(**options)
        self.clients.cinder.update_readonly_flag(volume["id"], read_only)
        self.assertEqual(str(read_only), self.recheck(volume)["metadata"].get("readonly"))


@configure("CinderVolumes.create_and_accept_transfer", services=["cinder"])
class CreateAndAcceptTransfer(VolumeScenario):
    def run(self, **options: Unpack[NewVolume]) -> None:
        """Create a volume, offer it for transfer, then accept the offer as the same user."""
        api = self.clients.cinder
        volume = api.create_volume(**options)
        api.accept_transfer(api.create_transfer(volume["id"]))
        self.assertEqual("available", self.recheck(volume)["status"])


@validation.configure(name="metadata_suffices", platform="openstack")
class MetadataSuffices(validation.Validator):
    """The scenario sets at least as many keys as it deletes."""

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        parameters = inspect.signature(plugin_cls.run).parameters
        names = ("sets", "set_size", "deletes", "delete_size")
        counts = [config["args"].get(name, parameters[name].default) for name in names]
        if all(isinstance(count, int | float) for count in counts):
            made, deleted = counts[0] * counts[1], counts[2] * counts[3]
            if deleted > made:
                self.fail(
                    f"It would delete {deleted:g} keys, but set only {made:g}.",
                    hint="Make sets times set_size at least deletes times delete_size.",
                )


@validation.add("metadata_suffices")
@validation.add("required_contexts", contexts=["volumes"])
@configure("CinderVolumes.modify_volume_metadata", services=["cinder"])
class ModifyVolumeMetadata(VolumeScenario):
    def run(
        self, sets: Count = 10, set_size: Count = 3, deletes: Count = 10, delete_size: Count = 3
    ) -> None:
        """Add metadata to one of the context's volumes, then delete some or all of it.

        :param sets: how many times to add keys
        :param set_size: how many keys to add each time
        :param deletes: how many times to delete keys
        :param delete_size: how many keys to delete each time
        """
        api, volume, name = self.clients.cinder, self.some_volume(), self.generate_random_name
        batches = [{name(): name() for _ in range(int(set_size))} for _ in range(int(sets))]
        keys = [key for batch in batches for key in batch]
        self.assertIsSubset(keys, api.set_metadata(volume["id"], batches))
        size, times = int(delete_size), int(deletes)
        chosen = random.sample(keys, size * times)
        api.delete_metadata(volume["id"], chosen, size, times)
        left = self.recheck(volume)["metadata"].keys() & keys
        self.assertEqual(set(keys) - set(chosen), left, "The wrong keys are left.")


@configure("CinderVolumes.list_volumes", services=["cinder"])
class ListVolumes(OpenStackScenario):
    def run(
        self,
        detailed: Detailed = True,
        search_opts: Filters = None,
        marker: str | None = None,
        limit: Amount | None = None,
        sort: str | None = None,
    ) -> None:
        """List the project's volumes.

        :param marker: the id of the volume after which to start
        :param limit: the most volumes to list; 0 for all
        :param sort: keys and directions, as in ``size:desc,name``
        """
        query = (search_opts or {}) | given(marker=marker, limit=int(limit or 0) or None, sort=sort)
        self.clients.cinder.list_volumes(query, detailed=detailed, only=("id",))


@configure("CinderVolumes.list_types", services=["cinder"])
class ListTypes(OpenStackScenario):
    def run(self, search_opts: Filters = None, is_public: bool | None = None) -> None:
        """List the volume types.

        :param is_public: for an admin, only the public or only the private ones
        """
        self.clients.cinder.list_types((search_opts or {}) | given(is_public=is_public))


@configure("CinderVolumes.list_transfers", services=["cinder"])
class ListTransfers(OpenStackScenario):
    def run(self, detailed: Detailed = True, search_opts: Filters = None) -> None:
        """List the project's offers to transfer a volume."""
        self.clients.cinder.list_transfers(search_opts, detailed=detailed)
