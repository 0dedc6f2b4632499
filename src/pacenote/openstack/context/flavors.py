"""Flavors with names of the task's choosing."""

from typing import Annotated, Any, Required

from typing_extensions import TypedDict

from pacenote.errors import ContextError
from pacenote.types import Matcher
from pacenote.typeutils import Field

from ..service import Record
from ..service.nova_admin import Disk, Ephemeral, ExtraSpecs, Flavor, Ram, Swap, Vcpus, as_text
from . import OpenStackContext, configure

_DEFAULT_SIZES = {"vcpus": 1, "disk": 0, "swap": 0, "ephemeral": 0}


class FlavorConfig(TypedDict, total=False, closed=True):
    name: Required[Annotated[str, Field(min_length=1, description="Its name.")]]
    ram: Required[Ram]
    vcpus: Vcpus
    disk: Disk
    swap: Swap
    ephemeral: Ephemeral
    extra_specs: ExtraSpecs


@configure("flavors", order=340, services=["nova"], admin=True, clients_only=True)
class Flavors(OpenStackContext):
    """Create public flavors, of one CPU unless told. They are the context's ``flavors``, by name.

    A flavor that exists already is used and kept, if it is what the config describes.
    """

    config: list[FlavorConfig]

    def provides(self, resource_type: str, matcher: Matcher) -> bool | None:
        names = (flavor["name"] for flavor in self.config)
        return resource_type == "nova_flavor" and any(map(matcher.accepts, names))

    def setup(self) -> None:
        nova = self.admin_clients.nova
        existing = {each["name"]: each for each in nova.list_all(Flavor, {"is_public": "None"})}

        def provide(config: FlavorConfig) -> Record:
            sizes: dict[str, Any] = {**_DEFAULT_SIZES, **config}
            name, specs = sizes.pop("name"), sizes.pop("extra_specs", {})
            sizes = {key: int(size) for key, size in sizes.items()}
            if name in existing:
                self._require_same(existing[name], {**sizes, **as_text(specs)})
                return existing[name]
            flavor = nova.create_flavor(name=name, **sizes)
            if specs:
                nova.add_extra_specs(flavor["id"], specs)
            return flavor

        flavors = self.for_each(provide, self.config, label="flavors")
        self.context["flavors"] = {flavor["name"]: flavor for flavor in flavors}

    def _require_same(self, flavor: Record, wanted: Record) -> None:
        specs = self.admin_clients.nova.get(f"{Flavor.url(flavor['id'])}/os-extra_specs")
        found = flavor | specs["extra_specs"]
        found |= {"swap": flavor["swap"] or 0, "ephemeral": flavor["OS-FLV-EXT-DATA:ephemeral"]}
        for key, value in wanted.items():
            if found.get(key) != value:
                raise ContextError(
                    f"The flavor {flavor['name']!r} exists already, with {key} "
                    f"{found.get(key)!r} and not {value!r}.",
                    hint="Give the context's flavor another name.",
                )
