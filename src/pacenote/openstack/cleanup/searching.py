"""How the resources of a kind are searched for, and which kinds a service has."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from ..api import stamps
from ..api.base import Api
from ..api.facts import KindFacts, Parents, Record
from ..connection import catalog
from ..requirements import loaded
from .entries import CloudEntry


class SearchableKind(CloudEntry, KindFacts):
    """The part of ``Kind`` that finds resources which the ledger has no id for."""

    NAME_FILTER: ClassVar[bool] = True
    """Whether a listing can be narrowed by the ``NAME`` field."""
    LISTS_OWN: ClassVar[bool] = False
    """Whether a record that names no owner is the caller's, whatever their roles and the URL."""
    LISTED_BY_ADMIN: ClassVar[bool] = False
    """Whether a user's listing may lack the user's own. The parent ``user`` says whose to list."""
    OWNER_FILTER: ClassVar[str] = ""
    """The query key that narrows a listing to one project."""
    ADMIN_QUERY: ClassVar[Mapping[str, Any] | None] = None
    """What makes an admin's listing cover all projects. None if an admin cannot reach them."""

    @classmethod
    def stamp_of(cls, api: Api, record: Record) -> stamps.Stamp | None:
        return stamps.read([record.get(field) for field in cls.STAMPED])

    @classmethod
    def sweep_listing(cls, api: Api, *, all_projects: bool) -> list[Record]:
        """The records among which a sweep looks for stamps."""
        if all_projects:
            return cls.listing(api, cls.ADMIN_QUERY or {}, None)
        return cls.own_listing(api)

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        """The records that cleanup chooses from."""
        return api.list_all(cls, query, parents)

    @classmethod
    def owned(
        cls, api: Api, project: str, query: Mapping[str, Any] | None = None, parents: Parents = None
    ) -> list[Record]:
        """The records that are certainly the project's. Shared ones are listed too, and left."""
        session, query = api.clients.session, dict(query or {})
        if cls.SCOPE == "cloud":
            return cls.listing(api, query, parents)
        own_project = session.project_id == project
        if not own_project:
            query |= cls.ADMIN_QUERY or {}
        if cls.OWNER_FILTER:
            query[cls.OWNER_FILTER] = project
        asked_for = own_project or (cls.SCOPE == "user" and parents)
        default_owner = project if asked_for and cls.LISTS_OWN else None
        records = cls.listing(api, query, parents)
        return [record for record in records if record.get(cls.OWNER, default_owner) == project]

    @classmethod
    def own_listing(cls, api: Api) -> list[Record]:
        """The records of the project or the account in which this identity creates things."""
        return cls.owned(api, api.clients.session.project_id)

    @classmethod
    def matching_ids(cls, api: Api, data: Mapping[str, Any]) -> list[str]:
        field, value = data["mark"], data["value"]
        narrow = field == cls.NAME and cls.NAME_FILTER
        query = {field: cls.name_filter(value)} if narrow else {}
        query |= data.get("within", {})
        records = cls.owned(api, data["project"], query, cls.parents_in(api, data))
        if "label" in data:
            records = [each for each in records if each.get("description") == data["label"]]
        if "task" in data:
            stamped = ((each, cls.stamp_of(api, each)) for each in records)
            records = [each for each, stamp in stamped if stamp and stamp.task == data["task"]]
        return [cls.id_of(each) for each in records if cls.value_matches(each.get(field), data)]

    @classmethod
    def parents_in(cls, api: Api, data: Mapping[str, Any]) -> Parents:
        """From a ledger entry's data. An admin has to name the user whose resource it is."""
        parents = dict(data.get("parents") or {})
        if cls.SCOPE == "user" and api.clients.session.user_id != data["user"]:
            parents.setdefault("user", data["user"])
        return parents

    @classmethod
    def name_filter(cls, name: str) -> str:
        """What a listing's query must say to find that name."""
        return name

    @classmethod
    def value_matches(cls, value: Any, data: Mapping[str, Any]) -> bool:
        """Whether a record's value in the entry's ``mark`` field is the one that was sent."""
        return bool(value == data["value"])


def every_kind() -> list[type[SearchableKind]]:
    """:func:`kinds_of` all services. It imports every plugin, since any may add a kind."""
    SearchableKind.get_all()
    return kinds_of(catalog.registered())


def kinds_of(services: Iterable[str]) -> list[type[SearchableKind]]:
    """The services' kinds that can be listed without a parent, in the order of deletion."""
    # Importing a service defines its kinds. Asking for all kinds would import every plugin.
    known = {service for service in services if catalog.api_class(service)}
    names = {kind.get_fullname() for kind in loaded(SearchableKind) if kind.service() in known}
    kinds = (SearchableKind.get(name, allow_hidden=True) for name in sorted(names))
    listable = (kind for kind in kinds if "{" not in kind.PATH)
    return sorted(listable, key=lambda kind: kind.get_order())
