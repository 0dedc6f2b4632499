"""Scenarios on Gnocchi's metrics, resources, policies and status."""

from typing import Annotated

from pacenote.typeutils import Field

from ..arguments import Amount
from ..service import Record
from . import OpenStackScenario
from .clients_only import configure

Definition = Annotated[
    list[Record] | None,
    Field(description="Its granularities and timespans. By default, each second for an hour."),
]
Methods = Annotated[list[str] | None, Field(description="Such as mean; by default Gnocchi's.")]
Pattern = Annotated[str, Field(description="The names of the metrics that the rule is for.")]
Policy = Annotated[str, Field(description="An archive policy that exists.")]
ResourceId = Annotated[str | None, Field(description="An existing resource that gets the metric.")]
Unit = Annotated[str | None, Field(description="The metric's unit.")]
TypeName = Annotated[str, Field(description="A resource type with no required attributes.")]
Attributes = Annotated[
    dict[str, Record] | None, Field(description="For each name, its type and whether required.")
]

_SERVICES = ["gnocchi"]
_DEFINITION = [{"granularity": "0:00:01", "timespan": "1:00:00"}]


@configure("Gnocchi.get_status", services=_SERVICES, admin=True)
class GetStatus(OpenStackScenario):
    def run(self, detailed: bool = False) -> None:
        """Ask how many measures wait to be processed.

        :param detailed: ask for each metric's count
        """
        status = self.admin_clients.gnocchi.get_status(detailed=detailed)
        self.assertIn("summary", status.get("storage", ()))


@configure("Gnocchi.list_capabilities", services=_SERVICES)
class ListCapabilities(OpenStackScenario):
    def run(self) -> None:
        """List the aggregation methods."""
        self.assertIn("aggregation_methods", self.clients.gnocchi.list_capabilities())


@configure("GnocchiArchivePolicy.list_archive_policy", services=_SERVICES)
class ListArchivePolicies(OpenStackScenario):
    def run(self) -> None:
        """List the archive policies."""
        self.clients.gnocchi.list_archive_policies()


@configure("GnocchiArchivePolicy.create_archive_policy", services=_SERVICES, admin=True)
class CreateArchivePolicy(OpenStackScenario):
    def run(self, definition: Definition = None, aggregation_methods: Methods = None) -> None:
        """Create an archive policy."""
        gnocchi = self.admin_clients.gnocchi
        gnocchi.create_archive_policy(definition or _DEFINITION, aggregation_methods)


@configure("GnocchiArchivePolicy.create_delete_archive_policy", services=_SERVICES, admin=True)
class CreateAndDeleteArchivePolicy(OpenStackScenario):
    def run(self, definition: Definition = None, aggregation_methods: Methods = None) -> None:
        """Create an archive policy, then delete it."""
        gnocchi = self.admin_clients.gnocchi
        policy = gnocchi.create_archive_policy(definition or _DEFINITION, aggregation_methods)
        gnocchi.delete_archive_policy(policy["name"])


@configure("GnocchiArchivePolicyRule.list_archive_policy_rule", services=_SERVICES)
class ListRules(OpenStackScenario):
    def run(self) -> None:
        """List the archive policy rules."""
        self.clients.gnocchi.list_archive_policy_rules()


@configure("GnocchiArchivePolicyRule.create_archive_policy_rule", services=_SERVICES, admin=True)
class CreateRule(OpenStackScenario):
    def run(self, metric_pattern: Pattern = "cpu_*", archive_policy_name: Policy = "low") -> None:
        """Create an archive policy rule. Until cleanup, it applies to the whole cloud."""
        self.admin_clients.gnocchi.create_archive_policy_rule(metric_pattern, archive_policy_name)


@configure(
    "GnocchiArchivePolicyRule.create_delete_archive_policy_rule", services=_SERVICES, admin=True
)
class CreateAndDeleteRule(OpenStackScenario):
    def run(self, metric_pattern: Pattern = "cpu_*", archive_policy_name: Policy = "low") -> None:
        """Create an archive policy rule, then delete it."""
        gnocchi = self.admin_clients.gnocchi
        rule = gnocchi.create_archive_policy_rule(metric_pattern, archive_policy_name)
        gnocchi.delete_archive_policy_rule(rule["name"])


@configure("GnocchiMetric.list_metric", services=_SERVICES)
class ListMetrics(OpenStackScenario):
    def run(self, limit: Amount | None = None) -> None:
        """List metrics.

        :param limit: the most to list; by default all
        """
        self.clients.gnocchi.list_metrics(int(limit or 0), only=("id",))


@configure("GnocchiMetric.create_metric", services=_SERVICES)
class CreateMetric(OpenStackScenario):
    def run(
        self, archive_policy_name: Policy = "low", resource_id: ResourceId = None, unit: Unit = None
    ) -> None:
        """Create a metric."""
        self.clients.gnocchi.create_metric(archive_policy_name, resource_id, unit)


@configure("GnocchiMetric.create_delete_metric", services=_SERVICES)
class CreateAndDeleteMetric(OpenStackScenario):
    def run(
        self, archive_policy_name: Policy = "low", resource_id: ResourceId = None, unit: Unit = None
    ) -> None:
        """Create a metric, then delete it."""
        gnocchi = self.clients.gnocchi
        gnocchi.delete_metric(gnocchi.create_metric(archive_policy_name, resource_id, unit)["id"])


@configure("GnocchiResource.create_resource", services=_SERVICES)
class CreateResource(OpenStackScenario):
    def run(self, resource_type: TypeName = "generic") -> None:
        """Create a resource."""
        self.assertEqual(self.clients.gnocchi.create_resource(resource_type)["type"], resource_type)


@configure("GnocchiResource.create_delete_resource", services=_SERVICES)
class CreateAndDeleteResource(OpenStackScenario):
    def run(self, resource_type: TypeName = "generic") -> None:
        """Create a resource, then delete it."""
        gnocchi = self.clients.gnocchi
        gnocchi.delete_resource(gnocchi.create_resource(resource_type)["id"])


@configure("GnocchiResourceType.list_resource_type", services=_SERVICES)
class ListResourceTypes(OpenStackScenario):
    def run(self) -> None:
        """List the resource types, among which must be the generic one."""
        self.require_listed(["generic"], self.clients.gnocchi.list_resource_types(), "name")


@configure("GnocchiResourceType.create_resource_type", services=_SERVICES, admin=True)
class CreateResourceType(OpenStackScenario):
    def run(self, attributes: Attributes = None) -> None:
        """Create a resource type."""
        created = self.admin_clients.gnocchi.create_resource_type(attributes)
        self.assertEqual(set(created["attributes"]), set(attributes or ()))


@configure("GnocchiResourceType.create_delete_resource_type", services=_SERVICES, admin=True)
class CreateAndDeleteResourceType(OpenStackScenario):
    def run(self, attributes: Attributes = None) -> None:
        """Create a resource type, then delete it."""
        gnocchi = self.admin_clients.gnocchi
        gnocchi.delete_resource_type(gnocchi.create_resource_type(attributes)["name"])
