"""Volume types, by name."""

from collections.abc import Iterable

from pacenote import types
from pacenote.openstack.api.base import Record
from pacenote.openstack.api.cinder_types import VolumeType
from pacenote.openstack.clients import Clients
from pacenote.openstack.types import OpenStackLookup


@types.configure(name="cinder_volume_type")
class CinderVolumeType(OpenStackLookup):
    """A Cinder volume type, as each project sees it: public, or private and granted to it."""

    NOUN = "volume type"

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        # Cinder ignores or refuses a plain user's filter by name. Without is_public=None, an
        # admin too sees only what its own project may use.
        return clients.cinder.list_all(VolumeType)

    def is_public(self, record: Record) -> bool:
        return bool(record.get("is_public", True))
