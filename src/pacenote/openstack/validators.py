"""Checks against the cloud, made before any load."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pacenote import validation
from pacenote.context import map_parallel
from pacenote.errors import PacenoteError
from pacenote.types import DeferredResource

from .cloud import Clients
from .connection import catalog
from .connection.catalog import as_list
from .connection.credentials import Accounts
from .service import Record
from .service.nova_admin import is_up

_GIB = 2**30


def env_clients(context: Mapping[str, Any]) -> Clients:
    """For a validator of the ``env`` phase: the admin's, or else the first user's.

    An admin without a project sees only part of the cloud, so a user is asked if there is one.
    """
    accounts = Accounts.of_workload(context)
    clients = Clients(accounts.all[0])
    return (
        Clients(accounts.users[0]) if accounts.users and not clients.session.project_id else clients
    )


def _admin_clients(context: Mapping[str, Any]) -> Clients | None:
    admin = Accounts.of_workload(context).admin
    return Clients(admin) if admin else None


class CloudValidator(validation.Validator):
    """Asks the cloud, before anything is created. Define ``check``."""

    PHASE = "env"

    def check(self, context: Any, config: Any) -> None:
        raise NotImplementedError

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if "openstack" in context["env"]["platforms"]:  # or else required_platform says so
            self.check(context, config)


@validation.configure(name="required_services", platform="openstack")
class RequiredServices(CloudValidator):
    """The catalog lists these services, given by code name or by type."""

    def __init__(self, services: str | Sequence[str], *more: str) -> None:
        self.services = [*as_list(services), *more]

    def check(self, context: Any, config: Any) -> None:
        clients = env_clients(context)
        for name in self.services:
            try:
                clients.endpoint(name)
            except PacenoteError as error:
                # An account without a project is not shown the whole catalog.
                unavailable = bool(clients.session.project_id) and lacks(context, name)
                self.fail(error.message, hint=error.hint, unavailable=unavailable)


@validation.configure(name="required_neutron_extensions", platform="openstack")
class RequiredNeutronExtensions(CloudValidator):
    """Neutron has the extensions with these aliases."""

    def __init__(self, extensions: str | Sequence[str], *more: str) -> None:
        self.extensions = {*as_list(extensions), *more}

    def check(self, context: Any, config: Any) -> None:
        if missing := self.extensions - env_clients(context).neutron.extensions():
            self.fail(
                f"Neutron lacks the extension {', '.join(sorted(missing))}.", unavailable=True
            )


@validation.configure(name="required_clients", platform="openstack")
class RequiredClients(CloudValidator):
    """``clients`` has an API for each of these services, and the catalog lists them."""

    def __init__(self, components: str | Sequence[str], *more: str, admin: bool = False) -> None:
        self.services, self.admin = [*as_list(components), *more], admin

    def check(self, context: Any, config: Any) -> None:
        if self.admin and not Accounts.of(context["env"]).admin:
            self.fail(
                "This needs an OpenStack admin account, and the env has none.", unavailable=True
            )
        for name in self.services:
            env_clients(context)(name)
        RequiredServices(self.services).check(context, config)


@validation.configure(name="required_api_versions", platform="openstack")
class RequiredApiVersions(CloudValidator):
    """The version that the workload uses of a service is one of these."""

    def __init__(self, component: str, versions: Sequence[str | float]) -> None:
        self.service, self.versions = component, [str(each) for each in versions]

    def check(self, context: Any, config: Any) -> None:
        chosen = env_clients(context).credential.choice(self.service).version
        known = catalog.facts_of(self.service)
        used = {chosen} if chosen else {known.major, known.root.removeprefix("v")}
        wanted = {each.removeprefix("v").removesuffix(".0") for each in self.versions}
        if any(used) and wanted.isdisjoint(each.removesuffix(".0") for each in used):
            self.fail(
                f"This needs version {' or '.join(self.versions)} of {self.service}, "
                f"but the workload uses {max(used)}.",
                hint="The api_versions context chooses a microversion.",
            )


@validation.configure(name="required_cinder_services", platform="openstack")
class RequiredCinderServices(CloudValidator):
    """These of Cinder's own services, such as cinder-backup, are up. Only an admin can tell."""

    def __init__(self, services: str | Sequence[str]) -> None:
        self.binaries = set(as_list(services))

    def check(self, context: Any, config: Any) -> None:
        if admin := _admin_clients(context):
            services = admin.cinder.get("/os-services")["services"]
            if missing := self.binaries - {each["binary"] for each in services if is_up(each)}:
                self.fail(
                    f"Cinder has no {' or '.join(sorted(missing))} that is up and enabled.",
                    unavailable=not missing <= {each["binary"] for each in _enabled(services)},
                )


@validation.configure(name="required_compute_hosts", platform="openstack")
class RequiredComputeHosts(CloudValidator):
    """At least this many compute hosts are up and enabled. Only an admin can tell."""

    def __init__(self, count: int) -> None:
        self.count = count

    def check(self, context: Any, config: Any) -> None:
        if admin := _admin_clients(context):
            services = admin.nova.list_services(binary="nova-compute")
            if (found := sum(map(is_up, services))) < self.count:
                self.fail(
                    f"This needs {self.count} working compute hosts; the cloud has {found}.",
                    unavailable=len(_enabled(services)) < self.count,
                )


@validation.configure(name="required_context_config", platform="openstack")
class RequiredContextConfig(validation.Validator):
    """If the workload has this context, its config has these values."""

    def __init__(self, context_name: str, context_config: Mapping[str, Any]) -> None:
        self.name, self.wanted = context_name, context_config

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        bare, _, platform = self.name.partition("@")
        for name, given in (config.get("contexts") or {}).items():
            if name in (bare, f"{bare}@{platform or 'openstack'}"):
                for key, value in self.wanted.items():
                    if (given or {}).get(key) != value:
                        self.fail(f"The context {bare!r} needs {key}: {value!r}.")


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


def lacks(context: Any, service: str) -> bool:
    """Whether the catalog lacks it also without the workload's ``api_versions``."""
    return not Clients(Accounts.of(context["env"], {}).all[0]).has(service)


def _enabled(services: Sequence[Any]) -> list[Any]:
    """One that is enabled but down is an outage, which must not be skipped."""
    return [each for each in services if each["status"] == "enabled"]
