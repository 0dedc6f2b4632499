"""Share types, by name."""

from collections.abc import Iterable

from pacenote import types

from ..cloud import Clients
from ..service import Record
from . import OpenStackLookup, configure


@configure("manila_share_type", clients_only=True)
class ManilaShareType(OpenStackLookup):
    """A Manila share type, as each project sees it: public, or private and granted to it."""

    NOUN, SCOPE = "share type", "project"
    KNOWN_TO_CONTEXTS = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.manila.list_share_types()

    def is_public(self, record: Record) -> bool:
        return bool(record.get("share_type_access:is_public", True))
