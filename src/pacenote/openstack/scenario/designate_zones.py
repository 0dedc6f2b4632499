"""Scenarios on DNS zones and record sets."""

from pacenote import validation

from ..arguments import Amount
from . import OpenStackScenario
from .clients_only import configure


@configure("DesignateBasic.create_and_list_zones", services=["designate"])
class CreateAndListZones(OpenStackScenario):
    def run(self) -> None:
        """Create a zone, then list the project's zones."""
        zone = self.clients.designate.create_zone()
        self.require_listed([zone["id"]], self.clients.designate.list_zones(only=("id",)))


@configure("DesignateBasic.create_and_delete_zone", services=["designate"])
class CreateAndDeleteZone(OpenStackScenario):
    def run(self) -> None:
        """Create a zone, then delete it."""
        self.clients.designate.delete_zone(self.clients.designate.create_zone()["id"])


@configure("DesignateBasic.list_zones", services=["designate"])
class ListZones(OpenStackScenario):
    def run(self) -> None:
        """List the project's zones."""
        expected = [zone["id"] for zone in self.context["tenant"].get("zones", ())]
        self.require_listed(expected, self.clients.designate.list_zones(only=("id",)))


@configure("DesignateBasic.list_recordsets", services=["designate"])
class ListRecordsets(OpenStackScenario):
    def run(self, zone_id: str) -> None:
        """List the record sets of a zone.

        :param zone_id: a zone that the users can see
        """
        self.clients.designate.list_recordsets(zone_id, only=("id",))


@validation.add_default("required_contexts", contexts=["zones"])
class _RecordsetScenario(OpenStackScenario):
    def create_recordsets(self, count: int) -> tuple[str, list[str]]:
        """The ids of one of the context's zones, and of the new record sets in it."""
        zones = self.context["tenant"]["zones"]
        zone = zones[self.context["iteration"] % len(zones)]
        self.clients.created.add(zone["id"])  # the run made it, so they need no ledger entries
        create = self.clients.designate.create_recordset
        return zone["id"], [create(zone)["id"] for _ in range(count)]


@configure("DesignateBasic.create_and_delete_recordsets", services=["designate"])
class CreateAndDeleteRecordsets(_RecordsetScenario):
    def run(self, recordsets_per_zone: Amount = 5) -> None:
        """Create record sets in a zone, then delete them.

        :param recordsets_per_zone: how many
        """
        zone, ids = self.create_recordsets(recordsets_per_zone)
        for id in ids:
            self.clients.designate.delete_recordset(zone, id)


@configure("DesignateBasic.create_and_list_recordsets", services=["designate"])
class CreateAndListRecordsets(_RecordsetScenario):
    def run(self, recordsets_per_zone: Amount = 5) -> None:
        """Create record sets in a zone, then list all that it has.

        :param recordsets_per_zone: how many
        """
        zone, ids = self.create_recordsets(recordsets_per_zone)
        listed = self.clients.designate.list_recordsets(zone, only=("id", "status"))
        self.require_listed(ids, listed)
        failed = [each["id"] for each in listed if each["status"] == "ERROR" and each["id"] in ids]
        self.assertFalse(failed, "These record sets are in ERROR.")
