"""Heat: stacks."""

from pacenote import atomic
from pacenote.openstack.api.base import Api, Record


class Heat(Api):
    @atomic.action_timer("heat.list_stacks")
    def list_stacks(self) -> list[Record]:
        return [stack for page in self.pages("/stacks", "stacks") for stack in page]
