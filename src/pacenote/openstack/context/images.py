"""Images in each project."""

from collections.abc import Mapping
from typing import Annotated, Any, Required

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.types import Matcher
from pacenote.typeutils import Field

from ..arguments import Amount, Count, Location
from ..cloud import Clients
from ..service import Record, given
from ..service.glance import ContainerFormat, DiskFormat, Visibility
from . import OpenStackContext, configure


class ImagesConfig(TypedDict, total=False, closed=True):
    image_url: Required[Annotated[Location, Field(description="A file or a URL with the data.")]]
    disk_format: Annotated[DiskFormat, Field(description="The format of the disk.")]
    container_format: Annotated[ContainerFormat, Field(description="That of its container.")]
    image_name: Annotated[str, Field(description="The name, if each project gets one image.")]
    images_per_tenant: Annotated[Count, Field(description="How many in each project.")]
    visibility: Annotated[Visibility, Field(description="Who sees them; private by default.")]
    min_ram: Annotated[Amount, Field(description="The least memory, in MiB.")]
    min_disk: Annotated[Amount, Field(description="The least disk, in GiB.")]
    image_type: Annotated[DiskFormat, Field(description="An older name of disk_format.")]
    image_container: Annotated[str, Field(description="An older name of container_format.")]
    image_args: Annotated[
        dict[str, Any], Field(description="An older place for is_public, min_ram and min_disk.")
    ]


def image_fields(config: Mapping[str, Any]) -> Record:
    """What Glance is asked for, whichever spelling the config uses."""
    older = config.get("image_args", {})
    return given(
        name=config.get("image_name") if config.get("images_per_tenant", 1) == 1 else None,
        disk_format=config.get("disk_format", config.get("image_type")),
        container_format=config.get("container_format", config.get("image_container")),
        visibility=config.get("visibility", "public" if older.get("is_public") else "private"),
        min_ram=config.get("min_ram", older.get("min_ram")),
        min_disk=config.get("min_disk", older.get("min_disk")),
    )


@validation.configure(name="image_formats_given", platform="openstack")
class ImageFormatsGiven(validation.Validator):
    """The images context has both formats, under their current or their older names."""

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        for key, example in (("disk_format", "qcow2"), ("container_format", "bare")):
            if key not in image_fields(plugin_cfg):
                self.fail(f"{key} is missing.", hint=f"Add it, as in {key}: {example}.")


@validation.add("image_formats_given")
@configure("images", order=410, services=["glance"], clients_only=True)
class Images(OpenStackContext):
    """Upload images in each project. Their ids are the project's ``images``."""

    config: ImagesConfig
    DEFAULT_CONFIG = {"images_per_tenant": 1}

    def provides(self, resource_type: str, matcher: Matcher) -> bool | None:
        if resource_type != "glance_image":
            return False
        name = image_fields(self.config).get("name")
        return matcher.accepts(name) if name else self.may_match_random_name(matcher)

    def setup(self) -> None:
        fields = image_fields(self.config)

        def create(clients: Clients, project: Record) -> str:
            owner = None
            if fields["visibility"] == "public" and "admin" in self.context:
                clients, owner = self.admin_clients, project["id"]  # only an admin may publish
            image = clients.glance.create_image(self.config["image_url"], owner=owner, **fields)
            return str(image["id"])

        self.create_in_projects("images", int(self.config["images_per_tenant"]), create, limit=8)
