"""The quotas of five services, which differ only in their spelling."""

import uuid
from collections.abc import Mapping
from typing import Any

import msgspec

from pacenote import atomic

from ..connection.base_clients import BaseClients
from . import Api, given, ignoring

Limits = dict[str, int]
"""By resource. -1 is no limit."""


WITH_USERS = ("nova", "manila")
"""The services in which a project's users may have limits of their own."""


class _Dialect(msgspec.Struct, frozen=True):
    path: str
    envelope: str = ""
    defaults: str = ""
    """What follows a project's path for the defaults."""
    usage: str = ""
    """What follows it for the amounts in use."""
    update: str = "PUT"
    headers: Mapping[str, str] | None = None


_DIALECTS = {
    "nova": _Dialect("/os-quota-sets", "quota_set", "/defaults", "/detail"),
    "cinder": _Dialect("/os-quota-sets", "quota_set", "/defaults", "?usage=true"),
    "neutron": _Dialect("/quotas", "quota", "/default", "/details"),
    "designate": _Dialect("/quotas", update="PATCH", headers={"X-Auth-All-Projects": "true"}),
    "manila": _Dialect("/quota-sets", "quota_set", "/defaults", "/detail"),
}


class QuotaApi(Api):
    """One service's quotas. Changes are not in the ledger: see ``quota_holds``."""

    def __init__(self, clients: BaseClients, name: str) -> None:
        super().__init__(clients, name)
        self._dialect = _DIALECTS[name]

    def url_for_microversion(self, url: str, microversion: str) -> str:
        own: Api = self.clients(self.service)
        return own.url_for_microversion(url, microversion)

    def microversion_headers(self, microversion: str) -> dict[str, str]:
        own: Api = self.clients(self.service)
        return own.microversion_headers(microversion)

    def show_every_limit(self) -> None:
        """A reset takes them all, so one that the microversion hides could not be put back."""
        manila = self.service == "manila"
        # Nova's later microversions hide some, and so do Manila's earlier ones.
        self.microversion = self.clients.manila.latest_microversion() if manila else ""

    @atomic.action_timer("quotas.get_quotas")
    def get_quotas(self, project: str) -> Limits:
        return self.limits(project)

    @atomic.action_timer("quotas.update_quotas")
    def update_quotas(self, project: str, limits: Limits) -> Limits:
        return self.write(project, limits)

    @atomic.action_timer("quotas.delete_quotas")
    def delete_quotas(self, project: str) -> None:
        self.reset(project)

    def limits(self, project: str, user: str | None = None) -> Limits:
        """Those in force. No service says which of them are defaults."""
        return _numbers(self._call("GET", project, user=user))

    def defaults(self, project: str) -> Limits:
        if not self._dialect.defaults:
            return self.limits(uuid.uuid4().hex)  # a project that has never had any
        return _numbers(self._call("GET", project + self._dialect.defaults))

    def usage(self, project: str) -> Limits:
        details = self._call("GET", project + self._dialect.usage)
        return {
            resource: sum(max(each.get(key, 0), 0) for key in ("in_use", "used", "reserved"))
            for resource, each in details.items()
            if isinstance(each, dict)
        }

    def write(self, project: str, limits: Mapping[str, int], user: str | None = None) -> Limits:
        """Returns all the limits in force."""
        # Unforced, they refuse a limit below the sum of the users' own.
        body = {**limits, "force": True} if self.service in WITH_USERS else limits
        with self.changing(f"{self.service} quotas of {project}"):
            return _numbers(self._call(self._dialect.update, project, body, user))

    def impose(self, project: str, limits: Limits) -> None:
        """:meth:`write`, even below what is in use. Cinder alone has no way to do that."""
        if not limits:
            return
        if self.service == "neutron":
            with ignoring(400):  # older releases know no "force", and check nothing
                self.write(project, {**limits, "force": True})
                return
        self.write(project, limits)

    def reset(self, project: str) -> None:
        """Return to the defaults. That takes any limits of single users too."""
        # Neutron answers 404 if there was nothing to reset.
        with self.changing(f"{self.service} quotas of {project}"), ignoring(404):
            self._call("DELETE", project)

    def _call(
        self, method: str, path: str, body: Any = None, user: str | None = None
    ) -> dict[str, Any]:
        dialect = self._dialect
        response = self.request(
            method,
            f"{dialect.path}/{path}",
            json={dialect.envelope: body} if dialect.envelope and body else body,
            params=given(user_id=user),
            headers=dialect.headers,
        )
        if method == "DELETE":
            return {}
        return dict(response.json()[dialect.envelope] if dialect.envelope else response.json())


def _numbers(answer: Mapping[str, Any]) -> Limits:
    return {key: value for key, value in answer.items() if isinstance(value, int)}
