"""Volume types for the whole workload."""

from pacenote.openstack.context import OpenStackContext, configure
from pacenote.types import Matcher


@configure("volume_types", order=410, services=["cinder"], admin=True)
class VolumeTypes(OpenStackContext):
    """Create public volume types with these names. They are the context's ``volume_types``."""

    CONFIG_SCHEMA = {
        "type": "array",
        "description": "The names, which must not be taken.",
        "items": {"type": "string", "minLength": 1},
        "uniqueItems": True,
    }

    def provides(self, resource_type: str, matcher: Matcher) -> bool | None:
        return resource_type == "cinder_volume_type" and any(map(matcher.accepts, self.config))

    def setup(self) -> None:
        def create(name: str) -> dict[str, str]:
            return {"id": self.admin_clients.cinder.create_volume_type(name)["id"], "name": name}

        self.context["volume_types"] = self.for_each(create, self.config, label="volume types")
