"""Networks, by name."""

from collections.abc import Iterable

from pacenote import types

from ..cloud import Clients
from ..service import Record
from ..service.neutron import Network
from . import OpenStackLookup, configure


@configure("neutron_network", clients_only=True)
class NeutronNetwork(OpenStackLookup):
    """A Neutron network, as each project sees it. A project's own wins over a shared one."""

    NOUN, NARROWS = "network", True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        if query.everything:
            return clients.neutron.list_all(Network)
        filters = {"name": query.names, "id": query.ids}
        return [
            network
            for key, values in filters.items()
            if values
            for network in clients.neutron.list_all(Network, {key: values})
        ]

    def is_public(self, record: Record) -> bool:
        return bool(record.get("shared") or record.get("router:external"))

    def candidate(self, record: Record) -> types.Candidate:
        return types.Candidate(id=record["id"], name=record["name"], owner=record.get("project_id"))


@configure("neutron_external_network", clients_only=True)
class NeutronExternalNetwork(NeutronNetwork):
    """An external network, for gateways and floating IPs. Others of its name are passed over."""

    NOUN = "external network"

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return [each for each in super().fetch(clients, query) if each.get("router:external")]
