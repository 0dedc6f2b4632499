"""Ironic: bare metal nodes. By default only an admin may call it."""

from collections.abc import Mapping
from typing import Any

from pacenote import atomic, ledger

from . import Api, Kind, Record, WaitSetting, configure


@ledger.configure(name="ironic.node", order=720, platform="openstack")
class Node(Kind):
    """A bare metal node."""

    PATH, MANY, DETAIL, ID = "/nodes", "nodes", "/detail", "uuid"
    SCOPE, NAME_FILTER, STAMPED = "cloud", False, ("extra",)
    # Before this, a new node is available at once, and Nova may place someone's server on it.
    MICROVERSION = "1.11"
    STATUS, READY, FAULT = "provision_state", ("ENROLL", "AVAILABLE"), "last_error"
    READY_TIMEOUT = WaitSetting("ironic_node_create_timeout", 300, "a node to be enrolled")
    DELETE_TIMEOUT = WaitSetting("ironic_node_delete_timeout", 300, "a node to be deleted")


@configure("ironic", types=["baremetal", "bare-metal"], root="v1", microversions="baremetal")
class Ironic(Api):
    """Ironic: bare metal nodes."""

    def microversion_headers(self, microversion: str) -> dict[str, str]:
        return {"X-OpenStack-Ironic-API-Version": microversion}

    @atomic.action_timer("ironic.create_node")
    def create_node(self, driver: str, fields: Mapping[str, Any] | None = None) -> Record:
        """It stays in the state enroll, in which Ironic does not touch its hardware."""
        return self.create(Node, {**(fields or {}), "driver": driver})

    @atomic.action_timer("ironic.list_nodes")
    def list_nodes(
        self,
        query: Mapping[str, Any] | None = None,
        *,
        detailed: bool = False,
        only: tuple[str, ...] = (),
    ) -> list[Record]:
        return self.list_all(Node, query, detailed=detailed, only=only)

    @atomic.action_timer("ironic.delete_node")
    def delete_node(self, id: str) -> None:
        self.delete(Node, id)
