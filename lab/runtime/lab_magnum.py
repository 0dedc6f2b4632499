"""A cluster driver that starts no servers. With the label lab_fail, a creation fails."""

from typing import Any

from magnum.drivers.common import driver
from magnum.service import periodic

# The conductor asks a driver for news every 10 s, and no setting changes that.
periodic.MagnumPeriodicTasks._periodic_spacing["sync_cluster_status"] = 1


class Driver(driver.Driver):
    provides = [{"server_type": "vm", "os": "cirros", "coe": "kubernetes"}]

    def update_cluster_status(
        self, context: Any, cluster: Any, use_admin_ctx: bool = False
    ) -> None:
        cluster.refresh()
        operation = cluster.status.partition("_")[0]
        if operation == "CREATE" and (reason := cluster.labels.get("lab_fail")):
            cluster.status, cluster.status_reason = "CREATE_FAILED", reason
        else:
            cluster.status = f"{operation}_COMPLETE"
        cluster.save()

    def accept(self, *arguments: Any, **options: Any) -> None:
        pass

    def refuse(self, *arguments: Any, **options: Any) -> None:
        raise NotImplementedError("The lab only creates and deletes clusters.")

    create_cluster = delete_cluster = accept
    update_cluster = upgrade_cluster = resize_cluster = refuse
    create_nodegroup = update_nodegroup = delete_nodegroup = refuse
    create_federation = update_federation = delete_federation = refuse
