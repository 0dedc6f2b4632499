"""Volumes in each project."""

from typing import Annotated, Required

from typing_extensions import TypedDict

from pacenote import types
from pacenote.typeutils import Field

from ..arguments import Count, TypeOrDefault
from ..cloud import Clients
from ..service import Record
from . import OpenStackContext, configure


class VolumesConfig(TypedDict, total=False, closed=True):
    size: Required[Annotated[Count, Field(description="The size of each, in GiB.")]]
    type: Annotated[TypeOrDefault, Field(description="Their type, if not the default.")]
    volumes_per_tenant: Annotated[Count, Field(description="How many in each project.")]


@configure("volumes", order=420, services=["cinder"], clients_only=True)
class Volumes(OpenStackContext):
    """Create volumes in each project. Their records are the project's ``volumes``."""

    PROVIDES, RANDOM_NAMES = ("cinder_volume",), True
    config: VolumesConfig
    DEFAULT_CONFIG = {"volumes_per_tenant": 1}
    PER_PROJECT = True

    def setup(self) -> None:
        def create(clients: Clients, project: Record) -> Record:
            config = types.for_project(self.config, project["id"])
            return clients.cinder.create_volume(config["size"], volume_type=config.get("type"))

        self.create_in_projects("volumes", int(self.config["volumes_per_tenant"]), create)
