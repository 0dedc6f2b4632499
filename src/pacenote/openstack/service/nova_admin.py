"""Nova: flavors, aggregates and hosts."""

import uuid
from collections.abc import Mapping
from typing import Annotated, Any, Unpack
from urllib.parse import quote

from typing_extensions import TypedDict

from pacenote import atomic, ledger
from pacenote.typeutils import Field

from ..api import stamps
from ..api.paging import joined
from ..arguments import AmountOrText, CountOrText
from . import Api, Kind, Parents, Record, given, ignoring

_HYPERVISORS = "/os-hypervisors"
_FLAVOR_DESCRIPTIONS = "2.55"

Ram = Annotated[CountOrText, Field(description="The flavor's memory, in MiB.")]
Vcpus = Annotated[CountOrText, Field(description="Its number of CPUs.")]
Disk = Annotated[AmountOrText, Field(description="Its root disk, in GiB.")]
Swap = Annotated[AmountOrText, Field(description="Its swap disk, in MiB; none by default.")]
Ephemeral = Annotated[AmountOrText, Field(description="Its second disk, in GiB; none by default.")]
ExtraSpecs = Annotated[dict[str, str | float | bool], Field(description="Its extra specs.")]


class FlavorOptions(TypedDict, total=False):
    flavorid: Annotated[str | int | None, Field(description='Its id; "auto" by default.')]
    ephemeral: Ephemeral
    swap: Swap
    rxtx_factor: Annotated[float, Field(gt=0, description="Its share of bandwidth; 1 by default.")]
    is_public: Annotated[bool, Field(description="Whether all projects see it, as by default.")]


@ledger.configure(name="nova.flavor", order=700, platform="openstack")
class Flavor(Kind):
    """A flavor. Its extra specs and grants go with it."""

    PATH, ONE, MANY, DETAIL = "/flavors", "flavor", "flavors", "/detail"
    SCOPE, NAME_FILTER, STAMPED = "cloud", False, ("description",)

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        return api.has_microversion(_FLAVOR_DESCRIPTIONS) and super().stamp(api, body, stamp)

    @classmethod
    def stamp_later(cls, api: Api, id: str, stamp: str) -> None:
        body = cls.wrap({"description": stamp})
        api.send("PUT", cls.url(id), body, at_least=_FLAVOR_DESCRIPTIONS)

    @classmethod
    def sweep_listing(cls, api: Api, *, all_projects: bool) -> list[Record]:
        with ignoring(406):  # a Nova that has no descriptions
            pages = api.pages(
                cls.PATH, cls.MANY, {"is_public": "None"}, at_least=_FLAVOR_DESCRIPTIONS
            )
            return joined(pages)
        return []

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        return api.list_all(cls, {"is_public": "None"}, detailed=False)


@ledger.configure(name="nova.aggregate", order=710, platform="openstack")
class Aggregate(Kind):
    """A host aggregate."""

    PATH, ONE, MANY = "/os-aggregates", "aggregate", "aggregates"
    SCOPE, NAME_FILTER, STAMPED = "cloud", False, ("metadata",)

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        return False

    @classmethod
    def stamp_later(cls, api: Api, id: str, stamp: str) -> None:
        change = {"set_metadata": {"metadata": {stamps.KEY: stamp}}}
        api.send("POST", f"{cls.url(id)}/action", change)

    def release(self, api: Api, entry: ledger.Entry) -> None:
        for host in api.show(Aggregate, entry.id)["hosts"]:
            with ignoring(404):
                api.clients.nova.aggregate_remove_host(entry.id, host)


class NovaAdmin(Api):
    @atomic.action_timer("nova.create_flavor")
    def create_flavor(
        self, ram: Ram, vcpus: Vcpus, disk: Disk, name: str = "", **options: Unpack[FlavorOptions]
    ) -> Record:
        sizes = {"ram": ram, "vcpus": vcpus, "disk": disk, "swap": options.get("swap", 0)}
        sizes["OS-FLV-EXT-DATA:ephemeral"] = options.get("ephemeral", 0)
        body: Record = {key: int(size) for key, size in sizes.items()}
        body |= {"name": name, "os-flavor-access:is_public": options.get("is_public", True)}
        if options.get("rxtx_factor", 1) != 1:  # refused from microversion 2.102
            body["rxtx_factor"] = options["rxtx_factor"]
        if options.get("flavorid") not in ("auto", None):
            return self.create(Flavor, body | {"id": str(options["flavorid"])})
        # An id of our choosing tells the flavor from any other of its name.
        return self.create(Flavor, body | {"id": str(uuid.uuid4())}, mark="id")

    @atomic.action_timer("nova.get_flavor")
    def get_flavor(self, flavor_id: str) -> Record:
        return self.show(Flavor, flavor_id)

    @atomic.action_timer("nova.list_flavors")
    def list_flavors(
        self,
        query: Mapping[str, Any] | None = None,
        *,
        detailed: bool = True,
        only: tuple[str, ...] = (),
    ) -> list[Record]:
        """Every page, or as many as the query's ``limit`` needs."""
        path = Flavor.PATH + (Flavor.DETAIL if detailed else "")
        return joined(self.pages(path, Flavor.MANY, query, only=only), (query or {}).get("limit"))

    @atomic.action_timer("nova.delete_flavor")
    def delete_flavor(self, flavor_id: str) -> None:
        self.delete(Flavor, flavor_id)

    @atomic.action_timer("nova.set_flavor_keys")
    def set_flavor_keys(self, flavor_id: str, specs: Mapping[str, Any]) -> Record:
        return self.add_extra_specs(flavor_id, specs)

    def add_extra_specs(self, flavor_id: str, specs: Mapping[str, Any]) -> Record:
        path = f"{Flavor.url(flavor_id)}/os-extra_specs"
        return dict(self.send("POST", path, {"extra_specs": as_text(specs)})["extra_specs"])

    @atomic.action_timer("nova.add_tenant_access")
    def add_tenant_access(self, flavor_id: str, project_id: str) -> list[Record]:
        """Returns all the flavor's grants."""
        body = {"addTenantAccess": {"tenant": project_id}}
        return list(self.send("POST", f"{Flavor.url(flavor_id)}/action", body)["flavor_access"])

    @atomic.action_timer("nova.list_flavor_access")
    def list_flavor_access(self, flavor_id: str) -> list[Record]:
        return list(self.get(f"{Flavor.url(flavor_id)}/os-flavor-access")["flavor_access"])

    @atomic.action_timer("nova.create_aggregate")
    def create_aggregate(self, availability_zone: str | None = None) -> Record:
        return self.create(Aggregate, given(availability_zone=availability_zone or None))

    @atomic.action_timer("nova.get_aggregate_details")
    def get_aggregate(self, aggregate_id: int | str) -> Record:
        return self.show(Aggregate, str(aggregate_id))

    @atomic.action_timer("nova.list_aggregates")
    def list_aggregates(self) -> list[Record]:
        return self.list_all(Aggregate)

    @atomic.action_timer("nova.update_aggregate")
    def update_aggregate(self, aggregate_id: int | str, changes: Mapping[str, Any]) -> Record:
        return self.update(Aggregate, str(aggregate_id), changes)

    @atomic.action_timer("nova.delete_aggregate")
    def delete_aggregate(self, aggregate_id: int | str) -> None:
        self.delete(Aggregate, str(aggregate_id))

    @atomic.action_timer("nova.aggregate_add_host")
    def aggregate_add_host(self, aggregate_id: int | str, host: str) -> Record:
        return self._change_aggregate(aggregate_id, {"add_host": {"host": host}})

    @atomic.action_timer("nova.aggregate_remove_host")
    def aggregate_remove_host(self, aggregate_id: int | str, host: str) -> Record:
        return self._change_aggregate(aggregate_id, {"remove_host": {"host": host}})

    @atomic.action_timer("nova.aggregate_set_metadata")
    def aggregate_set_metadata(
        self, aggregate_id: int | str, metadata: Mapping[str, Any]
    ) -> Record:
        action = {"set_metadata": {"metadata": as_text(metadata)}}
        return self._change_aggregate(aggregate_id, action)

    def _change_aggregate(self, aggregate_id: int | str, action: Record) -> Record:
        path = f"{Aggregate.url(str(aggregate_id))}/action"
        return Aggregate.unwrap(self.send("POST", path, action))

    @atomic.action_timer("nova.list_hypervisors")
    def list_hypervisors(self, *, detailed: bool = True) -> list[Record]:
        pages = self.pages(_HYPERVISORS + ("/detail" if detailed else ""), "hypervisors")
        return joined(pages)

    @atomic.action_timer("nova.get_hypervisor")
    def get_hypervisor(self, hypervisor_id: int | str) -> Record:
        return dict(self.get(f"{_HYPERVISORS}/{hypervisor_id}")["hypervisor"])

    @atomic.action_timer("nova.uptime_hypervisor")
    def hypervisor_uptime(self, hypervisor_id: int | str) -> str | None:
        """From microversion 2.88 it is part of the record, and None if the driver cannot tell."""
        part = "" if self.has_microversion("2.88") else "/uptime"
        uptime: str | None = self.get(f"{_HYPERVISORS}/{hypervisor_id}{part}")["hypervisor"][
            "uptime"
        ]
        return uptime

    @atomic.action_timer("nova.search_hypervisors")
    def search_hypervisors(self, hostname: str) -> list[Record]:
        if self.has_microversion("2.53"):
            path, query = _HYPERVISORS, {"hypervisor_hostname_pattern": hostname}
        else:
            path, query = f"{_HYPERVISORS}/{quote(hostname, safe='')}/search", {}
        return joined(self.pages(path, "hypervisors", query))

    @atomic.action_timer("nova.statistics_hypervisors")
    def hypervisor_statistics(self) -> Record:
        return dict(self.get(f"{_HYPERVISORS}/statistics")["hypervisor_statistics"])

    @atomic.action_timer("nova.list_services")
    def list_services(self, host: str | None = None, binary: str | None = None) -> list[Record]:
        query = given(host=host or None, binary=binary or None)
        return list(self.get("/os-services", query)["services"])

    @atomic.action_timer("nova.list_availability_zones")
    def list_availability_zones(self, *, detailed: bool = True) -> list[Record]:
        return list(
            self.get("/os-availability-zone" + ("/detail" if detailed else ""))[
                "availabilityZoneInfo"
            ]
        )


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Nova keeps extra specs and metadata as text, while YAML reads some as numbers or flags."""
    return {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in values.items()
    }


def is_up(record: Record) -> bool:
    """Whether a hypervisor or a service is up and enabled."""
    return (record["state"], record["status"]) == ("up", "enabled")
