"""Scenarios on bare metal nodes. All act as the admin."""

from typing import Annotated, Any, Literal, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..service import Record, given
from . import OpenStackScenario
from .clients_only import configure

Driver = Annotated[str, Field(description="A hardware type that the cloud has, such as ipmi.")]
Unused = Annotated[str | int | None, Field(description="Has no effect.")]


class NodeFields(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]
    """Other keys go to Ironic too. Newer ones need a microversion from api_versions."""

    properties: Annotated[Record | None, Field(description="Such as its CPUs and memory.")]
    driver_info: Annotated[Record | None, Field(description="How the driver would reach it.")]
    extra: Annotated[Record | None, Field(description="Its metadata.")]


@validation.add("restricted_parameters", param_names="name")
@configure("IronicNodes.create_and_delete_node", services=["ironic"], admin=True)
class CreateAndDeleteNode(OpenStackScenario):
    def run(self, driver: Driver, **fields: Unpack[NodeFields]) -> None:
        """Enroll a node, then delete it."""
        ironic = self.admin_clients.ironic
        ironic.delete_node(ironic.create_node(driver, given(**fields))["uuid"])


@validation.add("restricted_parameters", param_names="name")
@configure("IronicNodes.create_and_list_node", services=["ironic"], admin=True)
class CreateAndListNode(OpenStackScenario):
    def run(
        self,
        driver: Driver,
        associated: bool | None = None,
        maintenance: bool | None = None,
        detail: bool = False,
        sort_dir: Literal["asc", "desc"] | None = None,
        marker: Unused = None,
        limit: Unused = None,
        sort_key: Unused = None,
        **fields: Unpack[NodeFields],
    ) -> None:
        """Enroll a node, and list nodes. It must be among them, unless a filter leaves it out.

        :param associated: list only those with a server, or only those without
        :param maintenance: list only those in maintenance, or only the others
        :param detail: whether to fetch whole records
        :param sort_dir: the direction
        """
        ironic = self.admin_clients.ironic
        node = ironic.create_node(driver, given(**fields))
        query = given(associated=associated, maintenance=maintenance, sort_dir=sort_dir)
        nodes = ironic.list_nodes(query, detailed=detail, only=("uuid",))
        has_server = bool(node["instance_uuid"])
        if associated in (None, has_server) and maintenance in (None, node["maintenance"]):
            self.require_listed([node["uuid"]], nodes, "uuid")
