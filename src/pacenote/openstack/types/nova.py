"""Flavors, by name."""

from collections.abc import Iterable

from typing_extensions import TypedDict

from pacenote import types

from ..cloud import Clients
from ..service import Record
from ..service.nova_admin import Flavor
from . import OpenStackLookup, configure


class NumericId(TypedDict):
    """:param id: its id, written as a number"""

    id: int


@configure("nova_flavor", clients_only=True)
class NovaFlavor(OpenStackLookup):
    """A Nova flavor, as each project sees it: public, or private and granted to it."""

    SPEC = str | types.LookupSpec | NumericId
    NOUN = "flavor"

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.nova.list_all(Flavor)

    def is_public(self, record: Record) -> bool:
        return bool(record.get("os-flavor-access:is_public", True))

    def candidate(self, record: Record) -> types.Candidate:
        unusable = "disabled" if record.get("OS-FLV-DISABLED:disabled") else ""
        return types.Candidate(id=record["id"], name=record["name"], unusable=unusable)
