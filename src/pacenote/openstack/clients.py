"""One identity's way into each service."""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pacenote import atomic
from pacenote.errors import PacenoteError, suggest
from pacenote.openstack import services, sessions
from pacenote.openstack.credentials import Credential
from pacenote.openstack.services import SERVICES
from pacenote.openstack.sessions import Session

if TYPE_CHECKING:
    from openstack.connection import Connection

    from pacenote.context import Context
    from pacenote.openstack.api.barbican import Barbican
    from pacenote.openstack.api.base import Api
    from pacenote.openstack.api.cinder import Cinder
    from pacenote.openstack.api.designate import Designate
    from pacenote.openstack.api.glance import Glance
    from pacenote.openstack.api.heat import Heat
    from pacenote.openstack.api.keystone import Keystone
    from pacenote.openstack.api.neutron import Neutron
    from pacenote.openstack.api.nova import Nova
    from pacenote.openstack.api.swift import Swift
    from pacenote.openstack.api.watcher import Watcher
    from pacenote.scenario import Scenario

A = TypeVar("A")


def api_class(service: str) -> Any:
    """Imports the service's module, which also registers its kinds of resource."""
    return getattr(importlib.import_module(f"pacenote.openstack.api.{service}"), service.title())


class _Lazy(Generic[A]):
    def __set_name__(self, owner: type, name: str) -> None:
        self._service = name

    def __get__(self, clients: "Clients", owner: type) -> A:
        api: A = api_class(self._service)(clients, self._service)
        vars(clients)[self._service] = api
        return api


class Clients:
    """Cheap to make: it holds no connection, and logs in only if it has no fresh token."""

    barbican: "_Lazy[Barbican]" = _Lazy()
    cinder: "_Lazy[Cinder]" = _Lazy()
    designate: "_Lazy[Designate]" = _Lazy()
    glance: "_Lazy[Glance]" = _Lazy()
    heat: "_Lazy[Heat]" = _Lazy()
    keystone: "_Lazy[Keystone]" = _Lazy()
    neutron: "_Lazy[Neutron]" = _Lazy()
    nova: "_Lazy[Nova]" = _Lazy()
    swift: "_Lazy[Swift]" = _Lazy()
    watcher: "_Lazy[Watcher]" = _Lazy()

    def __init__(
        self,
        credential: Credential,
        session: Session | None = None,
        owner: "Scenario | Context | None" = None,
        *,
        patient: bool = True,
    ) -> None:
        """
        :param owner: the plugin that names what is created, keeps it in its ledger, and gets the
            timed actions. Without one, nothing can be created.
        :param patient: wait out rate limits and passing faults, which a timed call must report
        """
        self.credential = credential
        self.patient = patient
        self.timer = owner or atomic.ActionTimerMixin()
        self.created: set[str] = set()
        """The ids of what was created through these clients."""
        self._owner = owner
        self._session = session

    @classmethod
    def of(
        cls,
        user: Mapping[str, Any],
        owner: "Scenario | Context | None" = None,
        *,
        patient: bool = True,
    ) -> "Clients":
        """For one of the context's ``users``, or its ``admin``."""
        return cls(user["credential"], user.get("session"), owner, patient=patient)

    @property
    def owner(self) -> "Scenario | Context":
        if self._owner is None:
            raise PacenoteError("Only the clients of a scenario or a context can create things.")
        return self._owner

    @property
    def has_owner(self) -> bool:
        return self._owner is not None

    @property
    def session(self) -> Session:
        if self._session is None or not self._session.fresh:
            with atomic.untimed(self.timer):
                self._session = sessions.current(self.credential)
        return self._session

    @property
    def sdk(self) -> "Connection":
        """An openstacksdk connection. What it creates is not in the ledger."""
        session = self.session
        with atomic.untimed(self.timer):
            from pacenote.openstack import sdk

            return sdk.connect(self.credential, session)

    def has(self, service: str) -> bool:
        """Whether the catalog lists the service."""
        return sessions.find_endpoint(self.credential, self.session, service) is not None

    def endpoint(self, service: str) -> str:
        url = sessions.find_endpoint(self.credential, self.session, service)
        if url is None:
            choice = self.credential.choice(service)
            chosen = choice.service_name or choice.service_type
            under = f" under {chosen!r}" if chosen else ""
            if not self.session.project_id:
                raise PacenoteError(
                    f"Keystone lists no {service}{under} for an account without a project.",
                    hint=sessions.no_project(self.credential, self.session),
                )
            listed = ", ".join(sorted({each.type for each in self.session.catalog}))
            interfaces, region = self.credential.listed_at(services.service(service).types[0])
            where = f" in the region {region}" if region else ""
            raise PacenoteError(
                f"The cloud's catalog has no {service}{under}.",
                hint=f"Its {' or '.join(interfaces)} endpoints{where} are: {listed}.",
            )
        return url

    def __call__(self, service: str, version: object = None) -> "Api":
        """A service's API by its name."""
        if service not in SERVICES:
            raise PacenoteError(
                f"There is no client for {service!r}.",
                hint=suggest(service, SERVICES) or "Use clients.sdk, an openstacksdk connection.",
            )
        api: Api = getattr(self, service)
        return api
