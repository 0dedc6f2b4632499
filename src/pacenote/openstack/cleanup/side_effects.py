"""Notes the other services in which a request may have made something that the ledger lacks.

Nova gives a project its default security group when it boots a server there, for one. A temporary
project is kept for as long as such a service cannot be searched.
"""

from msgspec.structs import replace

from pacenote import ledger

from ..api.base import Api
from ..connection.base_clients import BaseClients
from .entries import CloudEntry

_noted: set[tuple[str, str]] = set()


@ledger.configure(name="openstack.side_effects", order=10, platform="openstack")
class SideEffects(CloudEntry):
    """A service in which another may have created something for a temporary project.

    It is handed over to the project's own entry, which a worker cannot reach.
    """

    CONCURRENCY = 1

    def delete(self, entry: ledger.Entry) -> None:
        if project := self.accounts.temporary_project(entry.data["project"]):
            before = project.data.get("required", project.data.get("services", ()))
            required = sorted({*before, entry.data["service"]})
            self.accounts.amend(replace(project, data={**project.data, "required": required}))


def expect(api: Api, *services: str) -> None:
    """Call it before the request. Each project and service costs one entry in each process."""
    if api.in_temporary_project():
        note(api.clients.owner.ledger, api.clients, *services)


def note(into: ledger.Ledger, clients: BaseClients, *services: str) -> None:
    """:func:`expect`, for a temporary user's clients that have no owner."""
    project, place = clients.session.project_id, clients.credential.place
    for service in services:
        if (project, service) not in _noted:
            into.intend(
                SideEffects.get_name(),
                service,
                id=f"{service}/{project}",
                place=place,
                project=project,
                service=service,
                answered=True,
            )
            _noted.add((project, service))
