"""Barbican: secrets."""

from pacenote import atomic
from pacenote.openstack.api.base import Api, Record


class Barbican(Api):
    @atomic.action_timer("barbican.list_secrets")
    def list_secrets(self) -> list[Record]:
        return [secret for page in self.pages("/secrets", "secrets") for secret in page]
