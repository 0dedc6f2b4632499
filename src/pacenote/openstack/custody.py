"""Whom cleanup acts as. The ledger names users but holds no secret."""

import functools
import logging
import threading
from collections.abc import Mapping
from typing import Any

import msgspec

from pacenote.ledger import Entry, LedgerStorage
from pacenote.openstack import passwords, sessions
from pacenote.openstack.clients import Clients
from pacenote.openstack.credentials import Accounts, Credential, api_choices
from pacenote.openstack.transport import CloudError

LOG = logging.getLogger(__name__)

_SCOPES = ("project_", "tenant_", "domain_", "system_scope", "trust_id")
_reviving: dict[str, threading.Lock] = {}


class Custodian:
    def __init__(self, env: Mapping[str, Any], storage: LedgerStorage) -> None:
        self._accounts = Accounts.of(env)
        self._api_info = env["platforms"]["openstack"].get("api_info")
        self._storage = storage
        self.place = self._accounts.all[0].place
        self.silent: set[str] = set()
        """The services that gave no answer to a search that cleanup can do without."""
        self._entries: dict[str, dict[str, Entry]] = {}
        self._reading = threading.Lock()
        self._locked_out: set[str] = set()
        self._stand_ins: dict[str, Credential | None] = {}

    def admin(self, entry: Entry) -> Clients | None:
        return self._clients(self._accounts.admin, entry)

    def creator(self, entry: Entry) -> Clients | None:
        return self.acting_as(entry.data["user"], entry.data["scope"], entry)

    def acting_as(self, user: str, project: str, entry: Entry) -> Clients | None:
        """None if that is neither one of the env's accounts nor a user that a run made."""
        credential = sessions.known_credential(self.place, user, project)
        if credential is None and user in self._users:
            with _reviving.setdefault(user, threading.Lock()):
                credential = sessions.known_credential(self.place, user, project)
                credential = credential or self._revive(user, project, entry)
        elif credential is None:
            credential = self._account_of(user, project)
        return self._clients(credential, entry)

    def stand_in(self, project: str, entry: Entry) -> Clients | None:
        """The admin inside a temporary project, with the roles of its users, who cannot log in.

        Containers and secrets are out of reach from outside. The roles go with the project.
        """
        admin = self.admin(entry)
        if admin is None or project not in self._projects:
            return None
        with _reviving.setdefault(project, threading.Lock()):
            if project not in self._stand_ins:
                self._stand_ins[project] = self._enter(admin, project, entry)
        return self._clients(self._stand_ins[project], entry)

    def is_stand_in(self, clients: Clients) -> bool:
        session = clients.session
        return session.project_id in self._projects and session.user_id not in self._users

    def roles_in(self, project: str, entry: Entry) -> set[str]:
        """The ids of its temporary users' roles. Without any, they cannot have made anything."""
        admin, roles = self.admin(entry), set[str]()
        if admin is None:
            return roles
        for user in self.members(project):
            try:
                roles |= {role["id"] for role in admin.keystone.list_roles(user, project)}
            except CloudError as error:
                if error.status_code != 404:
                    raise
        return roles

    def amend(self, project: Entry) -> None:
        """Replace the entry of a project that a run made."""
        self._storage.write(project, durable=False)
        self._projects[project.id] = project

    def made_project(self, project: str) -> Entry | None:
        """The entry of a project, if a run made it."""
        return self._projects.get(project)

    def is_in_ledger(self, kind: str, id: str, task: str) -> bool:
        entry = self._by_id(kind).get(id)
        return entry is not None and entry.task == task

    def members(self, project: str) -> list[str]:
        """The users that a run made to work in a project."""
        return self._members.get(project, [])

    def _clients(self, credential: Credential | None, entry: Entry) -> Clients | None:
        if credential is None:
            return None
        # Cleanup is written for the base versions, whichever the workload chose.
        choices = api_choices(self._api_info, entry.data.get("apis"))
        apis = tuple(msgspec.structs.replace(choice, version="") for choice in choices)
        return Clients(msgspec.structs.replace(credential, apis=apis))

    def _account_of(self, user: str, project: str) -> Credential | None:
        for account in self._accounts.all:
            try:
                session = sessions.current(account)
            except sessions.LoginFailed:
                if len(self._accounts.all) == 1:
                    raise
                continue  # one stale password must not hold up the others' cleanup
            if (session.user_id, session.project_id) == (user, project):
                return account
        return None

    def _revive(self, user: str, project: str, entry: Entry) -> Credential | None:
        """Give a temporary user a new password, since the old one died with its run."""
        admin = self.admin(entry)
        if admin is None or user in self._locked_out:
            return None
        try:
            password = passwords.Rule.of(admin).password()
            passwords.reset_password(admin, user, password)
            account = admin.credential.for_user(user_id=user, project_id=project, password=password)
            sessions.current(account)
        except (passwords.NoPassword, sessions.LoginFailed, CloudError) as error:
            if isinstance(error, CloudError) and error.status_code not in (400, 403, 404, 409):
                raise
            LOG.debug("Cannot act as the user %s: %s", user, error)
            self._locked_out.add(user)
            return None
        return account

    def _enter(self, admin: Clients, project: str, entry: Entry) -> Credential | None:
        if not (roles := self.roles_in(project, entry)):
            return None
        user = admin.session.user_id
        auth = {key: value for key, value in admin.credential.auth if not key.startswith(_SCOPES)}
        if admin.credential.auth_type in ("password", "v3password"):
            auth = {"user_id": user, "password": auth["password"]}
        scoped = tuple(sorted({**auth, "project_id": project}.items()))
        account = msgspec.structs.replace(admin.credential, auth=scoped)
        try:
            for role in roles:
                admin.keystone.add_role(role, user, project)
            # An application credential stays in its own project, whatever it asks for.
            return account if sessions.current(account).project_id == project else None
        except (sessions.LoginFailed, CloudError) as error:
            LOG.debug("The admin cannot enter the project %s: %s", project, error)
            return None

    @property
    def _users(self) -> dict[str, Entry]:
        return self._by_id("keystone.user")

    @property
    def _projects(self) -> dict[str, Entry]:
        return self._by_id("keystone.project")

    @functools.cached_property
    def _members(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for id, entry in self._users.items():
            if home := entry.data.get("home"):
                members.setdefault(home, []).append(id)
        return members

    def _by_id(self, kind: str) -> dict[str, Entry]:
        with self._reading:
            if kind not in self._entries:
                entries = (each for each in self._storage.entries(kind) if each.place == self.place)
                self._entries[kind] = {entry.id: entry for entry in entries if entry.id}
            return self._entries[kind]
