"""Scenarios on audits and their templates. All act as the admin."""

from typing import Literal

from pacenote import validation

from ..arguments import Amount, Goal, Strategy
from ..service import given
from . import OpenStackScenario
from .clients_only import configure


@configure("Watcher.create_audit_template_and_delete", services=["watcher"], admin=True)
class CreateAuditTemplateAndDelete(OpenStackScenario):
    def run(self, goal: Goal, strategy: Strategy) -> None:
        """Create an audit template, then delete it.

        :param goal: what its audits are to achieve
        :param strategy: one of that goal's strategies
        """
        watcher = self.admin_clients.watcher
        watcher.delete_audit_template(watcher.create_audit_template(goal, strategy)["uuid"])


@configure("Watcher.list_audit_templates", services=["watcher"], admin=True)
class ListAuditTemplates(OpenStackScenario):
    def run(
        self,
        name: str | None = None,
        goal: Goal | None = None,
        strategy: Strategy | None = None,
        limit: Amount | None = None,
        sort_key: str | None = None,
        sort_dir: Literal["asc", "desc"] | None = None,
        detail: bool = False,
    ) -> None:
        """List audit templates.

        :param name: a template that must be among them
        :param goal: list only those with this goal
        :param strategy: list only those with this strategy
        :param limit: the most to list; by default, or with 0, all
        :param sort_key: the field to sort by
        :param sort_dir: the direction
        :param detail: whether to fetch whole records
        """
        query = given(goal=goal, strategy=strategy, sort_key=sort_key, sort_dir=sort_dir)
        templates = self.admin_clients.watcher.list_audit_templates(
            query, limit=int(limit or 0), detailed=detail
        )
        if name:
            self.require_listed([name], templates, "name")
        if not (goal or strategy or limit):
            self.require_listed(self.context.get("audit_templates", ()), templates, "uuid")


@validation.add("required_contexts", contexts=["audit_templates"])
@configure("Watcher.create_audit_and_delete", services=["watcher"], admin=True)
class CreateAuditAndDelete(OpenStackScenario):
    def run(self) -> None:
        """Run an audit from the context's first template to its end, then delete it."""
        watcher = self.admin_clients.watcher
        watcher.delete_audit(watcher.create_audit(self.context["audit_templates"][0])["uuid"])
