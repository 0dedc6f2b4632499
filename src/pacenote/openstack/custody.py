"""Whom cleanup acts as. The ledger names users but holds no secret."""

import functools
import secrets
import threading
from collections.abc import Mapping
from typing import Any

import msgspec

from pacenote.ledger import Book, Entry
from pacenote.openstack import sessions
from pacenote.openstack.clients import Clients
from pacenote.openstack.credentials import Accounts, Credential, api_choices
from pacenote.openstack.transport import CloudError
from pacenote.openstack.waiting import pause

_reviving: dict[str, threading.Lock] = {}


def new_password() -> str:
    """The ending satisfies the usual rules about kinds of character."""
    return secrets.token_urlsafe(18) + "aZ7-"


class Custodian:
    def __init__(self, env: Mapping[str, Any], book: Book) -> None:
        self._accounts = Accounts.of(env)
        self._api_info = env["platforms"]["openstack"].get("api_info")
        self._book = book
        self.place = self._accounts.all[0].place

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

    def made_project(self, project: str) -> Entry | None:
        """The entry of a project, if a run made it."""
        return self._projects.get(project)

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
        """Give a temporary user a new password, since the old one died with its run.

        Key pairs, containers, stacks and secrets are out of an admin's reach.
        """
        admin = self.admin(entry)
        if admin is None:
            return None
        password = new_password()
        credential = admin.credential.for_user(user_id=user, project_id=project, password=password)
        try:
            changes = {"user": {"password": password, "enabled": True}}
            admin.keystone.send("PATCH", f"/users/{user}", changes)
            pause(1.1)  # the change revokes every token that is issued within its second
            sessions.current(credential)
        except sessions.LoginFailed:
            return None  # the run ended before the user had a role
        except CloudError as error:
            if error.status_code != 404:
                raise
            return None
        return credential

    @functools.cached_property
    def _users(self) -> dict[str, Entry]:
        return self._by_id("keystone.user")

    @functools.cached_property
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
        entries = self._book.entries(kind)
        return {entry.id: entry for entry in entries if entry.id and entry.place == self.place}
