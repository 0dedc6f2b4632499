"""A security group that lets traffic reach the workload's servers."""

from ..service import Record
from . import OpenStackContext, configure

_RULES = [
    {"direction": "ingress", "ethertype": family, "protocol": protocol}
    for family, icmp in (("IPv4", "icmp"), ("IPv6", "ipv6-icmp"))
    for protocol in ("tcp", "udp", icmp)
]


@configure("allow_ssh", order=320, services=["neutron"], clients_only=True)
class AllowSsh(OpenStackContext):
    """Create a security group in each project that lets in all TCP, UDP and ICMP, from anywhere.

    It is each user's ``secgroup``, and the workload's servers join it. No other group is changed.
    """

    PROVIDES, RANDOM_NAMES = ("neutron_security_group",), True

    def setup(self) -> None:
        users = self.context["users"]
        if "security-group" not in self.clients_of(users[0]).neutron.extensions():
            return  # then nothing is filtered

        def create(job: tuple[Record, str]) -> tuple[str, Record]:
            neutron = self.clients_of(job[0]).neutron
            group = neutron.create_security_group()
            group["security_group_rules"] += neutron.create_security_group_rules(
                group["id"], _RULES
            )
            return job[1], group

        groups = dict(self.for_each(create, self._iterate_per_tenants(), label="security groups"))
        for user in users:
            user["secgroup"] = groups[user["tenant_id"]]
