"""Cleanup by name, for scenarios that create resources without the ledger."""

import itertools
import logging
from collections.abc import Iterable, Mapping
from typing import Any

from pacenote import ledger
from pacenote.errors import PacenoteError

from ..cleanup import emptying
from ..cleanup.entries import CloudEntry
from ..connection import catalog
from ..requirements import scenarios_of
from . import OpenStackContext, configure

LOG = logging.getLogger(__name__)

_LAST = 2**63 - 1


@ledger.configure(name="openstack.names", order=50, platform="openstack")
class Names(CloudEntry):
    """Whatever one identity has, in some services, under the names of one workload."""

    def delete(self, entry: ledger.Entry) -> None:
        clients = self.accounts.creator(entry)
        if clients is None and entry.data["admin"]:
            clients = self.accounts.admin(entry)
        if clients is not None:
            emptying.delete_named(self, entry, clients, admin=entry.data["admin"])
        elif not entry.data["temporary"]:  # a temporary project is emptied in any case
            raise PacenoteError(f"This env cannot act as the user {entry.data['user']}.")


class _ByName(OpenStackContext):
    config: list[str]

    def record(self, users: Iterable[Mapping[str, Any]], *, admin: bool) -> None:
        services = {name.partition(".")[0] for name in self.config}
        known = set(filter(catalog.api_class, services))
        for name in sorted(services - known):
            LOG.warning("What the scenario creates in %s will not be cleaned up.", name)
        for user, prefix in itertools.product(users, self._prefixes()):
            self.ledger.intend(
                "openstack.names",
                prefix,
                id=f"{user['tenant_id']}/{user['id']}",
                place=user["credential"].place,
                services=sorted(known),
                admin=admin,
                temporary=not admin and self.context.get("temporary_users", False),
                **self.clients_of(user).keystone.cleanup_data(),
            )

    def _prefixes(self) -> set[str]:
        # A bare instance is enough for its names, and a scenario's own __init__ may need a user.
        namers = [cls.__new__(cls) for cls in scenarios_of(self.context)]
        for namer in namers:
            namer.context = self.context
        return {namer.name_prefix() for namer in namers}


@configure("cleanup", order=_LAST, hidden=True, clients_only=True)
class UserCleanup(_ByName):
    """Delete the users' resources that have the scenario's random names, in these services."""

    PROVIDES = ()

    def setup(self) -> None:
        self.record(self.context.get("users", ()), admin=False)


@configure("admin_cleanup", order=_LAST - 1, hidden=True, admin=True, clients_only=True)
class AdminCleanup(_ByName):
    """Delete the admin's resources that have the scenario's random names, in these services."""

    PROVIDES = ()

    def setup(self) -> None:
        self.record([self.context["admin"]], admin=True)
