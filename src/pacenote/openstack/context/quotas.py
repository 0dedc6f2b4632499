"""Quotas for the length of a workload."""

from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..service import quotas
from ..validators import RequiredServices
from . import OpenStackContext, configure, quota_holds

Limit = Annotated[int, Field(ge=-1)]


class NovaLimits(TypedDict, total=False, closed=True):
    instances: Annotated[Limit, Field(description="Servers.")]
    cores: Annotated[Limit, Field(description="Virtual CPUs.")]
    ram: Annotated[Limit, Field(description="Memory, in MiB.")]
    key_pairs: Annotated[Limit, Field(description="Key pairs of each user.")]
    metadata_items: Annotated[Limit, Field(description="Metadata items of each server.")]
    injected_files: Annotated[Limit, Field(description="Files injected at boot.")]
    injected_file_content_bytes: Annotated[Limit, Field(description="The size of such a file.")]
    injected_file_path_bytes: Annotated[Limit, Field(description="The length of its path.")]
    server_groups: Annotated[Limit, Field(description="Server groups.")]
    server_group_members: Annotated[Limit, Field(description="Servers in each group.")]
    floating_ips: Annotated[Limit, Field(description="Of nova-network.")]
    fixed_ips: Annotated[Limit, Field(description="Of nova-network.")]
    security_groups: Annotated[Limit, Field(description="Of nova-network.")]
    security_group_rules: Annotated[Limit, Field(description="Of nova-network.")]


class CinderLimits(TypedDict, total=False, closed=True):
    volumes: Annotated[Limit, Field(description="Volumes.")]
    snapshots: Annotated[Limit, Field(description="Snapshots.")]
    gigabytes: Annotated[Limit, Field(description="Volumes and snapshots, in GiB.")]
    per_volume_gigabytes: Annotated[Limit, Field(description="The size of one volume.")]
    backups: Annotated[Limit, Field(description="Backups.")]
    backup_gigabytes: Annotated[Limit, Field(description="Backups, in GiB.")]
    groups: Annotated[Limit, Field(description="Volume groups.")]


class NeutronLimits(TypedDict, total=False, closed=True):
    network: Annotated[Limit, Field(description="Networks.")]
    subnet: Annotated[Limit, Field(description="Subnets.")]
    subnetpool: Annotated[Limit, Field(description="Subnet pools.")]
    port: Annotated[Limit, Field(description="Ports.")]
    router: Annotated[Limit, Field(description="Routers.")]
    floatingip: Annotated[Limit, Field(description="Floating IPs.")]
    security_group: Annotated[Limit, Field(description="Security groups.")]
    security_group_rule: Annotated[Limit, Field(description="Their rules.")]
    rbac_policy: Annotated[Limit, Field(description="Sharing policies.")]
    trunk: Annotated[Limit, Field(description="Trunks.")]
    pool: Annotated[Limit, Field(description="Of LBaaS v1.")]
    vip: Annotated[Limit, Field(description="Of LBaaS v1.")]
    health_monitor: Annotated[Limit, Field(description="Of LBaaS v1.")]


class DesignateLimits(TypedDict, total=False, closed=True):
    zones: Annotated[Limit, Field(description="Zones.")]
    zone_recordsets: Annotated[Limit, Field(description="Record sets in each zone.")]
    zone_records: Annotated[Limit, Field(description="Records in each zone.")]
    recordset_records: Annotated[Limit, Field(description="Records in each set.")]
    api_export_size: Annotated[Limit, Field(description="Record sets in an export.")]


class ManilaLimits(TypedDict, total=False, closed=True):
    shares: Annotated[Limit, Field(description="Shares.")]
    gigabytes: Annotated[Limit, Field(description="Shares, in GiB.")]
    snapshots: Annotated[Limit, Field(description="Snapshots.")]
    snapshot_gigabytes: Annotated[Limit, Field(description="Snapshots, in GiB.")]
    share_networks: Annotated[Limit, Field(description="Share networks.")]


class QuotasConfig(TypedDict, total=False, closed=True):
    nova: Annotated[NovaLimits, Field(description="Nova's limits; -1 is none.")]
    cinder: Annotated[CinderLimits, Field(description="Cinder's limits; -1 is none.")]
    neutron: Annotated[NeutronLimits, Field(description="Neutron's limits; -1 is none.")]
    designate: Annotated[DesignateLimits, Field(description="Designate's limits; -1 is none.")]
    manila: Annotated[ManilaLimits, Field(description="Manila's limits; -1 is none.")]


@validation.configure(name="quota_services", platform="openstack")
class QuotaServices(validation.Validator):
    """The cloud has each service whose quotas are to be set."""

    PHASE = "env"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        services = [service for service, limits in plugin_cfg.items() if limits]
        RequiredServices(services).validate(context, config, plugin_cls, plugin_cfg)


@validation.add("quota_services")
@configure("quotas", order=300, admin=True, clients_only=True)
class Quotas(OpenStackContext):
    """Set each project's quotas, and afterwards put back what they were.

    A default becomes a default again. Of runs that overlap on a project, the last restores it.
    """

    PROVIDES = ()
    config: QuotasConfig
    DEFAULT_CONFIG = {}

    def setup(self) -> None:
        config: dict[str, Any] = dict(self.config)
        quota_holds.hold(self, {service: limits for service, limits in config.items() if limits})


@configure("restore_quotas", order=9000, hidden=True, admin=True, clients_only=True)
class RestoreQuotas(OpenStackContext):
    """Put back the quotas that the scenario changes in one service.

    Each project's ``quota_usage`` has the amounts in use, below which no limit can be set.
    """

    PROVIDES = ()
    config: Literal["nova", "cinder", "neutron"]

    def setup(self) -> None:
        quota_holds.hold(self, {self.config: None})
        api = quotas.QuotaApi(self.admin_clients, self.config)
        self.for_each(
            lambda project: project.update(quota_usage=api.usage(project["id"])),
            self.context["tenants"].values(),
        )
