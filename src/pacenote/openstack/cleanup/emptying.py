"""Deleting what bypassed the ledger: by the project that holds it, or by its name."""

import logging
import math
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from pacenote import http
from pacenote.context import map_parallel
from pacenote.errors import PacenoteError
from pacenote.ledger import Entry

from ..connection import catalog
from ..connection.base_clients import BaseClients
from ..connection.transport import CloudError
from .entries import CloudEntry
from .searching import SearchableKind, every_kind, kinds_of

LOG = logging.getLogger(__name__)

_AT_ONCE = 4  # for each project, of which cleanup empties many at a time


class Search(NamedTuple):
    kind: type[SearchableKind]
    clients: BaseClients
    user: str = ""
    """Whose resources an admin asks for, of a kind that users have."""


def empty_project(cleaner: CloudEntry, project: Entry, before: float = math.inf) -> None:
    """Delete all that a project of our own holds, of the kinds with an order below ``before``.

    The entry says which ``services`` to search, or is ``thorough`` and has all searched. The
    ``required`` ones have to answer, as something there may have bypassed the ledger.
    """
    for service in project.data.get("registered", ()):
        if not catalog.api_class(service):
            raise PacenoteError(
                f"It may hold resources of {service}, whose plugin is not loaded.",
                hint="Install the package that the task ran with, or give its --plugin-paths.",
            )
    accounts = cleaner.accounts
    used = project.data.get("services", ())
    required = project.data.get("required", used)
    kinds = every_kind() if project.data.get("thorough", True) else kinds_of({*used, *required})
    kinds = [kind for kind in kinds if kind.SCOPE != "cloud" and kind.get_order() < before]
    if not kinds:
        return
    users, admin = accounts.members(project.id), accounts.admin(project)
    logins = map_parallel(
        lambda user: accounts.acting_as(user, project.id, project), users, _AT_ONCE
    )
    inside = next(filter(None, logins), None) or accounts.admin_inside(project.id, project)
    searches: list[Search] = []
    for kind in kinds:
        if kind.LISTED_BY_ADMIN and admin:
            searches += [Search(kind, admin, user) for user in users]
        elif kind.SCOPE == "user":
            for user, login in zip(users, logins, strict=True):
                if clients := login or admin:
                    searches.append(Search(kind, clients, "" if login else user))
        elif clients := inside or (admin if kind.ADMIN_QUERY is not None else None):
            searches.append(Search(kind, clients))
        elif kind.service() in required and accounts.roles_in(project.id, project):
            raise PacenoteError(
                f"Neither its users nor the admin can log in to it, to look for {kind.MANY}.",
                hint="Use an admin with a password, who may grant roles in the project.",
            )
    _delete_found(cleaner, project, searches, project.id, required=required)


def delete_dependents(kind: SearchableKind, entry: Entry) -> None:
    """A resource is in use. If its project is ours, so is whatever uses it."""
    project = kind.accounts.temporary_project(entry.data["project"])
    if project and not entry.data.get("found_by_emptying"):
        empty_project(kind, project, before=kind.get_order())


def delete_named(cleaner: CloudEntry, entry: Entry, clients: BaseClients, *, admin: bool) -> None:
    """Delete what an identity has under names that begin with the entry's."""
    services = entry.data["services"]
    kinds = [kind for kind in kinds_of(services) if admin or kind.SCOPE != "cloud"]
    searches = [Search(kind, clients) for kind in kinds]
    project = clients.session.project_id
    _delete_found(cleaner, entry, searches, project, required=services, prefix=entry.name)


def _delete_found(
    cleaner: CloudEntry,
    cause: Entry,
    searches: list[Search],
    project: str,
    *,
    required: Collection[str],
    prefix: str = "",
) -> None:
    unresponsive = cleaner.accounts.unresponsive

    def find(search: Search) -> list[Entry]:
        kind, clients, user = search
        service = kind.service()
        if not clients.has(service) or (service in unresponsive and service not in required):
            return []
        api, parents = clients(service), {"user": user} if user else {}
        try:
            records = kind.own_listing(api) if prefix else kind.owned(api, project, parents=parents)
        except http.HttpError as error:
            status = error.status_code if isinstance(error, CloudError) else None
            if status in (403, 404):
                return []  # then it could not have created any either
            if service in required:
                raise
            LOG.warning("Cannot look for %s in the project %s: %s", kind.MANY, project, error)
            if status is None or status >= 500:
                unresponsive.add(service)  # or each project would wait for it in turn
            return []
        data = {**api.cleanup_data(), "project": project, "parents": parents}
        data |= {"found_by_emptying": True, **({"prefix": prefix} if prefix else {})}
        names = {kind.id_of(record): str(record.get(kind.NAME) or "") for record in records}
        return [
            msgspec.structs.replace(cause, kind=kind.get_name(), id=id, name=name, data=data)
            for id, name in names.items()
            if name.startswith(prefix)
        ]

    found: dict[type[SearchableKind], list[Entry]] = {}
    for search, entries in zip(searches, map_parallel(find, searches, _AT_ONCE), strict=True):
        if entries:
            found.setdefault(search.kind, []).extend(entries)
    failures = [
        failure
        for kind, entries in found.items()
        for failure in _delete_each(cleaner.sibling(kind), entries)
    ]
    if failures:
        more = f" {len(failures) - 1} more could not be deleted." if len(failures) > 1 else ""
        raise PacenoteError(failures[0] + more)


def _delete_each(kind: SearchableKind, entries: list[Entry]) -> list[str]:
    def delete(entry: Entry) -> str:
        try:
            kind.delete(entry)
        except PacenoteError as error:
            return f"Cannot delete the {entry.kind} {entry.id}: {error}"
        return ""

    return [failure for failure in map_parallel(delete, entries, _AT_ONCE) if failure]
