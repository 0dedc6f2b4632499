"""Mistral: workbooks, what they define, and executions."""

from collections.abc import Mapping
from typing import Any

import msgspec
import yaml

from pacenote import atomic, ledger

from ..api.paging import joined
from . import Api, Kind, Record, WaitSetting, configure, given, ignoring, untimed

_ENDED = ("SUCCESS", "ERROR", "CANCELLED")


class _Filtered(Kind):
    @classmethod
    def name_filter(cls, name: str) -> str:
        return f"eq:{name}"  # or a name's start could be read as an operator


@ledger.configure(name="mistral.execution", order=60, platform="openstack")
class Execution(_Filtered):
    """An execution of a workflow. It goes early, since it may still be creating things."""

    PATH, MANY, NAME, STAMPED = "/executions", "executions", "description", ("description",)
    STATUS, READY, FAILED, FAULT = "state", ("SUCCESS",), ("CANCELLED",), "state_info"
    READY_TIMEOUT = WaitSetting("mistral_execution_timeout", 200, "a workflow to finish")
    ADMIN_QUERY = {"all_projects": "true"}

    def release(self, api: Api, entry: ledger.Entry) -> None:
        if self.state(api.show(Execution, entry.id)) not in _ENDED:
            with ignoring(400):  # it has ended meanwhile, or has not begun
                api.send("PUT", self.url(entry.id), {"state": "CANCELLED"})

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        api.request("DELETE", self.url(entry.id), params={"force": "true"})


@ledger.configure(name="mistral.workflow", order=682, platform="openstack")
class Workflow(_Filtered):
    """A workflow."""

    PATH, MANY = "/workflows", "workflows"


@ledger.configure(name="mistral.action", order=684, platform="openstack")
class Action(_Filtered):
    """An action that a user has defined."""

    PATH, MANY = "/actions", "actions"


@ledger.configure(name="mistral.workbook", order=680, platform="openstack")
class Workbook(_Filtered):
    """A workbook, with the workflows and actions that it defines."""

    PATH, MANY, ID, STAMPED = "/workbooks", "workbooks", "name", ("tags",)

    def release(self, api: Api, entry: ledger.Entry) -> None:
        _delete_parts(api, api.show(Workbook, entry.id))


def _delete_parts(api: Api, workbook: Record) -> None:
    """They outlive their workbook, which is all that the ledger knows of them."""
    defined = yaml.safe_load(workbook["definition"])
    for kind in (Workflow, Action):
        for name in (f"{workbook['name']}.{each}" for each in defined.get(kind.MANY) or ()):
            # By its id: for an admin, a name may stand for another project's.
            for part in kind.owned(api, workbook["project_id"], {"name": kind.name_filter(name)}):
                if part["name"] == name:
                    with ignoring(404):
                        api.request("DELETE", kind.url(part["id"]))


@configure("mistral", types=["workflowv2", "workflow"], root="v2")
class Mistral(Api):
    """Mistral: workbooks and executions."""

    @atomic.action_timer("mistral.create_workbook")
    def create_workbook(self, definition: Mapping[str, Any]) -> Record:
        """:param definition: the parsed workbook. A random name takes the place of its own"""

        def send(named: Record) -> Record:
            with untimed(self.clients.timer):
                text = yaml.safe_dump(named, sort_keys=False, allow_unicode=True).encode()
            headers = {"Content-Type": "text/plain; charset=utf-8", "Accept": "*/*"}
            answer = self.request("POST", Workbook.PATH, data=text, headers=headers)
            return Workbook.unwrap(answer.json())

        return self.create(Workbook, {**definition, "name": ""}, send=send)

    @atomic.action_timer("mistral.list_workbooks")
    def list_workbooks(self, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Workbook, only=only)

    def delete_workbook(self, workbook: Record) -> None:
        """Its workflows and actions are deleted too, but that is not timed."""
        with untimed(self.clients.timer):
            _delete_parts(self, workbook)
        with atomic.ActionTimer(self, "mistral.delete_workbook"):
            self.delete(Workbook, workbook["name"])

    @atomic.action_timer("mistral.create_execution")
    def create_execution(
        self, workflow: str, input: Record | None = None, params: Record | None = None
    ) -> Record:
        """Run a workflow, and wait until it has succeeded."""
        fields = given(input=input or None, params=params or None)
        body = {key: msgspec.json.encode(value).decode() for key, value in fields.items()}
        return self.create(Execution, {"workflow_name": workflow, **body})

    @atomic.action_timer("mistral.list_executions")
    def list_executions(
        self, query: Mapping[str, Any] | None = None, only: tuple[str, ...] = ()
    ) -> list[Record]:
        """:param query: its ``limit`` is the most to fetch"""
        pages = self.pages(Execution.PATH, Execution.MANY, query, only=only)
        return joined(pages, (query or {}).get("limit"))

    @atomic.action_timer("mistral.delete_execution")
    def delete_execution(self, id: str) -> None:
        self.delete(Execution, id)
