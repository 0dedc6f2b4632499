"""Flavors, key pairs, servers and availability zones, by name."""

from collections.abc import Iterable

from typing_extensions import TypedDict

from pacenote import types

from ..cloud import Clients
from ..service import Record
from ..service.nova_admin import Flavor
from ..service.nova_servers import Server
from . import OpenStackLookup, configure, unusable


class NumericId(TypedDict):
    """:param id: its id, written as a number"""

    id: int


@configure("nova_flavor", clients_only=True)
class NovaFlavor(OpenStackLookup):
    """A Nova flavor, as each project sees it: public, or private and granted to it."""

    SPEC = str | types.LookupSpec | NumericId
    NOUN, SCOPE = "flavor", "project"
    KNOWN_TO_CONTEXTS = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.nova.list_all(Flavor)

    def is_public(self, record: Record) -> bool:
        return bool(record.get("os-flavor-access:is_public", True))

    def candidate(self, record: Record) -> types.Candidate:
        reason = "disabled" if record.get("OS-FLV-DISABLED:disabled") else ""
        return types.Candidate(id=record["id"], name=record["name"], unusable=reason)


@configure("nova_keypair", clients_only=True)
class NovaKeypair(OpenStackLookup):
    """One of each user's own key pairs. The value is its name, which is what Nova takes."""

    NOUN = "key pair"
    KNOWN_TO_CONTEXTS = PRIVATE = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.nova.list_keypairs()

    def candidate(self, record: Record) -> types.Candidate:
        return types.Candidate(id=record["name"], name=record["name"])


@configure("nova_server", clients_only=True)
class NovaServer(OpenStackLookup):
    """One of each project's own servers."""

    NOUN, SCOPE = "server", "project"
    KNOWN_TO_CONTEXTS = PRIVATE = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        # Without all_tenants, an admin too gets only its own project's.
        return clients.nova.list_all(Server)

    def candidate(self, record: Record) -> types.Candidate:
        deleting = record.get("OS-EXT-STS:task_state") in ("deleting", "soft-deleting")
        reason = "being deleted" if deleting else unusable(Server, record)
        # A server in a cell that is down is listed without its name.
        return types.Candidate(id=record["id"], name=record.get("name"), unusable=reason)


@configure("nova_availability_zone", clients_only=True)
class NovaAvailabilityZone(OpenStackLookup):
    """An availability zone of Nova. The value is its name."""

    NOUN, SCOPE = "availability zone", "workload"
    KNOWN_TO_CONTEXTS = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.nova.list_availability_zones(detailed=False)

    def candidate(self, record: Record) -> types.Candidate:
        name, reason = record["zoneName"], "" if record["zoneState"]["available"] else "unavailable"
        return types.Candidate(id=name, name=name, unusable=reason)
