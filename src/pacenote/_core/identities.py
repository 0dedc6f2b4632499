"""A workload's users as typed records, and Rally's view of them in the context.

Plugins read and change ``users`` and ``tenants`` directly, so the records are derived from those.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from pacenote.errors import ContextError


class Identity(msgspec.Struct, frozen=True, kw_only=True):
    """One user."""

    id: str | int
    name: str = ""
    project: str | int | None = None
    """The id of the group that it shares resources with, if the platform has such groups."""
    project_name: str = ""
    data: dict[str, Any] = {}
    """The platform's own, such as a credential. An iteration finds it in ``context["user"]``."""

    @property
    def label(self) -> str:
        return self.name or str(self.id)


def publish(context: dict[str, Any], users: Iterable[Identity]) -> None:
    """Add users to a workload's context, so that each iteration acts as one of them."""
    entries = context.setdefault("users", [])
    for user in users:
        entry = {**user.data, "id": user.id}
        if user.name:
            entry["name"] = user.name
        if user.project is not None:
            entry["tenant_id"] = user.project
            project = {"id": user.project, "name": user.project_name or str(user.project)}
            context.setdefault("tenants", {}).setdefault(user.project, project)
        entries.append(entry)


def identities(context: Mapping[str, Any]) -> list[Identity]:
    """The users of a workload's context. One that has no ``id`` gets its position, from 1."""
    entries = context.get("users")
    if not isinstance(entries, list | tuple):
        return []
    if any(isinstance(entry, Identity) for entry in entries):
        raise ContextError(
            "A context has put Identity records into context['users'], which holds dicts.",
            hint="Call users.publish(self.context, records).",
        )
    if not all(isinstance(entry, dict) for entry in entries):
        return []  # some other list of that name
    projects = projects_of(context)
    return [
        Identity(
            id=position if entry.get("id") is None else entry["id"],
            name=str(entry.get("name") or entry.get("username") or ""),
            project=entry.get("tenant_id"),
            project_name=_name_of(projects.get(entry.get("tenant_id"))),
            data=entry,
        )
        for position, entry in enumerate(entries, start=1)
    ]


def projects_of(context: Mapping[str, Any]) -> Mapping[Any, Any]:
    """What the context holds for each project, by its id."""
    projects = context.get("tenants")
    return projects if isinstance(projects, dict) else {}


def _name_of(project: Any) -> str:
    return str(project.get("name") or "") if isinstance(project, dict) else ""
