"""The bases of resource types that ask a cloud. The modules here hold the types."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypeVar

from pacenote import types, validation
from pacenote.context import map_parallel, will_provide
from pacenote.errors import ResourceError

from ..cloud import Clients
from ..connection import sessions
from ..connection.credentials import Accounts, context_config
from ..requirements import declare
from ..service import Kind, Record

__all__ = ["OpenStackLookup", "OpenStackResourceType", "configure"]

T = TypeVar("T", bound="type[types.ResourceType]")


@validation.add_default("required_platform", platform="openstack")
class OpenStackResourceType(types.ResourceType):
    """A resource type that needs a cloud, and may ask it as the admin."""

    KNOWN_TO_CONTEXTS: ClassVar[bool] = False
    """Whether each context that creates what this type finds names the type in its ``PROVIDES`` or
    ``provides``. Subclasses do not inherit it, since they have other names."""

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

    def provides(self, context: str, config: Any, matcher: types.Matcher) -> bool | None:
        answer = super().provides(context, config, matcher)
        if answer is not False or vars(type(self)).get("KNOWN_TO_CONTEXTS"):
            return answer
        # The context may never have heard of this type, and create what it finds all the same.
        return will_provide(self._context, context, None, matcher)


class OpenStackLookup(OpenStackResourceType, types.Lookup):
    """Finds a record by name for each user, or as ``SCOPE`` says. Define ``fetch``."""

    PRIVATE: ClassVar[bool] = False
    """Whether only its owner ever sees a record, so that temporary users start with none."""

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        """The records that one identity sees."""
        raise NotImplementedError

    def is_public(self, record: Record) -> bool:
        """Whether a project that does not exist yet will see the record."""
        return True

    def listing(self, view: types.View, query: types.Query) -> Iterable[Record]:
        if view.stand_in and self.PRIVATE:
            return ()
        records = self.fetch(Clients.of(view.identity), query)
        return filter(self.is_public, records) if view.stand_in else records

    def views(self) -> Sequence[types.View]:
        if self._context.get("users"):
            return super().views()
        accounts = Accounts.of_workload(self._context)
        if self.for_temporary_users():
            return [types.View(identity={"credential": accounts.all[0]}, stand_in=True)]
        if context_config(self._context, "users") is None:
            return [types.View(identity={"credential": (*accounts.users, *accounts.all)[0]})]
        return self.views_of(map_parallel(sessions.identity_of, accounts.users))

    def preview(self, *, resource_spec: Any, config: types.ConvertConfig, output_type: Any) -> Any:
        try:
            return super().preview(
                resource_spec=resource_spec, config=config, output_type=output_type
            )
        except types.NoMatch as error:
            if not error.hint and self.for_temporary_users():
                error.hint = "Temporary users see only what is public and what a context creates."
            raise

    def for_temporary_users(self) -> bool:
        """Whether the workload runs as users that it creates."""
        config = context_config(self._context, "users")
        accounts = Accounts.of_workload(self._context)
        return config is not None and accounts.need_temporary_users(config)


def unusable(kind: type[Kind], record: Record) -> str:
    """The state of a record that has failed or is on its way out."""
    state = kind.state(record)
    return f"in the state {state}" if kind.failed(record) or state == "DELETING" else ""


def configure(name: str, *, clients_only: bool = False) -> Callable[[T], T]:
    """Register a resource type. ``clients_only`` promises what it does for a scenario."""

    def decorate(cls: T) -> T:
        return types.configure(name)(declare(cls, (), False, clients_only))

    return decorate
