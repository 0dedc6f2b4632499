"""Scenarios on Magnum's clusters and their templates."""

from typing import Annotated, Any, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Amount, Count
from ..service import Record, given
from ..service.magnum import Listing
from . import OpenStackScenario
from .clients_only import configure


class ClusterFields(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]
    """Other keys go to Magnum too."""

    master_count: Annotated[Count, Field(description="How many control plane nodes.")]
    labels: Annotated[Record | None, Field(description="In place of the template's labels.")]


class _List(OpenStackScenario):
    def require_own(self, key: str, listing: list[Record], options: Listing) -> None:
        """What a context has made must be in a listing that is whole."""
        own = self.context["tenant"].get(key)
        if own and not (options.get("limit") or options.get("marker")):
            self.require_listed([own], listing, "uuid")


@configure("MagnumClusterTemplates.list_cluster_templates", services=["magnum"])
class ListClusterTemplates(_List):
    def run(self, **options: Unpack[Listing]) -> None:
        """List cluster templates."""
        templates = self.clients.magnum.list_cluster_templates(**options)
        self.require_own("cluster_template", templates, options)


@configure("MagnumClusters.list_clusters", services=["magnum"])
class ListClusters(_List):
    def run(self, **options: Unpack[Listing]) -> None:
        """List clusters."""
        self.require_own("cluster", self.clients.magnum.list_clusters(**options), options)


@validation.add("restricted_parameters", param_names=["name", "keypair"])
@validation.add(
    "required_param_or_context", param_name="cluster_template_uuid", ctx_name="cluster_templates"
)
@configure("MagnumClusters.create_and_list_clusters", services=["magnum", "nova"])
class CreateAndListClusters(OpenStackScenario):
    def run(
        self,
        node_count: Amount,
        cluster_template_uuid: str | None = None,
        **fields: Unpack[ClusterFields],
    ) -> None:
        """Create a key pair and a cluster, and find the cluster in the list.

        :param node_count: how many worker nodes
        :param cluster_template_uuid: by default, the one from the cluster_templates context
        """
        magnum = self.clients.magnum
        template = cluster_template_uuid or self.context["tenant"]["cluster_template"]
        keypair = magnum.new_keypair()
        cluster = magnum.create_cluster(template, node_count, given(keypair=keypair, **fields))
        self.require_listed([cluster["uuid"]], magnum.list_clusters(), "uuid")
