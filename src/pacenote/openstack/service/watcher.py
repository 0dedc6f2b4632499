"""Watcher: audit templates and audits. By default only an admin may call it."""

from collections.abc import Mapping
from typing import Any

from pacenote import atomic, ledger
from pacenote.waiting import polls

from ..api.paging import joined
from . import Api, Kind, Record, WaitSetting, configure, given, ignoring, untimed

_RUNNING = ("PENDING", "ONGOING")
_SECONDS_BEFORE_CANCELLING = 30


class _Global(Kind):
    ID, SCOPE, NAME_FILTER, STATUS = "uuid", "cloud", False, "state"


@ledger.configure(name="watcher.audit_template", order=190, platform="openstack")
class AuditTemplate(_Global):
    """An audit template."""

    PATH, MANY = "/audit_templates", "audit_templates"
    DETAIL, STAMPED = "/detail", ("description",)


@ledger.configure(name="watcher.audit", order=160, platform="openstack")
class Audit(_Global):
    """An audit, with the action plans that it recommended."""

    PATH, MANY = "/audits", "audits"
    READY, FAILED, FAULT = ("SUCCEEDED",), ("CANCELLED",), "status_message"
    READY_TIMEOUT = WaitSetting("watcher_audit_launch_timeout", 300, "an audit to finish")

    def release(self, api: Api, entry: ledger.Entry) -> None:
        # It is better left to finish: once cancelled, it may still add a plan at any time.
        for _ in polls(_SECONDS_BEFORE_CANCELLING):
            audit = api.show(Audit, entry.id)
            if audit["state"] not in _RUNNING or audit["audit_type"] != "ONESHOT":
                break
        if audit["state"] in _RUNNING:
            cancel = {"op": "replace", "path": "/state", "value": "CANCELLED"}
            api.send("PATCH", self.url(entry.id), [cancel])
        _delete_plans(api, entry.id)


def _delete_plans(api: Api, audit: str) -> None:
    """They outlive their audit, which is all that the ledger knows of them."""
    plans = joined(api.pages("/action_plans", "action_plans", {"audit_uuid": audit}))
    for plan in (each for each in plans if each["audit_uuid"] == audit):
        with ignoring(404):
            api.request("DELETE", f"/action_plans/{plan['uuid']}")


@configure(
    "watcher",
    types=["infra-optim", "resource-optimization"],
    root="v1",
    microversions="infra-optim",
)
class Watcher(Api):
    """Watcher: audit templates and audits."""

    @atomic.action_timer("watcher.create_audit_template")
    def create_audit_template(self, goal: str, strategy: str | None = None) -> Record:
        return self.create(AuditTemplate, given(goal=goal, strategy=strategy))

    @atomic.action_timer("watcher.list_audit_templates")
    def list_audit_templates(
        self, query: Mapping[str, Any] | None = None, *, limit: int = 0, detailed: bool = False
    ) -> list[Record]:
        """:param limit: the most to fetch; 0 for all"""
        path = AuditTemplate.PATH + ("/detail" if detailed else "")
        query = {**(query or {}), "limit": limit or None}
        return joined(self.pages(path, AuditTemplate.MANY, query), limit)

    @atomic.action_timer("watcher.delete_audit_template")
    def delete_audit_template(self, id: str) -> None:
        self.delete(AuditTemplate, id)

    @atomic.action_timer("watcher.create_audit")
    def create_audit(self, template_id: str) -> Record:
        """Run an audit once, to its end. What it recommends is not carried out."""
        once = {"audit_type": "ONESHOT", "auto_trigger": False}
        return self.create(Audit, {"audit_template_uuid": template_id, **once})

    def delete_audit(self, id: str) -> None:
        """Its action plans are deleted too, but that is not timed."""
        with untimed(self.clients.timer):
            _delete_plans(self, id)
        with atomic.ActionTimer(self, "watcher.delete_audit"):
            self.delete(Audit, id)

    def list_goals(self) -> list[Record]:
        return joined(self.pages("/goals", "goals"))

    def list_strategies(self) -> list[Record]:
        return joined(self.pages("/strategies", "strategies"))
