"""The base of scenarios that act on a cloud. The modules here hold the scenarios."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pacenote import context, scenario, validation
from pacenote.errors import PacenoteError

from ..cloud import Clients
from ..connection import catalog, profiling
from ..connection.credentials import api_choices, context_config
from ..requirements import declare, is_clients_only, services_of

__all__ = ["OpenStackScenario", "configure"]

S = TypeVar("S", bound="type[scenario.Scenario]")


@context.add_default_context("users@openstack", {})
@validation.add_default("required_platform", platform="openstack")
class OpenStackScenario(scenario.Scenario):
    """Each iteration acts as one of the workload's users, who has logged in already."""

    _clients: Clients | None = None
    _admin_clients: Clients | None = None

    def __init__(
        self,
        context: dict[str, Any] | None = None,
        admin_clients: Clients | None = None,
        clients: Clients | None = None,
    ) -> None:
        super().__init__(context)
        self._admin_clients = admin_clients
        self._clients = clients

    @classmethod
    def concurrency_per_worker(cls) -> int:
        # The clients mostly wait for the cloud. Other code may compute, as the SDK does.
        return 10 if is_clients_only(cls) else 1

    @classmethod
    def prepare_worker(cls, context: Mapping[str, Any]) -> None:
        """Import the services that it may call, so that no iteration pays for that."""
        called = services_of([cls]) if is_clients_only(cls) else catalog.registered()
        # A login looks up each service that the env or the workload has a choice for.
        cloud = context.get("env", {}).get("platforms", {}).get("openstack") or {}
        chosen = api_choices(cloud.get("api_info"), context_config(context, "api_versions"))
        for service in (*called, *(choice.service for choice in chosen)):
            catalog.api_class(service)

    @property
    def clients(self) -> Clients:
        """The services, as the iteration's user."""
        self._clients = self._clients or self._clients_of("user")
        return self._clients

    @property
    def admin_clients(self) -> Clients:
        self._admin_clients = self._admin_clients or self._clients_of("admin")
        return self._admin_clients

    def require_listed(
        self, ids: Sequence[str], listing: Sequence[Mapping[str, Any]], key: str = "id"
    ) -> None:
        """Fail the iteration unless the listing holds what it has created."""
        if missing := set(ids) - {record[key] for record in listing}:
            raise PacenoteError(f"The listing lacks {', '.join(sorted(map(str, missing)))}.")

    def _clients_of(self, who: str) -> Clients:
        if who not in self.context:
            raise PacenoteError(f"The scenario needs an OpenStack {who}, and this run has none.")
        clients = Clients.of(self.context[who], self, patient=False)
        if not (self._clients or self._admin_clients):
            profiling.add_output(self, clients.credential)
        return clients


def configure(
    name: str,
    platform: str = "openstack",
    context: Mapping[str, Any] | None = None,
    *,
    services: Sequence[str] = (),
    admin: bool = False,
    clients_only: bool = False,
) -> Callable[[S], S]:
    """Register a scenario, with the checks that most need.

    :param services: those that it calls, which must be in the catalog
    :param admin: whether it uses ``admin_clients``
    :param clients_only: a promise that it creates things only through the clients' own methods,
        in the services that it names. Subclasses do not inherit it.
    """

    def decorate(cls: S) -> S:
        return scenario.configure(name, platform, context)(
            declare(cls, services, admin, clients_only)
        )

    return decorate
