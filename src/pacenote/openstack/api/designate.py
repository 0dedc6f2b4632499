"""Designate: zones."""

from pacenote import atomic
from pacenote.openstack.api.base import Api, Record


class Designate(Api):
    @atomic.action_timer("designate.list_zones")
    def list_zones(self) -> list[Record]:
        return [zone for page in self.pages("/zones", "zones") for zone in page]
