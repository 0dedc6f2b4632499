"""Scenarios on quotas. The hidden context ``restore_quotas`` puts back what they change."""

import random
from typing import Annotated, Any

from pacenote.typeutils import Field

from ..service.quotas import QuotaApi
from . import OpenStackScenario
from .clients_only import configure

_RESOURCES = {
    "nova": (
        "instances",
        "cores",
        "ram",
        "key_pairs",
        "metadata_items",
        "injected_files",
        "injected_file_content_bytes",
        "injected_file_path_bytes",
    ),
    "cinder": ("volumes", "snapshots", "gigabytes"),
    "neutron": (
        "network",
        "subnet",
        "port",
        "router",
        "floatingip",
        "security_group",
        "security_group_rule",
    ),
}

MaxQuota = Annotated[int, Field(ge=-1, description="The highest limit to choose; -1 lifts them.")]


def _changing(service: str) -> dict[str, Any]:
    return {"context": {"restore_quotas@openstack": service}, "services": [service], "admin": True}


class QuotaScenario(OpenStackScenario):
    def read(self, service: str) -> None:
        limits = QuotaApi(self.admin_clients, service).get_quotas(self.context["tenant"]["id"])
        self.assertIn(_RESOURCES[service][0], limits)

    def change(self, service: str, highest: int) -> None:
        """Random limits, but none below what is in use, which the service would refuse."""
        project = self.context["tenant"]
        usage = project["quota_usage"]
        limits = {
            key: -1 if highest == -1 else random.randint(usage[key], max(usage[key], highest))
            for key in _RESOURCES[service]
            if key in usage
        }
        answer = QuotaApi(self.admin_clients, service).update_quotas(project["id"], limits)
        # The values may be those of another iteration on the same project by now.
        self.assertIsSubset(limits, answer)

    def reset(self, service: str) -> None:
        QuotaApi(self.admin_clients, service).delete_quotas(self.context["tenant"]["id"])


@configure("Quotas.nova_get", services=["nova"], admin=True)
class NovaGet(QuotaScenario):
    def run(self) -> None:
        """Read a project's quotas in Nova."""
        self.read("nova")


@configure("Quotas.nova_update", **_changing("nova"))
class NovaUpdate(QuotaScenario):
    def run(self, max_quota: MaxQuota = 1024) -> None:
        """Set a project's quotas in Nova to random limits."""
        self.change("nova", max_quota)


@configure("Quotas.nova_update_and_delete", **_changing("nova"))
class NovaUpdateAndDelete(QuotaScenario):
    def run(self, max_quota: MaxQuota = 1024) -> None:
        """Set a project's quotas in Nova to random limits, then reset them.

        Nova may answer 500 if two iterations do this to one project at the same moment.
        """
        self.change("nova", max_quota)
        self.reset("nova")


@configure("Quotas.cinder_get", services=["cinder"], admin=True)
class CinderGet(QuotaScenario):
    def run(self) -> None:
        """Read a project's quotas in Cinder."""
        self.read("cinder")


@configure("Quotas.cinder_update", **_changing("cinder"))
class CinderUpdate(QuotaScenario):
    def run(self, max_quota: MaxQuota = 1024) -> None:
        """Set a project's quotas in Cinder to random limits."""
        self.change("cinder", max_quota)


@configure("Quotas.cinder_update_and_delete", **_changing("cinder"))
class CinderUpdateAndDelete(QuotaScenario):
    def run(self, max_quota: MaxQuota = 1024) -> None:
        """Set a project's quotas in Cinder to random limits, then reset them."""
        self.change("cinder", max_quota)
        self.reset("cinder")


@configure("Quotas.neutron_update", **_changing("neutron"))
class NeutronUpdate(QuotaScenario):
    def run(self, max_quota: MaxQuota = 1024) -> None:
        """Set a project's quotas in Neutron to random limits."""
        self.change("neutron", max_quota)
