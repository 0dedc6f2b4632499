"""Swift: containers."""

from pacenote import atomic
from pacenote.openstack.api.base import Api, Record


class Swift(Api):
    @atomic.action_timer("swift.list_containers")
    def list_containers(self) -> list[Record]:
        return self.entries("")

    def entries(self, path: str) -> list[Record]:
        """All of an account's or a container's listing, which has no links between its pages."""
        found: list[Record] = []
        while True:
            query = {"format": "json", "marker": found[-1]["name"] if found else None}
            response = self.request("GET", path, params=query)
            page = response.json(list[Record]) if response.content else []
            if not page:
                return found
            found += page
