"""One account's way into the services, each of which is looked up by its name."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from pacenote import atomic
from pacenote.context import Context
from pacenote.errors import PacenoteError, suggest
from pacenote.scenario import Scenario

from . import catalog, sdk, sessions
from .credentials import Credential
from .request_ids import RequestIds
from .sessions import Login, Token

if TYPE_CHECKING:
    from openstack.connection import Connection


class BaseClients:
    """Cheap to make: it holds no connection, and logs in only if it has no fresh token."""

    def __init__(
        self,
        credential: Credential,
        login: Login | None = None,
        owner: Scenario | Context | None = None,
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
        self.request_ids = RequestIds()
        self._owner = owner
        self.login = login or sessions.login_of(credential)
        self._apis: dict[str, Any] = {}

    @classmethod
    def of(
        cls,
        user: Mapping[str, Any],
        owner: Scenario | Context | None = None,
        *,
        patient: bool = True,
    ) -> Self:
        """For one of the context's ``users``, or its ``admin``."""
        return cls(user["credential"], user.get("session"), owner, patient=patient)

    @property
    def owner(self) -> Scenario | Context:
        if self._owner is None:
            raise PacenoteError("Only the clients of a scenario or a context can create things.")
        return self._owner

    @property
    def has_owner(self) -> bool:
        return self._owner is not None

    @property
    def session(self) -> Token:
        return self.login.current(blocking=True)

    @property
    def sdk(self) -> "Connection":
        """An openstacksdk connection. What it creates is not in the ledger."""
        session = self.session
        with atomic.untimed(self.timer):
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
            interfaces, region = self.credential.listed_at(catalog.facts_of(service).types[0])
            where = f" in the region {region}" if region else ""
            raise PacenoteError(
                f"The cloud's catalog has no {service}{under}.",
                hint=f"Its {' or '.join(interfaces)} endpoints{where} are: {listed}.",
            )
        return url

    def __call__(self, service: str, version: object = None) -> Any:
        """A service's API by its name. ``version`` is accepted for Rally's plugins, and ignored."""
        if service not in self._apis:
            cls = catalog.api_class(service)
            if cls is None:
                raise PacenoteError(
                    f"There is no client for {service!r}.",
                    hint=suggest(service, catalog.registered())
                    or "Use clients.sdk, an openstacksdk connection.",
                )
            self._apis[service] = cls(self, service)
        return self._apis[service]

    def __getattr__(self, service: str) -> Any:
        if service.startswith("_") or catalog.api_class(service) is None:
            raise AttributeError(
                f"The clients have no {service!r}. No service is registered under that name; "
                "clients.sdk is an openstacksdk connection."
            )
        return self(service)
