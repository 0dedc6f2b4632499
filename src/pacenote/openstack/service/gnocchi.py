"""Gnocchi: metrics, the resources that have them, and the policies that archive them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from pacenote import atomic, ledger
from pacenote.errors import PacenoteError

from ..api.paging import joined
from . import Api, Kind, Parents, Record, configure, given

_CHANGING = ("CREATING", "UPDATING", "DELETING")


class _Global(Kind):
    ID, SCOPE, NAME_FILTER = "name", "cloud", False
    STAMPED = ("name",)  # nothing in Gnocchi has tags or a description
    BUSY = (400, 409)  # while something uses it, which a deleted metric does for some minutes


@ledger.configure(name="gnocchi.archive_policy_rule", order=670, platform="openstack")
class ArchivePolicyRule(_Global):
    """A rule that chooses the archive policy of new metrics."""

    PATH, MANY = "/archive_policy_rule", "archive policy rules"


@ledger.configure(name="gnocchi.metric", order=672, platform="openstack")
class Metric(Kind):
    """A metric. Gnocchi lists one that has no resource only to an admin."""

    PATH, MANY, STAMPED = "/metric", "metrics", ("name",)
    OWNER, ADMIN_QUERY, LISTED_BY_ADMIN = "created_by_project_id", {}, True

    @classmethod
    def owned(
        cls, api: Api, project: str, query: Mapping[str, Any] | None = None, parents: Parents = None
    ) -> list[Record]:
        creator = {"creator": f"{parents['user']}:{project}"} if parents else {}
        return super().owned(api, project, {**(query or {}), **creator})

    def find(self, entry: ledger.Entry) -> Iterable[str]:
        if admin := self.accounts.admin(entry):
            return self.matching_ids(admin(self.service()), entry.data)
        if not (ids := list(super().find(entry))):
            raise PacenoteError(
                "Its request got no answer, and only an admin can see whether it was created.",
                hint="Use an env that has an admin, or 'task cleanup --forget'.",
            )
        return ids


@ledger.configure(name="gnocchi.resource", order=674, platform="openstack")
class Resource(Kind):
    """A resource of any type, with its metrics."""

    PATH, MANY = "/resource/generic", "resources"
    NAME, NAME_FILTER, STAMPED = "original_resource_id", False, ("original_resource_id",)
    OWNER, ADMIN_QUERY = "created_by_project_id", {}


@ledger.configure(name="gnocchi.resource_type", order=676, platform="openstack")
class ResourceType(_Global):
    """A type of resource, which is a table in Gnocchi's database."""

    PATH, MANY, STATUS = "/resource_type", "resource types", "state"

    def release(self, api: Api, entry: ledger.Entry) -> None:
        api.wait(ResourceType, entry.id, lambda record: self.state(record) not in _CHANGING)


@ledger.configure(name="gnocchi.archive_policy", order=678, platform="openstack")
class ArchivePolicy(_Global):
    """An archive policy."""

    PATH, MANY = "/archive_policy", "archive policies"


@configure("gnocchi", types=["metric"], root="v1")
class Gnocchi(Api):
    """Gnocchi: metrics, resources and their types, archive policies and their rules."""

    def pages(
        self, path: str, key: str, query: Mapping[str, Any] | None = None, **options: Any
    ) -> Iterator[list[Record]]:
        return super().pages(path, "", query, **options)  # its lists have no envelope

    @atomic.action_timer("gnocchi.get_status")
    def get_status(self, *, detailed: bool = False) -> Record:
        return dict(self.get("/status", {"details": str(detailed).lower()}))

    @atomic.action_timer("gnocchi.list_capabilities")
    def list_capabilities(self) -> Record:
        return dict(self.get("/capabilities"))

    @atomic.action_timer("gnocchi.create_archive_policy")
    def create_archive_policy(
        self, definition: Sequence[Record], aggregation_methods: Sequence[str] | None = None
    ) -> Record:
        body = given(definition=definition, aggregation_methods=aggregation_methods)
        return self.create(ArchivePolicy, body)

    @atomic.action_timer("gnocchi.list_archive_policy")
    def list_archive_policies(self) -> list[Record]:
        return self.list_all(ArchivePolicy)

    @atomic.action_timer("gnocchi.delete_archive_policy")
    def delete_archive_policy(self, name: str) -> None:
        self.delete(ArchivePolicy, name)

    @atomic.action_timer("gnocchi.create_archive_policy_rule")
    def create_archive_policy_rule(self, metric_pattern: str, archive_policy_name: str) -> Record:
        body = {"metric_pattern": metric_pattern, "archive_policy_name": archive_policy_name}
        return self.create(ArchivePolicyRule, body)

    @atomic.action_timer("gnocchi.list_archive_policy_rule")
    def list_archive_policy_rules(self) -> list[Record]:
        return self.list_all(ArchivePolicyRule)

    @atomic.action_timer("gnocchi.delete_archive_policy_rule")
    def delete_archive_policy_rule(self, name: str) -> None:
        self.delete(ArchivePolicyRule, name)

    @atomic.action_timer("gnocchi.create_metric")
    def create_metric(
        self,
        archive_policy_name: str | None = None,
        resource_id: str | None = None,
        unit: str | None = None,
    ) -> Record:
        body = given(archive_policy_name=archive_policy_name, resource_id=resource_id, unit=unit)
        return self.create(Metric, body)

    @atomic.action_timer("gnocchi.list_metric")
    def list_metrics(self, limit: int | None = None, only: tuple[str, ...] = ()) -> list[Record]:
        """:param limit: the most to fetch"""
        query = {"limit": limit or None}
        return joined(self.pages(Metric.PATH, Metric.MANY, query, only=only), limit)

    @atomic.action_timer("gnocchi.delete_metric")
    def delete_metric(self, id: str) -> None:
        self.delete(Metric, id)

    @atomic.action_timer("gnocchi.create_resource")
    def create_resource(self, resource_type: str = "generic") -> Record:
        """Gnocchi derives its id from the random name."""
        path = f"/resource/{quote(resource_type, safe='')}"
        return self.create(
            Resource, {}, send=lambda named: self.send("POST", path, {"id": named[Resource.NAME]})
        )

    @atomic.action_timer("gnocchi.delete_resource")
    def delete_resource(self, id: str) -> None:
        self.delete(Resource, id)

    @atomic.action_timer("gnocchi.create_resource_type")
    def create_resource_type(self, attributes: Mapping[str, Record] | None = None) -> Record:
        return self.create(ResourceType, given(attributes=attributes))

    @atomic.action_timer("gnocchi.list_resource_type")
    def list_resource_types(self) -> list[Record]:
        return self.list_all(ResourceType)

    @atomic.action_timer("gnocchi.delete_resource_type")
    def delete_resource_type(self, name: str) -> None:
        self.delete(ResourceType, name)
