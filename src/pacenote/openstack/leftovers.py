"""Finds what tasks have left on a cloud by their stamps, without ledgers. It changes nothing."""

import itertools
import logging
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from pacenote.context import map_parallel
from pacenote.errors import PacenoteError
from pacenote.platform import Found

from .api import stamps
from .api.stamps import Stamp
from .cleanup.searching import SearchableKind, every_kind
from .connection.base_clients import BaseClients
from .connection.credentials import Accounts
from .service import CloudError, Record
from .service.keystone import QUOTAS_FIELD, SERVICES_FIELD, Ec2Credential, Project, User

LOG = logging.getLogger(__name__)

_AT_ONCE = 8


class _Seen(NamedTuple):
    kind: type[SearchableKind]
    record: Record
    stamp: Stamp | None
    project: str
    by: BaseClients


def find(env: Mapping[str, Any]) -> Iterator[Found | PacenoteError]:
    """What has a stamp, and what the admin sees in the projects that have one."""
    accounts = Accounts.of(env)
    seen: dict[tuple[type[SearchableKind], str, str], _Seen] = {}
    # A project's own user comes first, and so is the one who deletes what the admin sees too.
    for account in sorted(accounts.all, key=lambda account: account is accounts.admin):
        base_versions = tuple(replace(choice, version="") for choice in account.apis)
        clients = BaseClients(replace(account, apis=base_versions))
        for each in _search_as(clients, admin=account is accounts.admin):
            if isinstance(each, PacenoteError):
                yield each
                continue
            kind, record = each.kind, each.record
            user = record.get("user_id", clients.session.user_id)
            owner = user if kind.SCOPE == "user" else each.project
            seen.setdefault((kind, owner, kind.id_of(record)), each)
    yield from _as_found(list(seen.values()), accounts.all[0].place)


def _search_as(clients: BaseClients, *, admin: bool) -> list[_Seen | PacenoteError]:
    """All that one account sees, and an error for each service that it could not search."""
    kinds: list[type[SearchableKind]] = [*every_kind(), Ec2Credential]
    try:
        kinds = [kind for kind in kinds if clients.has(kind.service())]
    except PacenoteError as error:
        return [error]
    failures: dict[str, PacenoteError] = {}

    def look(kind: type[SearchableKind]) -> list[_Seen]:
        try:
            return _list(kind, clients, admin) if admin or kind.SCOPE != "cloud" else []
        except PacenoteError as error:
            message = f"Cannot search {kind.service()} as {clients.credential!r}: {error}"
            all_projects = admin and (
                kind.SCOPE == "cloud"
                or kind.ADMIN_QUERY is not None
                or _has_shared_account(kind, clients)
            )
            # An account that may not list its own could not have created any either.
            status = error.status_code if isinstance(error, CloudError) else None
            if status == 404 or (status in (401, 403) and not all_projects):
                LOG.log(logging.WARNING if status == 401 else logging.DEBUG, "%s", message)
            else:
                failures.setdefault(kind.service(), PacenoteError(message))
            return []

    return [*itertools.chain(*map_parallel(look, kinds, _AT_ONCE)), *failures.values()]


def _has_shared_account(kind: type[SearchableKind], clients: BaseClients) -> bool:
    """Whether an override leads all users to one account, which a run's roles may have opened."""
    service = kind.service()
    return (
        not (kind.OWNER or kind.LISTS_OWN)
        and bool(clients.credential.choice(service).endpoint)
        and clients.session.project_id not in clients.endpoint(service)
    )


def _list(kind: type[SearchableKind], clients: BaseClients, admin: bool) -> list[_Seen]:
    api = clients(kind.service())
    default_owner = clients.session.project_id if kind.LISTS_OWN or not kind.OWNER else ""

    def see(record: Record) -> _Seen:
        project = "" if kind.SCOPE == "cloud" else record.get(kind.OWNER, default_owner)
        return _Seen(kind, record, kind.stamp_of(api, record), project or "", clients)

    return map_parallel(see, kind.sweep_listing(api, all_projects=admin), _AT_ONCE)


def _as_found(seen: list[_Seen], place: str) -> Iterator[Found]:
    """With the data that each would have had in its ledger."""
    projects = {
        each.record["id"]: each.stamp for each in seen if each.kind is Project and each.stamp
    }
    homes = {
        each.record["id"]: home
        for each in seen
        if each.kind is User and each.stamp
        if (home := each.record.get("default_project_id")) in projects
    }
    members = {project: user for user, project in homes.items()}
    for kind, record, own, project, by in seen:
        if not (stamp := own or projects.get(project)):
            continue
        id, data = kind.id_of(record), by(kind.service()).cleanup_data()
        found = Found(
            task=stamp.task, created_at=stamp.created_at, kind=kind.get_name(), id=id, place=place
        )
        if project in members:
            data |= {"user": members[project], "scope": project}
        elif project != data["scope"] and kind.SCOPE == "project" and kind.ADMIN_QUERY is None:
            data |= {"user": "", "scope": project}  # the admin sees it, but must not delete it
        data["project"] = project
        if kind is Ec2Credential:
            data |= {"parents": {"user": record["user_id"]}, "mark": "access", "value": id}
        elif kind is User and id in homes:
            data["home"] = homes[id]
        elif kind is Project:
            data["required"] = record.get(SERVICES_FIELD, "").split()
            for service in record.get(QUOTAS_FIELD, "").split():
                hold = {"service": service, "project": id, "temporary": True}
                name = f"{service} quotas of {record['name']}"
                yield replace(
                    found, kind="openstack.quotas", id=f"{service}/{id}", name=name, data=hold
                )
        yield replace(found, name=stamps.without(str(record.get(kind.NAME) or "")), data=data)
