"""Scenarios on server groups."""

from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from pacenote.typeutils import Field

from ..service import Record
from . import OpenStackScenario
from .clients_only import configure

Policy = Literal["affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"]
Policies = Annotated[
    Annotated[list[Policy], Field(min_length=1, max_length=1)] | Policy | None,
    Field(description="The group's one policy; affinity by default."),
]


class GroupOptions(TypedDict, total=False, closed=True):
    policies: Policies
    policy: Annotated[Policy, Field(description="Another name of policies.")]
    rules: Annotated[dict[str, Any], Field(description="Such as max_server_per_host.")]


Grouping = Annotated[GroupOptions | None, Field(description="More options for the group.")]


class ServerGroupScenario(OpenStackScenario):
    def create_group(self, policies: Policies, options: Grouping) -> Record:
        options = options or {}
        chosen = policies or options.get("policies") or options.get("policy") or "affinity"
        policy = chosen if isinstance(chosen, str) else chosen[0]
        group = self.clients.nova.create_server_group(policy, options.get("rules"))
        self.assertIn(policy, group.get("policies") or [group["policy"]])
        return group


@configure("NovaServerGroups.create_and_list_server_groups", services=["nova"])
class CreateAndListServerGroups(ServerGroupScenario):
    def run(
        self, policies: Policies = None, all_projects: bool = False, kwargs: Grouping = None
    ) -> None:
        """Create a server group, and find it in the listing.

        :param all_projects: list every project's, if the user is an admin
        """
        group = self.create_group(policies, kwargs)
        listing = self.clients.nova.list_server_groups(all_projects=all_projects)
        self.require_listed([group["id"]], listing)


@configure("NovaServerGroups.create_and_get_server_group", services=["nova"])
class CreateAndGetServerGroup(ServerGroupScenario):
    def run(self, policies: Policies = None, kwargs: Grouping = None) -> None:
        """Create a server group, then fetch its record."""
        group = self.create_group(policies, kwargs)
        self.assertEqual(self.clients.nova.get_server_group(group["id"])["name"], group["name"])


@configure("NovaServerGroups.create_and_delete_server_group", services=["nova"])
class CreateAndDeleteServerGroup(ServerGroupScenario):
    def run(self, policies: Policies = None, kwargs: Grouping = None) -> None:
        """Create a server group, then delete it."""
        self.clients.nova.delete_server_group(self.create_group(policies, kwargs)["id"])
