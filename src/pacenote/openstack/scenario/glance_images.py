"""Scenarios on images."""

from typing import Annotated, Any, Literal

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Amount, Count, Flavor, Location
from ..service import Record, glance, untimed
from ..service.nova_boot import BootOptions, with_context_defaults
from ..validators import env_clients
from . import OpenStackScenario
from .clients_only import configure

Container = Annotated[glance.ContainerFormat, Field(description="The format of the container.")]
Source = Annotated[Location, Field(description="A file or a URL with the image's data.")]
Disk = Annotated[glance.DiskFormat, Field(description="The format of the disk.")]
Visibility = Annotated[glance.Visibility, Field(description="Who sees the image.")]
MinDisk = Annotated[Amount, Field(description="The least disk that it needs, in GiB.")]
MinRam = Annotated[Amount, Field(description="The least memory that it needs, in MiB.")]
Properties = Annotated[dict[str, Any] | None, Field(description="More properties of the image.")]


def _fields(
    container: str, disk: str, visibility: str, min_disk: int, min_ram: int, properties: Properties
) -> Record:
    return {
        "container_format": container,
        "disk_format": disk,
        "visibility": visibility,
        "min_disk": int(min_disk),
        "min_ram": int(min_ram),
        **(properties or {}),
    }


class ImageScenario(OpenStackScenario):
    """Creates an image, and hands it to ``use``."""

    def run(
        self,
        container_format: Container,
        image_location: Source,
        disk_format: Disk,
        visibility: Visibility = "private",
        min_disk: MinDisk = 0,
        min_ram: MinRam = 0,
        properties: Properties = None,
    ) -> None:
        fields = _fields(container_format, disk_format, visibility, min_disk, min_ram, properties)
        self.use(self.clients.glance.create_image(image_location, **fields))

    def use(self, image: Record) -> None:
        raise NotImplementedError


@configure("GlanceImages.create_and_delete_image", services=["glance"])
class CreateAndDeleteImage(ImageScenario):
    """Upload an image, then delete it."""

    def use(self, image: Record) -> None:
        self.clients.glance.delete_image(image["id"])


@configure("GlanceImages.create_and_list_image", services=["glance"])
class CreateAndListImage(ImageScenario):
    """Upload an image, then find it in the listing, which grows with each iteration."""

    def use(self, image: Record) -> None:
        self.require_listed([image["id"]], self.clients.glance.list_images())


@configure("GlanceImages.create_and_get_image", services=["glance"])
class CreateAndGetImage(ImageScenario):
    """Upload an image, then fetch its record."""

    def use(self, image: Record) -> None:
        self.assertEqual(image["id"], self.clients.glance.get_image(image["id"])["id"])


@configure("GlanceImages.create_and_download_image", services=["glance"])
class CreateAndDownloadImage(ImageScenario):
    """Upload an image, then download all its data."""

    def use(self, image: Record) -> None:
        received = self.clients.glance.download_image(image["id"])
        self.assertEqual(image["size"], received, "The download is not the size of the image.")


@configure("GlanceImages.create_and_deactivate_image", services=["glance"])
class CreateAndDeactivateImage(ImageScenario):
    """Upload an image, then deactivate it."""

    def use(self, image: Record) -> None:
        api = self.clients.glance
        api.deactivate_image(image["id"])
        with untimed(self):
            self.assertEqual("deactivated", api.show(glance.Image, image["id"])["status"])


@configure("GlanceImages.list_images", services=["glance"])
class ListImages(OpenStackScenario):
    def run(self) -> None:
        """List the active images that the user sees."""
        self.clients.glance.list_images()


@configure("GlanceImages.create_and_update_image", services=["glance"])
class CreateAndUpdateImage(OpenStackScenario):
    def run(
        self,
        container_format: Container,
        image_location: Source,
        disk_format: Disk,
        remove_props: list[str] | None = None,
        visibility: Visibility = "private",
        create_min_disk: MinDisk = 0,
        create_min_ram: MinRam = 0,
        create_properties: Properties = None,
        update_min_disk: Amount = 0,
        update_min_ram: Amount = 0,
    ) -> None:
        """Upload an image, then rename it and change what it needs.

        :param remove_props: the properties to remove, where it has them
        :param update_min_disk: the least disk after the update, in GiB
        :param update_min_ram: the least memory after the update, in MiB
        """
        needs = create_min_disk, create_min_ram
        fields = _fields(container_format, disk_format, visibility, *needs, create_properties)
        image = self.clients.glance.create_image(image_location, **fields)
        changes = {
            "name": self.generate_random_name(),
            "min_disk": int(update_min_disk),
            "min_ram": int(update_min_ram),
        }
        removed = image.keys() & (remove_props or ())
        image = self.clients.glance.update_image(image["id"], changes, removed)
        self.assertEqual(changes, {key: image[key] for key in changes})
        self.assertFalse(removed & image.keys(), "These properties are still there.")


@configure("GlanceImages.create_image_and_boot_instances", services=["glance", "nova"])
class CreateImageAndBootInstances(OpenStackScenario):
    def run(
        self,
        container_format: Container,
        image_location: Source,
        disk_format: Disk,
        flavor: Flavor,
        number_instances: Count,
        visibility: Visibility = "private",
        min_disk: MinDisk = 0,
        min_ram: MinRam = 0,
        properties: Properties = None,
        boot_server_kwargs: BootOptions | None = None,
    ) -> None:
        """Upload an image, then boot servers from it.

        :param flavor: the servers' flavor
        :param number_instances: how many servers
        :param boot_server_kwargs: how to boot them
        """
        fields = _fields(container_format, disk_format, visibility, min_disk, min_ram, properties)
        image = self.clients.glance.create_image(image_location, **fields)
        options = with_context_defaults(boot_server_kwargs or {}, self.context)
        self.clients.nova.boot_servers(image["id"], flavor, int(number_instances), **options)


@validation.configure(name="import_method_offered", platform="openstack")
class ImportMethodOffered(validation.Validator):
    """Glance offers the scenario's ``import_method``, and that suits its ``image_location``."""

    PHASE = "env"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        method = config["args"].get("import_method", "glance-direct")
        if method == "web-download" and not glance.is_url(config["args"]["image_location"]):
            self.fail("The method web-download needs a URL.", path=("image_location",))
        if "openstack" not in context["env"]["platforms"]:
            return
        clients = env_clients(context)
        if clients.has("glance") and method not in (offered := clients.glance.import_methods()):
            self.fail(
                f"Glance does not offer the import method {method}.",
                hint=f"It offers: {', '.join(offered) or 'none'}.",
                unavailable=True,
            )


@validation.add("import_method_offered")
@configure("GlanceImages.import_and_delete_image", services=["glance"])
class ImportAndDeleteImage(OpenStackScenario):
    def run(
        self,
        container_format: Container,
        image_location: Source,
        disk_format: Disk,
        visibility: Visibility = "private",
        min_disk: MinDisk = 0,
        min_ram: MinRam = 0,
        properties: Properties = None,
        stores: list[str] | None = None,
        all_stores: bool = True,
        import_method: Literal["glance-direct", "web-download"] = "glance-direct",
    ) -> None:
        """Import an image, then delete it.

        :param stores: the stores to import it to
        :param all_stores: without ``stores``, use every store rather than the default one
        :param import_method: stage the data first, or have Glance fetch the URL
        """
        api = self.clients.glance
        fields = _fields(container_format, disk_format, visibility, min_disk, min_ram, properties)
        image = api.create_image_for_import(**fields)
        method: Record = {"name": import_method}
        if import_method == "glance-direct":
            api.stage(image["id"], image_location)
        else:
            method["uri"] = image_location
        where = {"stores": stores} if stores else {"all_stores": all_stores}
        api.import_image(image["id"], method, where)
        api.delete_image(image["id"])
