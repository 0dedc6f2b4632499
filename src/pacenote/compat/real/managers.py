"""Cleanup by name through rally-openstack's resource managers, for what ours do not know."""

import importlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from pacenote import ledger, waiting
from pacenote._core import discovery
from pacenote.compat.common_utils import retry
from pacenote.compat.discover import itersubclasses
from pacenote.compat.real.accounts import clients_of
from pacenote.errors import PacenoteError, describe
from pacenote.openstack.connection import catalog
from pacenote.openstack.connection.base_clients import BaseClients
from pacenote.openstack.context import configure
from pacenote.openstack.context.by_name import LAST, ByName, Names, record_names

_CONTEXTS = {"cleanup": False, "admin_cleanup": True}
"""Each with whether it acts as the admin."""
_SHOWN = 5


def load_managers() -> None:
    """They are found as subclasses, in modules that nothing else may have imported."""
    importlib.import_module("rally_openstack.task.cleanup.resources")
    discovery.load_everything()


def every() -> Iterator[Any]:
    load_managers()
    base = importlib.import_module("rally_openstack.task.cleanup.base")
    return itersubclasses(base.ResourceManager)


def _managers(names: Collection[str], admin: bool) -> list[Any]:
    """Of those that the names stand for: a plugin's own, and those of services that we lack."""
    found = [
        each
        for each in every()
        if each._admin_required == admin
        if each._service in names or label(each) in names
        if not (each.__module__.startswith("rally_openstack.") and catalog.api_class(each._service))
    ]
    return sorted(found, key=lambda each: each._order)


def with_managers(contexts: dict[str, Any]) -> dict[str, Any]:
    """A scenario's default contexts, with each name of a cleanup given to whoever knows it."""
    result, theirs = dict(contexts), {}
    for key, names in contexts.items():
        if (admin := _CONTEXTS.get(key.partition("@")[0])) is not None:
            if managed := [name for name in names if _managers([name], admin)]:
                theirs["admin" if admin else "users"] = managed
            result[key] = [
                name
                for name in names
                if name not in managed or catalog.api_class(name.partition(".")[0])
            ]
    return result | ({"managed_cleanup@openstack": theirs} if theirs else {})


@configure("managed_cleanup", order=LAST + 1, hidden=True, clients_only=True)
class ManagedCleanup(ByName):
    """Have resource managers delete what has the scenario's random names."""

    PROVIDES = ()
    config: dict[str, list[str]]  # type: ignore[assignment]

    def setup(self) -> None:
        for who, names in self.config.items():
            admin = who == "admin"
            users = [self.context["admin"]] if admin else self.context.get("users", ())
            record_names(self, users, self.prefixes(), names, admin=admin, kind="rally.names")


@ledger.configure(name="rally.names", order=40, platform="openstack", hidden=True)
class ManagedNames(Names):
    """What resource managers list for one identity, under the names of one workload."""

    CONCURRENCY = 1  # the users of a project list the same things

    def delete_as(self, entry: ledger.Entry, clients: BaseClients) -> None:
        names, is_admin = entry.data["services"], entry.data["admin"]
        if missing := [name for name in names if not _managers([name], is_admin)]:
            raise not_loaded(missing)

        def is_ours(found: Any) -> bool:
            if isinstance(name := found.name(), str):
                return name.startswith(entry.name)
            return bool(entry.data["temporary"])  # without a name, only if its project is

        acting, failures = acting_as(clients, self.accounts.admin(entry)), list[str]()
        for manager in _managers(names, is_admin):
            failures += delete_each(filter(is_ours, listing(manager, acting)))
        raise_any(failures)


def not_loaded(names: Iterable[str]) -> PacenoteError:
    return PacenoteError(
        f"No resource manager for {', '.join(names)} is loaded.",
        hint="Install the package that the task ran with, or give its --plugin-paths.",
    )


def acting_as(clients: BaseClients, admin: BaseClients | None) -> dict[str, Any]:
    """The arguments of a manager."""
    return {
        "admin": admin and clients_of(admin.credential),
        "user": clients_of(clients.credential),
        "tenant_uuid": clients.session.project_id,
    }


def listing(manager: Any, acting: dict[str, Any]) -> list[Any]:
    """An instance of the manager for each resource."""
    try:
        return [manager(resource=record, **acting) for record in manager(**acting).list()]
    except Exception as error:
        if _status(error) in (403, 404) or type(error).__name__ == "EndpointNotFound":
            return []  # then it could not have created any either
        raise


def delete(found: Any) -> None:
    try:
        retry(found._max_attempts, found.delete)
    except Exception as error:
        if _status(error) != 404:
            raise
    waiting.until(found.is_deleted, limit=found._timeout, goal="its deletion")


def delete_each(resources: Iterable[Any]) -> list[str]:
    """Gives the failures."""
    failures = []
    for found in resources:
        try:
            delete(found)
        except Exception as error:
            failures.append(refusal(found, error))
    return failures


def _status(error: Exception) -> object:
    """Each client library has its own name for it."""
    values = (getattr(error, name, None) for name in ("http_status", "status_code", "code"))
    return next(filter(None, values), None)


def label(manager: Any) -> str:
    return f"{manager._service}.{manager._resource}"


def refusal(found: Any, error: Exception) -> str:
    name = found.name()
    which = f"{name} ({found.id()})" if isinstance(name, str) else found.id()
    return f"Cannot delete the {label(found)} {which}: {describe(error)}"


def raise_any(failures: list[str]) -> None:
    if failures:
        more = f"; and {len(failures) - _SHOWN} more" if len(failures) > _SHOWN else ""
        raise PacenoteError("; ".join(failures[:_SHOWN]) + more)
