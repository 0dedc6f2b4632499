"""Cleanup by name, for scenarios that create resources without the ledger."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from pacenote import ledger
from pacenote.errors import PacenoteError
from pacenote.openstack import strays
from pacenote.openstack.context import OpenStackContext, configure
from pacenote.openstack.kinds import CloudEntry
from pacenote.openstack.services import SERVICES
from pacenote.scenario import Scenario

LOG = logging.getLogger(__name__)

_LAST = 2**63 - 1


@ledger.configure(name="openstack.names", order=50, platform="openstack")
class Names(CloudEntry):
    """Whatever one identity has, in some services, under the names of one workload."""

    def delete(self, entry: ledger.Entry) -> None:
        clients = self.custodian.creator(entry)
        if clients is None and entry.data["admin"]:
            clients = self.custodian.admin(entry)
        if clients is not None:
            strays.delete_named(self, entry, clients, admin=entry.data["admin"])
        elif not entry.data["temporary"]:  # a temporary project is emptied in any case
            raise PacenoteError(f"This env cannot act as the user {entry.data['user']}.")


class _ByName(OpenStackContext):
    CONFIG_SCHEMA = {"type": "array", "items": {"type": "string"}}

    def watch(self, users: Iterable[Mapping[str, Any]], *, admin: bool) -> None:
        services = {name.partition(".")[0] for name in self.config}
        for name in sorted(services - SERVICES.keys()):
            LOG.warning("What the scenario creates in %s will not be cleaned up.", name)
        scenario = Scenario.get(self.context["scenario_name"], allow_hidden=True)
        # A bare instance is enough for its names, and the scenario's own __init__ may need a user.
        namer = scenario.__new__(scenario)
        namer.context = self.context
        for user in users:
            self.ledger.intend(
                "openstack.names",
                namer.name_prefix(),
                id=f"{user['tenant_id']}/{user['id']}",
                place=user["credential"].place,
                services=sorted(services & SERVICES.keys()),
                admin=admin,
                temporary=not admin and self.context.get("temporary_users", False),
                **self.clients_of(user).keystone.whereabouts(),
            )


@configure("cleanup", order=_LAST, hidden=True)
class Cleanup(_ByName):
    """Delete the users' resources that bear the scenario's random names, in these services."""

    PROVIDES = ()

    def setup(self) -> None:
        self.watch(self.context.get("users", ()), admin=False)


@configure("admin_cleanup", order=_LAST - 1, hidden=True, admin=True)
class AdminCleanup(_ByName):
    """Delete the admin's resources that bear the scenario's random names, in these services."""

    PROVIDES = ()

    def setup(self) -> None:
        self.watch([self.context["admin"]], admin=True)
