"""The bases of resource types that ask a cloud. The modules here hold the types."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pacenote import types, validation
from pacenote.context import map_parallel
from pacenote.errors import ResourceError

from ..cloud import Clients
from ..connection import sessions
from ..connection.credentials import Accounts, context_config
from ..requirements import declare
from ..service import Record

__all__ = ["OpenStackLookup", "OpenStackResourceType", "configure"]

T = TypeVar("T", bound="type[types.ResourceType]")


@validation.add_default("required_platform", platform="openstack")
class OpenStackResourceType(types.ResourceType):
    """A resource type that needs a cloud, and may ask it as the admin."""

    @property
    def admin_clients(self) -> Clients:
        admin = Accounts.of_workload(self._context).admin
        if admin is None:
            raise ResourceError("This needs an OpenStack admin account, and the env has none.")
        return Clients(admin)

    @property
    def _clients(self) -> Clients:
        """The admin's, or else the first user's."""
        return Clients(Accounts.of_workload(self._context).all[0])


class OpenStackLookup(OpenStackResourceType, types.Lookup):
    """Finds a record by name for each project. Define ``fetch``."""

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        """The records that one identity sees."""
        raise NotImplementedError

    def is_public(self, record: Record) -> bool:
        """Whether a project that does not exist yet will see the record."""
        return True

    def listing(self, view: types.View, query: types.Query) -> Iterable[Record]:
        records = self.fetch(Clients.of(view.identity), query)
        return filter(self.is_public, records) if view.stand_in else records

    def views(self) -> Sequence[types.View]:
        if self._context.get("users"):
            return super().views()
        accounts = Accounts.of_workload(self._context)
        config = context_config(self._context, "users")
        if config is None:
            return [types.View(identity={"credential": (*accounts.users, *accounts.all)[0]})]
        if accounts.need_temporary_users(config):
            return [types.View(identity={"credential": accounts.all[0]}, stand_in=True)]
        logins = zip(accounts.users, map_parallel(sessions.current, accounts.users), strict=True)
        views: dict[str, types.View] = {}
        for credential, session in logins:
            view = types.View(
                project_id=session.project_id,
                project_name=session.project_name,
                identity={"credential": credential, "session": session},
            )
            views.setdefault(session.project_id, view)
        return list(views.values())


def configure(name: str, *, clients_only: bool = False) -> Callable[[T], T]:
    """Register a resource type. ``clients_only`` promises what it does for a scenario."""

    def decorate(cls: T) -> T:
        return types.configure(name)(declare(cls, (), False, clients_only))

    return decorate
