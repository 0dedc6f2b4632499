"""Checks against the cloud, made before any load."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pacenote import validation
from pacenote.context import map_parallel
from pacenote.errors import PacenoteError
from pacenote.openstack.api.base import Record
from pacenote.openstack.clients import Clients
from pacenote.openstack.credentials import Accounts
from pacenote.openstack.requirements import listed
from pacenote.types import DeferredResource

_GIB = 2**30


def env_clients(context: Mapping[str, Any], workload: Mapping[str, Any]) -> Clients:
    """For a validator of the ``env`` phase: the admin's, or else the first user's."""
    return Clients(Accounts.of_workload(context, workload.get("contexts") or {}).all[0])


@validation.configure(name="required_services", platform="openstack")
class RequiredServices(validation.Validator):
    """The catalog lists these services, given by code name or by type."""

    PHASE = "env"

    def __init__(self, services: str | Sequence[str], *more: str) -> None:
        self.services = [*listed(services), *more]

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if "openstack" not in context["env"]["platforms"]:
            return  # required_platform says so
        clients = env_clients(context, config)
        for service in self.services:
            try:
                clients.endpoint(service)
            except PacenoteError as error:
                self.fail(error.message, hint=error.hint)


@validation.configure(name="required_neutron_extensions", platform="openstack")
class RequiredNeutronExtensions(validation.Validator):
    """Neutron has the extensions with these aliases."""

    PHASE = "env"

    def __init__(self, extensions: str | Sequence[str], *more: str) -> None:
        self.extensions = {*listed(extensions), *more}

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if missing := self.extensions - env_clients(context, config).neutron.extensions():
            self.fail(f"Neutron lacks the extension {', '.join(sorted(missing))}.")


@validation.configure(name="image_valid_on_flavor", platform="openstack")
class ImageFitsFlavor(validation.Validator):
    """Each project's image fits the memory and the disk of its flavor.

    ``validate_disk=False`` is for a server that boots from a volume.
    """

    PHASE = "workload"

    def __init__(
        self,
        flavor_param: str = "flavor",
        image_param: str = "image",
        fail_on_404_image: bool = True,
        validate_disk: bool = True,
    ) -> None:
        self.params = (image_param, flavor_param)
        self.validate_disk = validate_disk

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        values = [config["resolved_args"].get(name) for name in self.params]
        if all(values):
            pairs = dict(_pairs(context, plugin_cls, values))
            map_parallel(lambda pair: self._check(*pair, Clients.of(pairs[pair])), pairs)

    def _check(self, image_id: str, flavor_id: str, clients: Clients) -> None:
        image: Record = clients.glance.get(f"/images/{image_id}")
        flavor: Record = clients.nova.get(f"/flavors/{flavor_id}")["flavor"]
        size = max(image.get("size") or 0, image.get("virtual_size") or 0) / _GIB
        needs = [("MiB of memory", image.get("min_ram") or 0, flavor["ram"])]
        if self.validate_disk and flavor["disk"]:  # 0 means as large as the image
            needs.append(("GiB of disk", max(image.get("min_disk") or 0, size), flavor["disk"]))
        for unit, needed, offered in needs:
            if needed > offered:
                self.fail(
                    f"The image {image['name'] or image_id!r} needs {needed:g} {unit}, "
                    f"but the flavor {flavor['name']!r} has {offered}.",
                    path=self.params[1:],
                )


def _pairs(
    context: Mapping[str, Any], scenario_cls: Any, values: list[Any]
) -> Iterator[tuple[tuple[str, str], Record]]:
    """The ids that each project's iterations will get, with a user who can see them."""
    for user in {user["tenant_id"]: user for user in context["users"]}.values():
        project = context["tenants"][user["tenant_id"]]
        narrowed = {**context, "user": user, "project": project, "tenant": project, "iteration": 1}
        scenario = scenario_cls(narrowed)
        found = [v.resolve(scenario) if isinstance(v, DeferredResource) else v for v in values]
        image, flavor = (each["id"] if isinstance(each, Mapping) else each for each in found)
        yield (image, flavor), user
