"""The core's own settings, in one place, so that listing or checking them imports nothing else."""

from pacenote.settings import Setting

PLUGIN_TIMEOUT = Setting(
    "DEFAULT",
    "plugin_timeout",
    600.0,
    "Seconds that one call to a plugin may take, where no other setting bounds it.",
)
CONTEXT_TIMEOUT = Setting(
    "DEFAULT",
    "context_timeout",
    4 * 3600.0,
    "Seconds that setting up or cleaning up a context or a platform may take, or an export.",
)
RESOURCE_TIMEOUT = Setting(
    "DEFAULT",
    "resource_timeout",
    300.0,
    "Seconds that a resource type may take over one argument, or that all leases may be stuck.",
)
HOOK_TIMEOUT = Setting(
    "DEFAULT",
    "hook_timeout",
    600.0,
    "Seconds that hook actions may go on for after the load, before they are ended.",
)
METRICS_LINGER = Setting(
    "DEFAULT",
    "metrics_linger",
    65.0,
    "Seconds for which a task that has ended may wait for the last scrape of its live metrics.",
)
STRICT_ANNOTATIONS = Setting(
    "DEFAULT",
    "strict_type_annotations",
    False,
    "Refuse a scenario that has an annotation against which no value can be checked.",
)

_NAMES = "Names made by {}. The first run of X is the workload's id; the second is random."
SCENARIO_NAME_FORMAT = Setting(
    "DEFAULT",
    "scenario_resource_name_format",
    "s_rally_XXXXXXXX_XXXXXXXX",
    _NAMES.format("scenarios"),
)
CONTEXT_NAME_FORMAT = Setting(
    "DEFAULT",
    "context_resource_name_format",
    "c_rally_XXXXXXXX_XXXXXXXX",
    _NAMES.format("contexts"),
)

DATABASE = Setting(
    "database",
    "connection",
    "",
    "The store's file, as sqlite:////PATH. Without a value, the store is in PACENOTE_HOME.",
)

RAY_WAIT = Setting(
    "ray", "wait_seconds", 45.0, "How long to wait for the cluster to answer, and for free CPUs."
)
RAY_LEASE = Setting(
    "ray", "lease_seconds", 3.0, "After this long without contact, a node stops and counts as lost."
)
