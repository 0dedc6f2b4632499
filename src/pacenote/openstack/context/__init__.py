"""The base of contexts that act on a cloud. The modules here hold the contexts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pacenote import context, validation
from pacenote.errors import ContextError

from ..cloud import Clients
from ..connection import sessions
from ..requirements import declare

__all__ = ["OpenStackContext", "configure"]

C = TypeVar("C", bound="type[context.Context]")
Result = TypeVar("Result")


@validation.add_default("required_platform", platform="openstack")
class OpenStackContext(context.Context):
    """What it creates through its clients is in the ledger, so it needs no ``cleanup``."""

    @property
    def admin_clients(self) -> Clients:
        if "admin" not in self.context:
            raise ContextError(f"The context {self.get_name()} needs an OpenStack admin account.")
        return self.clients_of(self.context["admin"])

    def clients_of(self, user: Mapping[str, Any]) -> Clients:
        return Clients.of(user, self)

    def create_in_projects(
        self,
        key: str,
        count: int,
        create: Callable[[Clients, dict[str, Any]], Result],
        *,
        limit: int = 20,
    ) -> None:
        """Call ``create(clients, project)`` that often for each project, several at a time.

        Each project's results are stored as a list under its ``key``.
        """
        projects = self.context["tenants"]
        jobs = [job for job in self._iterate_per_tenants() for _ in range(count)]
        results = self.for_each(
            lambda job: create(self.clients_of(job[0]), projects[job[1]]),
            jobs,
            label=key,
            limit=limit,
        )
        for project in projects.values():
            project[key] = []
        for (_, project_id), result in zip(jobs, results, strict=True):
            projects[project_id][key].append(result)

    def log_in_again(self) -> None:
        """Give each user a new token, as is needed after a change to their roles."""

        def log_in(user: dict[str, Any]) -> None:
            user["session"] = sessions.login_of(user["credential"], anew=True)
            user["session"].current()

        self.for_each(log_in, self.context["users"], label="logins")

    def _iterate_per_tenants(
        self, users: Sequence[dict[str, Any]] | None = None
    ) -> Iterator[tuple[dict[str, Any], str]]:
        """The first user of each project, with the project's id."""
        seen = set()
        for user in self.context.get("users", ()) if users is None else users:
            if user["tenant_id"] not in seen:
                seen.add(user["tenant_id"])
                yield user, user["tenant_id"]


def configure(
    name: str,
    order: int,
    platform: str = "openstack",
    hidden: bool = False,
    *,
    services: Sequence[str] = (),
    admin: bool = False,
    clients_only: bool = False,
) -> Callable[[C], C]:
    """Register a context, with the checks that most need.

    :param services: those that it calls, which must be in the catalog
    :param admin: whether it uses ``admin_clients``
    :param clients_only: a promise that it creates things only through the clients' own methods,
        in the services that it names. Subclasses do not inherit it.
    """

    def decorate(cls: C) -> C:
        return context.configure(name, order, platform, hidden)(
            declare(cls, services, admin, clients_only)
        )

    return decorate
