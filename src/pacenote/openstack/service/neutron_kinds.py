"""Neutron's resources, and what must go before each can be deleted."""

from collections.abc import Iterable, Mapping
from typing import Any

from pacenote import ledger

from . import Api, Kind, Parents, Record, StillInUse, ignoring

_ROUTER_INTERFACES = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)


class _NeutronKind(Kind):
    OWNER_FILTER = "project_id"
    ADMIN_QUERY = {}
    DESCRIBED = True
    STAMPED = ("description", "tags")  # few releases take tags with the create request

    @classmethod
    def stamp_later(cls, api: Api, id: str, stamp: str) -> None:
        api.send("PUT", f"{cls.url(id)}/tags/{stamp}")

    def in_existing_project(self, entry: ledger.Entry) -> bool:
        """There, others may have added to it."""
        return not self.accounts.temporary_project(entry.data["project"])

    def refuse_if_others_attached(
        self, api: Api, entry: ledger.Entry, noun: str, attached: Iterable[Record]
    ) -> None:
        """Refuse to take along what is not the run's."""
        for record in attached:
            stamp = self.stamp_of(api, record)
            named = entry.workload and entry.workload[:8] in record["name"]  # as random names are
            if not (named or (stamp and stamp.task == entry.task)):
                raise StillInUse(
                    f"The {noun} {record['name']!r} ({record['id']}) would go with it, and "
                    "nothing shows that the run made that.",
                    hint=f"Remove the {noun} from it, and run 'task cleanup'.",
                )


@ledger.configure(name="neutron.floating_ip", order=300, platform="openstack")
class FloatingIp(_NeutronKind):
    """A floating IP address."""

    PATH, ONE, MANY = "/floatingips", "floatingip", "floatingips"
    NAME = "description"


@ledger.configure(name="neutron.allocated_topology", order=310, platform="openstack")
class AllocatedTopology(_NeutronKind):
    """The network and router that Neutron makes for a server with ``nics: auto``."""

    PATH = "/auto-allocated-topology/{project}"

    @classmethod
    def url(cls, id: str = "", parents: Parents = None) -> str:
        return super().url("", {"project": id})


@ledger.configure(name="neutron.router", order=320, platform="openstack")
class Router(_NeutronKind):
    """A router."""

    PATH, ONE, MANY = "/routers", "router", "routers"

    def release(self, api: Api, entry: ledger.Entry) -> None:
        query = {"device_id": entry.id, "device_owner": _ROUTER_INTERFACES}
        path = f"{Router.url(entry.id)}/remove_router_interface"
        ports = api.list_all(Port, query)
        if self.in_existing_project(entry):
            # Neutron's own port for a subnet has no name. Detaching any port deletes it.
            brought = (port for port in ports if port["name"] or port.get("description"))
            self.refuse_if_others_attached(api, entry, "port", brought)
        for port in ports:
            with ignoring(404):
                with ignoring(409):
                    api.send("PUT", path, {"port_id": port["id"]})
                    continue
                with ignoring(400):
                    api.update(Router, entry.id, {"routes": []})  # a route holds its interface
                api.send("PUT", path, {"port_id": port["id"]})


@ledger.configure(name="neutron.trunk", order=325, platform="openstack")
class Trunk(_NeutronKind):
    """A trunk. While it exists, none of its ports can be deleted."""

    PATH, ONE, MANY = "/trunks", "trunk", "trunks"


@ledger.configure(name="neutron.port", order=330, platform="openstack")
class Port(_NeutronKind):
    """A port."""

    PATH, ONE, MANY = "/ports", "port", "ports"


@ledger.configure(name="neutron.subnet", order=340, platform="openstack")
class Subnet(_NeutronKind):
    """A subnet."""

    PATH, ONE, MANY = "/subnets", "subnet", "subnets"
    DIES_WITH = "network_id"


@ledger.configure(name="neutron.network", order=350, platform="openstack")
class Network(_NeutronKind):
    """A network."""

    PATH, ONE, MANY = "/networks", "network", "networks"

    def release(self, api: Api, entry: ledger.Entry) -> None:
        if self.in_existing_project(entry):
            self.refuse_if_others_attached(
                api, entry, "subnet", api.list_all(Subnet, {"network_id": entry.id})
            )


@ledger.configure(name="neutron.security_group", order=370, platform="openstack")
class SecurityGroup(_NeutronKind):
    """A security group. Neutron gives each project a default one, which outlives it."""

    PATH, ONE, MANY = "/security-groups", "security_group", "security_groups"
    DELETED_BY_ADMIN = True


@ledger.configure(name="neutron.security_group_rule", order=360, platform="openstack")
class SecurityGroupRule(_NeutronKind):
    """A rule of a security group."""

    PATH, ONE, MANY = "/security-group-rules", "security_group_rule", "security_group_rules"
    NAME, DIES_WITH = "description", "security_group_id"

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        # When a project is emptied, its rules go with their groups.
        return super().listing(api, query, parents) if cls.NAME in query else []
