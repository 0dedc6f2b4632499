"""Cleanup by name through rally-openstack's resource managers, for what ours do not know."""

import importlib
from collections.abc import Collection
from typing import Any

from pacenote import ledger, waiting
from pacenote._core import discovery
from pacenote.compat.discover import itersubclasses
from pacenote.compat.real.accounts import clients_of
from pacenote.errors import PacenoteError
from pacenote.openstack.connection import catalog
from pacenote.openstack.connection.base_clients import BaseClients
from pacenote.openstack.context import configure
from pacenote.openstack.context.by_name import LAST, ByName, Names, record_names

_CONTEXTS = {"cleanup": False, "admin_cleanup": True}
"""Each with whether it acts as the admin."""


def load_managers() -> None:
    """They are found as subclasses, in modules that nothing else may have imported."""
    importlib.import_module("rally_openstack.task.cleanup.resources")
    discovery.load_everything()


def _managers(names: Collection[str], admin: bool) -> list[Any]:
    """Of those that the names stand for: a plugin's own, and those of services that we lack."""
    load_managers()
    base = importlib.import_module("rally_openstack.task.cleanup.base")
    found = [
        each
        for each in itersubclasses(base.ResourceManager)
        if each._admin_required == admin
        if each._service in names or f"{each._service}.{each._resource}" in names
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
        names, is_admin, admin = (
            entry.data["services"],
            entry.data["admin"],
            self.accounts.admin(entry),
        )
        if missing := [name for name in names if not _managers([name], is_admin)]:
            raise PacenoteError(
                f"No resource manager for {', '.join(missing)} is loaded.",
                hint="Install the package that the task ran with, or give its --plugin-paths.",
            )
        acting = {
            "admin": admin and clients_of(admin.credential),
            "user": clients_of(clients.credential),
            "tenant_uuid": clients.session.project_id,
        }
        for manager in _managers(names, is_admin):
            for record in list(manager(**acting).list()):
                found = manager(resource=record, **acting)
                name = found.name()
                # What has no name is certainly ours only if its project is.
                if (
                    name.startswith(entry.name)
                    if isinstance(name, str)
                    else entry.data["temporary"]
                ):
                    found.delete()
                    waiting.until(
                        found.is_deleted,
                        limit=manager._timeout,
                        goal=f"the deletion of {manager._resource} {found.id()}",
                    )
