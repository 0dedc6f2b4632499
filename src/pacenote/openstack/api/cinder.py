"""Cinder: volumes."""

from pacenote import atomic, ledger
from pacenote.openstack.api.base import Api, Record
from pacenote.openstack.kinds import Kind
from pacenote.openstack.waiting import timeout


@ledger.configure(name="cinder.volume", order=430, platform="openstack")
class Volume(Kind):
    """A volume."""

    PATH, ONE, MANY, DETAIL = "/volumes", "volume", "volumes", "/detail"
    READY = ("AVAILABLE",)
    READY_TIMEOUT = timeout("cinder_volume_create_timeout", 600, "a volume to be available")
    DELETE_TIMEOUT = timeout("cinder_volume_delete_timeout", 600, "a volume to be deleted")
    BUSY = (400, 409)
    OWNER = "os-vol-tenant-attr:tenant_id"
    ADMIN_QUERY = {"all_tenants": 1}


class Cinder(Api):
    @atomic.action_timer("cinder_v3.list_volumes")
    def list_volumes(self, *, detailed: bool = True) -> list[Record]:
        return self.list_all(Volume, detailed=detailed)
