"""Volume types for the whole workload."""

from typing import Annotated, Any

from pacenote.errors import PacenoteError
from pacenote.types import Matcher
from pacenote.typeutils import Field

from . import OpenStackContext, configure

Name = Annotated[str, Field(min_length=1)]


@configure("volume_types", order=410, services=["cinder"], admin=True, clients_only=True)
class VolumeTypes(OpenStackContext):
    """Create public volume types with these names. They are the context's ``volume_types``."""

    config: Annotated[list[Name], Field(description="The names, which must not be taken.")]

    @classmethod
    def check_config(cls, config: Any) -> None:
        for position, name in enumerate(config):
            if name in config[:position]:
                raise PacenoteError(f"The volume type {name!r} is listed twice.")

    def provides(self, resource_type: str, matcher: Matcher) -> bool | None:
        return resource_type == "cinder_volume_type" and any(map(matcher.accepts, self.config))

    def setup(self) -> None:
        def create(name: str) -> dict[str, str]:
            return {"id": self.admin_clients.cinder.create_volume_type(name)["id"], "name": name}

        self.context["volume_types"] = self.for_each(create, self.config, label="volume types")
