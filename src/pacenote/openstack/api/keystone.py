"""Keystone: projects, users and roles."""

from collections.abc import Sequence
from typing import Any

from pacenote import atomic, ledger
from pacenote.errors import PacenoteError, suggest
from pacenote.openstack import sessions, strays
from pacenote.openstack.api.base import Api, Record, given
from pacenote.openstack.kinds import Kind, ignoring
from pacenote.settings import Setting

DEFAULT_ROLE = Setting(
    "openstack", "keystone_default_role", "member", "The role of new users in their projects."
)


class _Identity(Kind):
    SCOPE = "cloud"
    UPDATE = "PATCH"

    def waits_for(self, entry: ledger.Entry, leftover: ledger.Entry) -> bool:
        """Without its owners, what is left could no longer be found or deleted."""
        ours = (entry.id, entry.data.get("home"))
        theirs = (leftover.id, *leftover.data.values())
        return leftover.kind != "keystone.user" and any(id and id in theirs for id in ours)


@ledger.configure(name="keystone.project", order=900, platform="openstack")
class Project(_Identity):
    """A project. It is emptied first, while its users still exist."""

    PATH, ONE, MANY = "/projects", "project", "projects"

    def delete(self, entry: ledger.Entry) -> None:
        strays.empty_project(self, entry)
        super().delete(entry)


@ledger.configure(name="keystone.user", order=910, platform="openstack")
class User(_Identity):
    """A user."""

    PATH, ONE, MANY = "/users", "user", "users"

    def delete(self, entry: ledger.Entry) -> None:
        super().delete(entry)
        sessions.drop_user(entry.place, entry.id)


class Keystone(Api):
    @atomic.action_timer("keystone_v3.create_project")
    def create_project(
        self, *, services: Sequence[str] = (), thorough: bool | None = None, **fields: Any
    ) -> Record:
        """
        :param services: those in which cleanup must look for what the project holds
        :param thorough: look in all the others too. By default, if the caller is not our own.
        """
        if thorough is None:
            thorough = not type(self.clients.owner).__module__.startswith("pacenote.")
        return self.create(Project, fields, facts={"services": services, "thorough": thorough})

    @atomic.action_timer("keystone_v3.create_user")
    def create_user(self, *, home: str | None = None, **fields: Any) -> Record:
        """:param home: the project that the user will work in, and is needed to empty"""
        body = given(default_project_id=home) | fields
        return self.create(User, body, facts=given(home=home))

    @atomic.action_timer("keystone_v3.add_role")
    def add_role(self, role_id: str, user_id: str, project_id: str) -> None:
        """The grant is not in the ledger: it is for a user or a project that is."""
        self.send("PUT", f"/projects/{project_id}/users/{user_id}/roles/{role_id}")

    def role_id(self, name: str) -> str:
        """Case and underscores are ignored, so that ``member`` finds ``_member_``."""
        roles = {role["name"]: role["id"] for role in self.get("/roles")["roles"]}
        alike = [each for each in roles if each.lower().strip("_") == name.lower().strip("_")]
        if not alike:
            hint = suggest(name, roles) or f"Its roles are: {', '.join(sorted(roles))}."
            raise PacenoteError(f"The cloud has no role {name!r}.", hint=hint)
        return str(roles[name if name in roles else alike[0]])

    def domain_id(self, name_or_id: str) -> str:
        if name_or_id == "default":
            return name_or_id
        with ignoring(404):
            if named := self.get("/domains", {"name": name_or_id})["domains"]:
                return str(named[0]["id"])
            return str(self.get(f"/domains/{name_or_id}")["domain"]["id"])
        raise PacenoteError(f"The cloud has no domain with the name or id {name_or_id!r}.")
