"""Watcher: audit_templates."""

from pacenote import atomic
from pacenote.openstack.api.base import Api, Record


class Watcher(Api):
    @atomic.action_timer("watcher.list_audit_templates")
    def list_audit_templates(self) -> list[Record]:
        return [each for page in self.pages("/audit_templates", "audit_templates") for each in page]
