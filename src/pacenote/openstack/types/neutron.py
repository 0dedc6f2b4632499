"""Networks, subnets, routers and security groups, by name."""

from collections.abc import Iterable
from typing import Any

from pacenote import ledger, types

from ..cleanup import side_effects
from ..cloud import Clients
from ..service import Kind, Record, ignoring
from ..service.neutron import EXTERNAL
from ..service.neutron_kinds import Network, Router, SecurityGroup, Subnet
from . import OpenStackLookup, configure, unusable

_SHARED = {"shared": True}


class _NeutronLookup(OpenStackLookup):
    SCOPE, NARROWS = "project", True

    def candidate(self, record: Record) -> types.Candidate:
        return types.Candidate(id=record["id"], name=record["name"], owner=record.get("project_id"))


def _listed(clients: Clients, kind: type[Kind], query: types.Query, **more: Any) -> list[Record]:
    """What the query asks for. Unless ``more`` narrows it, an admin gets every project's."""
    if query.everything:
        return clients.neutron.list_all(kind, more)
    filters = {"name": query.names, "id": query.ids}
    return [
        record
        for key, values in filters.items()
        if values
        for record in clients.neutron.list_all(kind, {key: values, **more})
    ]


@configure("neutron_network", clients_only=True)
class NeutronNetwork(_NeutronLookup):
    """A Neutron network, as each project sees it. A project's own wins over a shared one."""

    NOUN = "network"
    KNOWN_TO_CONTEXTS = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return _listed(clients, Network, query)

    def is_public(self, record: Record) -> bool:
        return bool(record.get("shared") or record.get("router:external"))


@configure("neutron_external_network", clients_only=True)
class NeutronExternalNetwork(NeutronNetwork):
    """An external network, for gateways and floating IPs. Others of its name are passed over."""

    NOUN = "external network"
    KNOWN_TO_CONTEXTS = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return [each for each in super().fetch(clients, query) if each.get("router:external")]


@configure("neutron_subnet", clients_only=True)
class NeutronSubnet(_NeutronLookup):
    """A subnet of each project's, or of a shared or external network. A project's own wins."""

    NOUN = "subnet"
    KNOWN_TO_CONTEXTS = True

    def listing(self, view: types.View, query: types.Query) -> Iterable[Record]:
        clients = Clients.of(view.identity)
        project = None if view.stand_in else clients.session.project_id
        subnets = _listed(clients, Subnet, query)
        if all(each["project_id"] == project for each in subnets):
            return subnets
        # An admin is shown them all, and only their networks tell which the project can use.
        filters: list[dict[str, Any]] = [_SHARED, EXTERNAL]
        if project:
            filters.append({"project_id": project})
        usable = {
            network["id"]
            for which in filters
            for network in clients.neutron.list_all(Network, which, only=("id",))
        }
        return [it for it in subnets if it["project_id"] == project or it["network_id"] in usable]


@configure("neutron_router", clients_only=True)
class NeutronRouter(_NeutronLookup):
    """One of each project's own routers."""

    NOUN = "router"
    KNOWN_TO_CONTEXTS = PRIVATE = True

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return _listed(clients, Router, query, project_id=clients.session.project_id)

    def candidate(self, record: Record) -> types.Candidate:
        reason = unusable(Router, record)
        return types.Candidate(id=record["id"], name=record["name"], unusable=reason)


@configure("neutron_security_group", clients_only=True)
class NeutronSecurityGroup(_NeutronLookup):
    """A security group of each project's, such as ``default``, or else one shared with it."""

    NOUN = "security group"
    KNOWN_TO_CONTEXTS = True

    def provides(self, context: str, config: Any, matcher: types.Matcher) -> bool | None:
        is_users = context.partition("@")[0] == "users"
        if is_users and matcher.accepts("default") and self.for_temporary_users():
            return True  # Neutron gives one to each project
        return super().provides(context, config, matcher)

    def listing(self, view: types.View, query: types.Query) -> Iterable[Record]:
        clients, groups = Clients.of(view.identity), []
        if self._context.get("temporary_users"):
            # A project's first listing creates its default group, which cleanup must look for.
            side_effects.note(ledger.Ledger(self._context), clients, "neutron")
        if not view.stand_in:
            groups += _listed(clients, SecurityGroup, query, project_id=clients.session.project_id)
        with ignoring(400):  # an older Neutron refuses this filter, or else ignores it
            shared = _listed(clients, SecurityGroup, query, **_SHARED)
            groups += [each for each in shared if each.get("shared")]
        return groups
