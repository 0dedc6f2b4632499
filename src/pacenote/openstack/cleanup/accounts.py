"""The accounts that cleanup acts as. The ledger names users, but holds no password."""

import functools
import logging
import threading
from collections.abc import Mapping
from typing import Any

import msgspec

from pacenote.ledger import Entry, LedgerStorage

from ..connection import passwords, sessions
from ..connection.base_clients import BaseClients
from ..connection.credentials import Accounts, Credential, LoginFailed, api_choices
from ..connection.transport import CloudError, ignoring

LOG = logging.getLogger(__name__)

_SCOPES = ("project_", "tenant_", "domain_", "system_scope", "trust_id")
_locks: dict[str, threading.Lock] = {}


class CleanupAccounts:
    """Logs in as whoever made a resource, and knows the projects and users that runs made."""

    def __init__(self, env: Mapping[str, Any], storage: LedgerStorage) -> None:
        self._env_accounts = Accounts.of(env)
        self._api_info = env["platforms"]["openstack"].get("api_info")
        self._storage = storage
        self.place = self._env_accounts.all[0].place
        self.unresponsive: set[str] = set()
        """The services that gave no answer to a search that cleanup can do without."""
        self._entries: dict[str, dict[str, Entry]] = {}
        self._reading = threading.Lock()
        self._locked_out: set[str] = set()
        self._admin_logins: dict[str, Credential | None] = {}

    def admin(self, entry: Entry) -> BaseClients | None:
        return self._clients(self._env_accounts.admin, entry)

    def creator(self, entry: Entry) -> BaseClients | None:
        return self.acting_as(entry.data["user"], entry.data["scope"], entry)

    def acting_as(self, user: str, project: str, entry: Entry) -> BaseClients | None:
        """None if that is neither one of the env's accounts nor a user that a run made."""
        credential = sessions.known_credential(self.place, user, project)
        if credential is None and user in self._users:
            with _locks.setdefault(user, threading.Lock()):
                credential = sessions.known_credential(self.place, user, project)
                credential = credential or self._with_new_password(user, project, entry)
        elif credential is None:
            credential = self._account_of(user, project)
        return self._clients(credential, entry)

    def admin_inside(self, project: str, entry: Entry) -> BaseClients | None:
        """The admin inside a temporary project, with the roles of its users, who cannot log in.

        Containers and secrets are out of reach from outside. The roles go with the project.
        """
        admin = self.admin(entry)
        if admin is None or project not in self._projects:
            return None
        with _locks.setdefault(project, threading.Lock()):
            if project not in self._admin_logins:
                self._admin_logins[project] = self._log_admin_into(admin, project, entry)
        return self._clients(self._admin_logins[project], entry)

    def is_admin_inside(self, clients: BaseClients) -> bool:
        session = clients.session
        return session.project_id in self._projects and session.user_id not in self._users

    def roles_in(self, project: str, entry: Entry) -> set[str]:
        """The ids of its temporary users' roles. Without any, they cannot have made anything."""
        admin, roles = self.admin(entry), set[str]()
        if admin is None:
            return roles
        for user in self.members(project):
            with ignoring(404):
                pages = admin("keystone").pages(_grants(project, user), "roles")
                roles |= {role["id"] for page in pages for role in page}
        return roles

    def amend(self, project: Entry) -> None:
        """Replace the entry of a project that a run made."""
        self._storage.write(project, durable=False)
        self._projects[project.id] = project

    def temporary_project(self, project: str) -> Entry | None:
        """The entry of a project, if a run made it."""
        return self._projects.get(project)

    def is_in_ledger(self, kind: str, id: str, task: str) -> bool:
        entry = self._by_id(kind).get(id)
        return entry is not None and entry.task == task

    def members(self, project: str) -> list[str]:
        """The users that a run made to work in a project."""
        return self._members.get(project, [])

    def _clients(self, credential: Credential | None, entry: Entry) -> BaseClients | None:
        if credential is None:
            return None
        # Cleanup is written for the base versions, whichever the workload chose.
        choices = api_choices(self._api_info, entry.data.get("apis"))
        apis = tuple(msgspec.structs.replace(choice, version="") for choice in choices)
        return BaseClients(msgspec.structs.replace(credential, apis=apis))

    def _account_of(self, user: str, project: str) -> Credential | None:
        for account in self._env_accounts.all:
            try:
                session = sessions.current(account)
            except LoginFailed:
                if len(self._env_accounts.all) == 1:
                    raise
                continue  # one stale password must not hold up the others' cleanup
            if (session.user_id, session.project_id) == (user, project):
                return account
        return None

    def _with_new_password(self, user: str, project: str, entry: Entry) -> Credential | None:
        """Give a temporary user a new password, since the old one died with its run."""
        admin = self.admin(entry)
        if admin is None or user in self._locked_out:
            return None
        try:
            password = passwords.Rule.of(admin).password()
            passwords.reset_password(admin, user, password)
            account = admin.credential.for_user(user_id=user, project_id=project, password=password)
            sessions.current(account)
        except (passwords.NoPassword, LoginFailed, CloudError) as error:
            if isinstance(error, CloudError) and error.status_code not in (400, 403, 404, 409):
                raise
            LOG.debug("Cannot act as the user %s: %s", user, error)
            self._locked_out.add(user)
            return None
        return account

    def _log_admin_into(self, admin: BaseClients, project: str, entry: Entry) -> Credential | None:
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
                admin("keystone").send("PUT", f"{_grants(project, user)}/{role}")
            # An application credential stays in its own project, whatever it asks for.
            return account if sessions.current(account).project_id == project else None
        except (LoginFailed, CloudError) as error:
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


def _grants(project: str, user: str) -> str:
    return f"/projects/{project}/users/{user}/roles"
