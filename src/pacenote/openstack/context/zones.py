"""DNS zones in each project."""

from typing import Annotated, Any

from typing_extensions import TypedDict

from pacenote import types, validation
from pacenote.typeutils import Field

from ..arguments import Count
from ..service import Record
from ..validators import RequiredNeutronExtensions
from . import OpenStackContext, configure


class ZonesConfig(TypedDict, total=False, closed=True):
    zones_per_tenant: Annotated[Count, Field(description="How many in each project.")]
    set_zone_in_network: Annotated[
        bool, Field(description="Make the first zone the DNS domain of the first network.")
    ]


@validation.configure(name="zone_can_be_set_in_network", platform="openstack")
class ZoneCanBeSetInNetwork(validation.Validator):
    """``set_zone_in_network`` has a network of the run's own, and Neutron's DNS integration."""

    PHASE = "env"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if not plugin_cfg.get("set_zone_in_network"):
            return
        contexts = context["config"]
        if "network@openstack" not in contexts or "existing_network@openstack" in contexts:
            self.fail(
                "set_zone_in_network changes a network, which must be one that the run creates.",
                hint="Use the network context, without existing_network.",
            )
        extension = RequiredNeutronExtensions("dns-integration")
        extension.validate(context, config, plugin_cls, plugin_cfg)


@validation.add("zone_can_be_set_in_network")
@configure("zones", order=600, services=["designate"], clients_only=True)
class Zones(OpenStackContext):
    """Create DNS zones in each project. Their records are the project's ``zones``."""

    config: ZonesConfig
    DEFAULT_CONFIG = {"zones_per_tenant": 1, "set_zone_in_network": False}

    def provides(self, resource_type: str, matcher: types.Matcher) -> bool | None:
        # No built-in type finds zones. RANDOM_NAMES would not do: theirs are made fit for DNS.
        return False

    def setup(self) -> None:
        count = int(self.config["zones_per_tenant"])
        self.create_in_projects("zones", count, lambda clients, _: clients.designate.create_zone())
        if self.config["set_zone_in_network"]:
            self.for_each(self._set_domain, list(self._iterate_per_tenants()), label="networks")

    def _set_domain(self, job: tuple[Record, str]) -> None:
        user, project = job[0], self.context["tenants"][job[1]]
        network, changes = project["networks"][0], {"dns_domain": project["zones"][0]["name"]}
        self.clients_of(user).neutron.update_network(network["id"], changes)
        network.update(changes)
