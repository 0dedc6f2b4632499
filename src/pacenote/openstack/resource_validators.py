"""Checks that an argument names something in the cloud, for scenarios that do not bind it."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pacenote import types, validation
from pacenote.errors import ResourceError
from pacenote.openstack.validators import CloudValidator


class _Exists(CloudValidator):
    TYPE: ClassVar[str]
    """The resource type that looks for it. Its preview allows for what contexts will create."""

    def __init__(self, param_name: str, nullable: bool = False) -> None:
        self.param_name, self.nullable = param_name, nullable

    def check(self, context: Any, config: Any) -> None:
        spec = (config.get("args") or {}).get(self.param_name)
        if not spec:
            if not self.nullable:
                self.fail(f"The argument {self.param_name!r} is required.")
        elif not (isinstance(spec, Mapping) and "$resource" in spec):
            lookup: Any = types.ResourceType.get(self.TYPE)(context)
            try:
                lookup.preview(resource_spec=spec, config={}, output_type=str)
            except ResourceError as error:
                self.fail(error.message, hint=error.hint, path=(self.param_name,))


@validation.configure(name="image_exists", platform="openstack")
class ImageExists(_Exists):
    """An argument names an image. With ``nullable``, it may be left out."""

    TYPE = "glance_image"


@validation.configure(name="flavor_exists", platform="openstack")
class FlavorExists(_Exists):
    """An argument names a flavor."""

    TYPE = "nova_flavor"


class _ExistsIfGiven(_Exists):
    def __init__(self, param_name: str, nullable: bool = True) -> None:
        super().__init__(param_name, nullable)


@validation.configure(name="external_network_exists", platform="openstack")
class ExternalNetworkExists(_ExistsIfGiven):
    """An argument, if it is given, names an external network."""

    TYPE = "neutron_external_network"


@validation.configure(name="volume_type_exists", platform="openstack")
class VolumeTypeExists(_ExistsIfGiven):
    """An argument names a volume type. Unless ``nullable`` is false, it may be left out."""

    TYPE = "cinder_volume_type"
