"""Checks of what an argument names, which third-party scenarios declare."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from pacenote import types, validation
from pacenote.errors import PacenoteError, ResourceError

from .connection.catalog import as_list
from .validators import CloudValidator, env_clients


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
        else:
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


@validation.configure(name="validate_heat_template", platform="openstack")
class HeatTemplatesValid(CloudValidator):
    """Heat accepts the template in the file that each of these arguments names."""

    def __init__(self, params: str | Sequence[str], *more: str) -> None:
        self.params = [*as_list(params), *more]

    def check(self, context: Any, config: Any) -> None:
        heat = env_clients(context).heat
        for name in self.params:
            written = (config.get("args") or {}).get(name)
            if not written:
                self.fail(f"The argument {name!r} is required.")
            if isinstance(written, str):  # anything else is for a resource type to resolve
                try:
                    text = Path(types.find_file(written, context)).read_text("utf-8-sig")
                    heat.send("POST", "/validate", {"template": text})
                except PacenoteError as error:
                    self.fail(error.message, hint=error.hint, path=(name,))
