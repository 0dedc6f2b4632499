"""Volumes and volume types, by name."""

from collections.abc import Iterable

from pacenote import types

from ..cloud import Clients
from ..service import Record
from ..service.cinder import Volume
from ..service.cinder_types import VolumeType
from . import OpenStackLookup, configure, unusable


@configure("cinder_volume_type", clients_only=True)
class CinderVolumeType(OpenStackLookup):
    """A Cinder volume type, as each project sees it: public, or private and granted to it."""

    NOUN, SCOPE = "volume type", "project"
    KNOWN_TO_CONTEXTS = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        # Cinder ignores or refuses a plain user's filter by name. Without is_public=None, an
        # admin too sees only what its own project may use.
        return clients.cinder.list_all(VolumeType)

    def is_public(self, record: Record) -> bool:
        return bool(record.get("is_public", True))


@configure("cinder_volume", clients_only=True)
class CinderVolume(OpenStackLookup):
    """One of each project's own volumes."""

    NOUN, SCOPE = "volume", "project"
    KNOWN_TO_CONTEXTS = PRIVATE = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        # Without all_tenants, an admin too gets only its own project's.
        return clients.cinder.list_all(Volume)

    def candidate(self, record: Record) -> types.Candidate:
        reason = unusable(Volume, record)
        return types.Candidate(id=record["id"], name=record["name"], unusable=reason)
