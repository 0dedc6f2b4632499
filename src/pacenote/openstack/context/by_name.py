"""Cleanup by name, for scenarios that create resources without the ledger."""

import itertools
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pacenote import ledger
from pacenote.errors import PacenoteError
from pacenote.scenario import Scenario

from ..cleanup import emptying
from ..cleanup.entries import CloudEntry
from ..connection import catalog
from ..connection.base_clients import BaseClients
from ..requirements import scenarios_of
from . import OpenStackContext, configure

LOG = logging.getLogger(__name__)

LAST = 2**63 - 1


@ledger.configure(name="openstack.names", order=50, platform="openstack")
class Names(CloudEntry):
    """Whatever one identity has, in some services, under the names of one workload."""

    def delete(self, entry: ledger.Entry) -> None:
        clients = self.accounts.creator(entry)
        if clients is None and entry.data["admin"]:
            clients = self.accounts.admin(entry)
        if clients is not None:
            self.delete_as(entry, clients)
        elif not entry.data["temporary"]:  # a temporary project is emptied in any case
            raise PacenoteError(f"This env cannot act as the user {entry.data['user']}.")

    def delete_as(self, entry: ledger.Entry, clients: BaseClients) -> None:
        emptying.delete_named(self, entry, clients, admin=entry.data["admin"])


def record_names(
    owner: OpenStackContext,
    users: Iterable[Mapping[str, Any]],
    prefixes: Iterable[str],
    services: Iterable[str],
    *,
    admin: bool = False,
    kind: str = "openstack.names",
) -> list[ledger.Entry]:
    return [
        owner.ledger.intend(
            kind,
            prefix,
            id=f"{user['tenant_id']}/{user['id']}",
            place=user["credential"].place,
            services=sorted(services),
            admin=admin,
            temporary=not admin and owner.context.get("temporary_users", False),
            **owner.clients_of(user).keystone.cleanup_data(),
        )
        for user, prefix in itertools.product(users, prefixes)
    ]


class ByName(OpenStackContext):
    config: list[str]

    def record(self, users: Iterable[Mapping[str, Any]], *, admin: bool) -> None:
        services = {name.partition(".")[0] for name in self.config}
        known = set(filter(catalog.api_class, services))
        for name in sorted(services - known):
            LOG.warning("What the scenario creates in %s will not be cleaned up.", name)
        record_names(self, users, self.prefixes(), known, admin=admin)

    def prefixes(self) -> set[str]:
        """Those of the workload's scenarios, and of any class that one may use as a helper."""
        found = set(map(self._prefix_of, scenarios_of(self.context)))
        # With less of the id, a format that the workload never used might match a stranger's name.
        mark = self.get_owner_id().replace("-", "")[:8]
        classes: list[type[Scenario]] = [Scenario]
        for cls in classes:
            classes += cls.__subclasses__()
            with suppress(Exception):  # a class that cannot name anything has made nothing
                if mark in (prefix := self._prefix_of(cls)):
                    found.add(prefix)
        return found

    def _prefix_of(self, cls: type[Scenario]) -> str:
        # A bare instance is enough for its names, and a scenario's own __init__ may need a user.
        namer = cls.__new__(cls)
        namer.context = self.context
        return namer.name_prefix()


@configure("cleanup", order=LAST, hidden=True, clients_only=True)
class UserCleanup(ByName):
    """Delete the users' resources that have the scenario's random names, in these services."""

    PROVIDES = ()

    def setup(self) -> None:
        self.record(self.context.get("users", ()), admin=False)


@configure("admin_cleanup", order=LAST - 1, hidden=True, admin=True, clients_only=True)
class AdminCleanup(ByName):
    """Delete the admin's resources that have the scenario's random names, in these services."""

    PROVIDES = ()

    def setup(self) -> None:
        self.record([self.context["admin"]], admin=True)
