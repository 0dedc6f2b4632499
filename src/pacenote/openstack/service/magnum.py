"""Magnum: cluster templates and clusters."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Unpack

from typing_extensions import TypedDict

from pacenote import atomic, http, ledger
from pacenote.typeutils import Field
from pacenote.waiting import ResourceFailed, polls

from ..api.facts import DELETION_TIMEOUT
from ..api.paging import joined
from ..arguments import Amount
from ..cleanup import side_effects
from . import Api, Kind, Parents, Record, WaitSetting, configure, ignoring, untimed
from .nova import new_key

_HALF_MADE, _HALF_MADE_SECONDS = 400, 10
"""Magnum's status for a cluster that has no node groups yet or any more, and any list with one."""
_ACCEPTED = WaitSetting("magnum_cluster_accept_timeout", 120, "a new cluster to be shown")


class Listing(TypedDict, total=False, closed=True):
    limit: Annotated[Amount | None, Field(description="The most to list; by default all.")]
    marker: Annotated[str | None, Field(description="The id of the one to start after.")]
    sort_key: Annotated[str | None, Field(description="The field to sort by.")]
    sort_dir: Annotated[Literal["asc", "desc"] | None, Field(description="The direction.")]
    detail: Annotated[bool, Field(description="Ask for whole records.")]


@ledger.configure(name="magnum.cluster", order=80, platform="openstack")
class Cluster(Kind):
    """A cluster. It goes before the stacks, servers and networks that Magnum made for it."""

    PATH, MANY, DETAIL, ID = "/clusters", "clusters", "/detail", "uuid"
    NAME_FILTER, ADMIN_QUERY, STAMPED = False, {}, ("labels",)
    READY, FAULT = ("CREATE_COMPLETE",), "status_reason"
    READY_TIMEOUT = WaitSetting("magnum_cluster_create_timeout", 2400, "a cluster to be ready")
    DELETE_TIMEOUT = DELETION_TIMEOUT
    BUSY = (_HALF_MADE, 409)

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        for _ in polls(_HALF_MADE_SECONDS):
            with ignoring(_HALF_MADE):
                return super().listing(api, query, parents)
        return super().listing(api, query, parents)

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        if not body.get("labels"):
            body["merge_labels"] = True  # or the stamp would take the place of the template's
        return super().stamp(api, body, stamp)

    @classmethod
    def failed(cls, record: Record) -> bool:
        return super().failed(record) or cls.state(record).startswith("DELETE_")


@ledger.configure(name="magnum.cluster_template", order=90, platform="openstack")
class ClusterTemplate(Kind):
    """A cluster template."""

    PATH, MANY, ID = "/clustertemplates", "clustertemplates", "uuid"
    NAME_FILTER, ADMIN_QUERY = False, {}
    STAMPED = ("name",)  # its labels are copied to whatever clusters are made from it
    BUSY = (400, 409)  # until its clusters are gone


@configure(
    "magnum",
    types=["container-infrastructure-management", "container-infra"],
    root="v1",
    microversions="container-infra",
    creates_in=["barbican", "cinder", "heat", "neutron", "nova", "octavia"],
)
class Magnum(Api):
    """Magnum: cluster templates and clusters."""

    @atomic.action_timer("magnum.create_cluster_template")
    def create_cluster_template(self, fields: Mapping[str, Any]) -> Record:
        return self.create(ClusterTemplate, fields)

    @atomic.action_timer("magnum.list_cluster_templates")
    def list_cluster_templates(self, **options: Unpack[Listing]) -> list[Record]:
        return self._list(ClusterTemplate, options)

    def new_keypair(self) -> str:
        """The name of one for a cluster's nodes. A key that Nova generated would have no stamp."""
        with untimed(self.clients.timer):
            key = new_key(self.clients.owner.context)["public_key"]
        return str(self.clients.nova.create_keypair(public_key=key)["name"])

    @atomic.action_timer("magnum.create_cluster")
    def create_cluster(
        self, template_id: str, node_count: int, fields: Mapping[str, Any] | None = None
    ) -> Record:
        """Create a cluster, and wait until it is complete."""
        side_effects.expect(self, "neutron")
        body = {**(fields or {}), "cluster_template_id": template_id, "node_count": int(node_count)}
        return self.create(Cluster, body, send=self._ask_for_cluster)

    def _ask_for_cluster(self, body: Record) -> Record:
        """Magnum answers before the cluster exists. Until it does, "not found" proves nothing.

        So the ledger gets the id only then, and cleanup watches for the name before that.
        """
        version = "" if body["node_count"] else "1.10"
        id = self.send("POST", Cluster.PATH, body, at_least=version)["uuid"]

        def look() -> Record:
            with ignoring(404, _HALF_MADE):
                return self.show(Cluster, id)
            return {}

        unknown = f"Magnum accepted the cluster {id}, but does not show it."
        try:
            return self.poll(look, bool, _ACCEPTED, describe=lambda _: unknown, goal="it to appear")
        except http.HttpError as error:  # which the ledger would take for a refusal of the POST
            raise ResourceFailed(f"{unknown} {error}") from error

    @atomic.action_timer("magnum.list_clusters")
    def list_clusters(self, **options: Unpack[Listing]) -> list[Record]:
        return self._list(Cluster, options)

    def _list(self, kind: type[Kind], options: Listing) -> list[Record]:
        query = {key: value for key, value in options.items() if value and key != "detail"}
        path = kind.PATH + ("/detail" if options.get("detail") else "")
        return joined(self.pages(path, kind.MANY, query), options.get("limit"))
