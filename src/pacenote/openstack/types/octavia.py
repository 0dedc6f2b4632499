"""Octavia's flavors and providers, by name."""

from collections.abc import Iterable

from pacenote import types

from ..cloud import Clients
from ..service import Record
from . import OpenStackLookup, configure


@configure("octavia_flavor", clients_only=True)
class OctaviaFlavor(OpenStackLookup):
    """An enabled flavor of load balancer."""

    NOUN, SCOPE = "load balancer flavor", "workload"
    KNOWN_TO_CONTEXTS = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.octavia.list_flavors()

    def candidate(self, record: Record) -> types.Candidate:
        reason = "" if record["enabled"] else "disabled"
        return types.Candidate(id=record["id"], name=record["name"], unusable=reason)


@configure("octavia_provider", clients_only=True)
class OctaviaProvider(OpenStackLookup):
    """A provider of load balancers, such as amphora or ovn. The value is its name."""

    NOUN, SCOPE = "load balancer provider", "workload"
    KNOWN_TO_CONTEXTS = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.octavia.list_providers()

    def candidate(self, record: Record) -> types.Candidate:
        return types.Candidate(id=record["name"], name=record["name"])
