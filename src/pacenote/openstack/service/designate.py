"""Designate: zones and record sets."""

from typing import Any

from pacenote import atomic, http, ledger

from ..api.facts import DELETION_TIMEOUT
from . import Api, Kind, Parents, Record, configure


@ledger.configure(name="designate.recordset", order=545, platform="openstack")
class Recordset(Kind):
    """A set of DNS records."""

    PATH, MANY, DIES_WITH = "/zones/{zone}/recordsets", "recordsets", "zone"


@ledger.configure(name="designate.zone", order=550, platform="openstack")
class Zone(Kind):
    """A DNS zone."""

    PATH, MANY, UPDATE = "/zones", "zones", "PATCH"
    DESCRIBED, STAMPED = True, ("description",)
    ADMIN_QUERY = {"all_projects": "true"}
    READY, DELETE_TIMEOUT = ("ACTIVE",), DELETION_TIMEOUT
    BUSY = (400, 409)  # until its subzones are gone

    @classmethod
    def deletion_failed(cls, record: Record) -> bool:
        return cls.state(record) == "ERROR"

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        if entry.data["project"] != api.clients.session.project_id:
            api = _AcrossProjects(api.clients, api.service)

        def send() -> None:
            api.request("DELETE", self.url(entry.id), headers={"X-Designate-Delete-Shares": "true"})

        api.delete(Zone, entry.id, send=send)


class _AcrossProjects(Api):
    """Unless an admin asks for this, another project's zone is not found."""

    def request(self, method: str, path: str, **options: Any) -> http.Response:
        options["headers"] = {**options.get("headers", {}), "X-Auth-All-Projects": "true"}
        return super().request(method, path, **options)


@configure("designate", types=["dns"], root="v2")
class Designate(Api):
    """Designate: zones and record sets."""

    @atomic.action_timer("designate.create_zone")
    def create_zone(self, **fields: Any) -> Record:
        """Returns once the name servers have it."""
        return self._create_under("name.", Zone, {"email": "hostmaster@example.com", **fields})

    @atomic.action_timer("designate.list_zones")
    def list_zones(self, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Zone, only=only)

    @atomic.action_timer("designate.delete_zone")
    def delete_zone(self, id: str) -> None:
        self.delete(Zone, id)

    @atomic.action_timer("designate.create_recordset")
    def create_recordset(self, zone: Record, **fields: Any) -> Record:
        """Returns once it is accepted: Designate sends changes to its name servers in batches."""
        body = {"type": "A", "records": ["192.0.2.1"], **fields}
        return self._create_under(zone["name"], Recordset, body, {"zone": zone["id"]})

    @atomic.action_timer("designate.list_recordsets")
    def list_recordsets(self, zone_id: str, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Recordset, parents={"zone": zone_id}, only=only)

    @atomic.action_timer("designate.delete_recordset")
    def delete_recordset(self, zone_id: str, id: str) -> None:
        self.delete(Recordset, id, {"zone": zone_id})

    def _create_under(
        self, domain: str, kind: type[Kind], body: Record, parents: Parents = None
    ) -> Record:
        """Unless it has a name, it gets a random one without underscores, which Neutron refuses."""
        if "name" in body:
            return self.create(kind, body, parents)
        label = self.clients.owner.generate_random_name().replace("_", "-")
        return self.create(kind, {"name": f"{label}.{domain}", **body}, parents, mark="name")
