"""Rally's constants."""

from collections.abc import Iterator

JSON_SCHEMA = "http://json-schema.org/draft-04/schema"
JSON_SCHEMA7 = "http://json-schema.org/draft-07/schema"


class Constants:
    """Strings under upper-case names, which can also be listed, and tested with ``in``."""

    def __init__(self, *values: str, **irregular: str) -> None:
        vars(self).update({value.upper().replace("-", "_"): value for value in values}, **irregular)

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self).values())


TaskStatus = SubtaskStatus = Constants(
    *("init", "validating", "validated", "validation_failed", "running", "finished", "crashed"),
    *("aborting", "soft_aborting", "aborted", "sla_failed", "paused"),
)
HookStatus = Constants("success", "failed", "validation_failed")
EndpointPermission = Constants("admin", "user")
EndpointType = Constants("public", "internal", "admin")
Service = Constants(
    *("barbican", "ceilometer", "cinder", "cinderv2", "cinderv3", "cloud", "designate", "ec2"),
    *("glance", "gnocchi", "heat", "ironic", "keystone", "magnum", "manila", "mistral", "neutron"),
    *("nova", "octavia", "s3", "swift", "trove", "watcher"),
    NOVA_NET="nova-network",
)
ServiceType = Constants(
    *("block-storage", "compute", "container-infra", "database", "dns", "ec2", "identity", "image"),
    *("infra-optim", "key-manager", "load-balancer", "metering", "metric", "network"),
    *("object-store", "orchestration", "s3", "share", "shared-file-system"),
    *("volume", "volumev2", "volumev3"),
    BARE_METAL="baremetal",
    CLOUD="cloudformation",
    WORKFLOW_EXECUTION="workflowv2",
)
