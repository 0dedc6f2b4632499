"""Magnum's cluster templates and clusters."""

from typing import Annotated, Any, Required

from typing_extensions import TypedDict

from pacenote import types, validation
from pacenote.typeutils import Field

from ..arguments import Count, ExternalNetwork, Flavor, Image, Network
from ..cloud import Clients
from ..service import Record
from . import OpenStackContext, configure

_PAIR = r"[^=,]+=[^,]*"
Pairs = Annotated[str, Field(pattern=rf"^({_PAIR}(,{_PAIR})*)?$")]


class TemplateConfig(TypedDict, total=False, closed=True):
    coe: Required[Annotated[str, Field(description="The orchestrator, such as kubernetes.")]]
    image_id: Required[Annotated[Image, Field(description="An image that has an os_distro.")]]
    external_network_id: Required[Annotated[ExternalNetwork, Field(description="For the router.")]]
    flavor_id: Annotated[Flavor, Field(description="Of the worker nodes.")]
    master_flavor_id: Annotated[Flavor, Field(description="Of the control plane's nodes.")]
    fixed_network: Annotated[Network, Field(description="In place of a new one for each cluster.")]
    fixed_subnet: Annotated[str, Field(description="The name or id of that network's subnet.")]
    labels: Annotated[Record | Pairs, Field(description="For the driver: a mapping, or a=1,b=2.")]
    dns_nameserver: Annotated[str, Field(description="The nodes' name server.")]
    docker_volume_size: Annotated[int, Field(description="GiB for containers, on each node.")]
    docker_storage_driver: Annotated[str, Field(description="Such as overlay2.")]
    network_driver: Annotated[str, Field(description="Such as calico or flannel.")]
    volume_driver: Annotated[str, Field(description="Such as cinder.")]
    server_type: Annotated[str, Field(description="vm or bm.")]
    http_proxy: Annotated[str, Field(description="The nodes' proxy for HTTP.")]
    https_proxy: Annotated[str, Field(description="The nodes' proxy for HTTPS.")]
    no_proxy: Annotated[str, Field(description="The hosts that they reach directly.")]
    tls_disabled: Annotated[bool, Field(description="Serve the cluster's API without TLS.")]
    public: Annotated[bool, Field(description="Show it to all projects, as only an admin may.")]
    registry_enabled: Annotated[bool, Field(description="Run an image registry.")]
    master_lb_enabled: Annotated[bool, Field(description="Balance load over the control plane.")]
    floating_ip_enabled: Annotated[bool, Field(description="Give each node a floating IP.")]


class ClustersConfig(TypedDict, total=False, closed=True):
    cluster_template_uuid: Annotated[
        str, Field(description="By default, the one from the cluster_templates context.")
    ]
    node_count: Annotated[Count, Field(description="How many worker nodes.")]


class _OneInEach(OpenStackContext):
    def create_one_in_projects(self, key: str) -> None:
        self.create_in_projects(key, 1, self.create)
        for project in self.context["tenants"].values():
            (project[key],) = project[key]

    def create(self, clients: Clients, project: Record) -> str:
        raise NotImplementedError


@configure("cluster_templates", order=470, services=["magnum"], clients_only=True)
class ClusterTemplates(_OneInEach):
    """Create a cluster template in each project. Its id is the project's ``cluster_template``."""

    PROVIDES, RANDOM_NAMES, PER_PROJECT = (), True, True
    config: TemplateConfig

    def setup(self) -> None:
        self.create_one_in_projects("cluster_template")

    def create(self, clients: Clients, project: Record) -> str:
        fields = dict(types.for_project(self.config, project["id"]))
        if isinstance(labels := fields.get("labels"), str):
            fields["labels"] = dict(pair.split("=", 1) for pair in labels.split(",") if pair)
        return str(clients.magnum.create_cluster_template(fields)["uuid"])


@validation.configure(name="has_cluster_template", platform="openstack")
class HasClusterTemplate(validation.Validator):
    """The config names a cluster template, or the workload has a context that makes one."""

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        contexts = {name.partition("@")[0] for name in config["contexts"]}
        if "cluster_template_uuid" not in plugin_cfg and "cluster_templates" not in contexts:
            hint = "Add the cluster_templates context, or give cluster_template_uuid."
            self.fail("A cluster needs a template.", hint=hint)


@validation.add("has_cluster_template")
@configure("clusters", order=480, services=["magnum", "nova"], clients_only=True)
class Clusters(_OneInEach):
    """Create a key pair and a cluster in each project. Its id is the project's ``cluster``."""

    PROVIDES, RANDOM_NAMES = (), True
    config: ClustersConfig
    DEFAULT_CONFIG = {"node_count": 1}

    def setup(self) -> None:
        self.create_one_in_projects("cluster")

    def create(self, clients: Clients, project: Record) -> str:
        template = self.config.get("cluster_template_uuid") or project["cluster_template"]
        fields = {"keypair": clients.magnum.new_keypair()}
        return str(
            clients.magnum.create_cluster(template, self.config["node_count"], fields)["uuid"]
        )
