"""What the services' APIs share: requests, and creating, listing, awaiting and deleting."""

import contextlib
import functools
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from pacenote import atomic, http, waiting
from pacenote.waiting import ResourceFailed

from ..connection import catalog, sessions, transport
from ..connection.base_clients import BaseClients
from ..connection.transport import CloudError, ignoring, untimed
from . import paging, stamps
from .facts import KindFacts, Parents, Record, given
from .timeouts import WaitSetting

T = TypeVar("T")

_STALE_SECONDS = 1.0
"""For how long a replica of a service's database may show the state before a request."""


class StillInUse(ResourceFailed):
    """Something depends on a resource, although its service would accept a deletion."""


class Api(atomic.ActionTimerMixin):
    """The methods here are not timed. A service's own methods time themselves as actions."""

    def __init__(self, clients: BaseClients, name: str) -> None:
        self.clients = clients
        self.service = name
        self._atomic_actions = clients.timer.atomic_actions()
        self._url = ""
        self._header = catalog.facts_of(name).microversions
        chosen = clients.credential.choice(name).version
        self.microversion = chosen if "." in chosen or chosen == "latest" else ""
        """The one that the workload or the env has chosen, if any."""

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise AttributeError(
                f"The {type(self).__name__} API has no {name!r}. It is not the service's own "
                "client library; clients.sdk is an openstacksdk connection."
            )

    def has_microversion(self, microversion: str) -> bool:
        """Whether the chosen microversion is this one or later."""
        chosen = self.microversion
        return bool(chosen) and as_numbers(chosen) >= as_numbers(microversion)

    def url_for_microversion(self, url: str, microversion: str) -> str:
        """Where a call with a microversion goes, if the catalog's endpoint would ignore it."""
        return url

    def microversion_headers(self, microversion: str) -> dict[str, str]:
        """Override it for a service that has a header of its own."""
        return {"OpenStack-API-Version": f"{self._header} {microversion}"}

    def request(
        self,
        method: str,
        path: str,
        *,
        at_least: str = "",
        body: transport.Body = None,
        **options: Unpack[http.Options],
    ) -> http.Response:
        """Raises ``CloudError`` unless the answer is a success.

        :param at_least: the microversion that this call needs
        :param body: in place of ``data`` that can be read only once, a function that opens it
        """
        clients = self.clients
        url = self._url = self._url or clients.endpoint(self.service)
        needs_later = at_least and not self.has_microversion(at_least)
        version = at_least if needs_later else self.microversion
        headers = dict(options.get("headers") or {})
        if version and self._header:
            headers |= self.microversion_headers(version)
            url = self.url_for_microversion(url, version)
        options["headers"] = headers
        patient = clients.patient or transport.is_untimed()
        may_retry = patient and transport.can_resend(options)
        while True:
            session = clients.session
            headers["X-Auth-Token"] = session.token
            try:
                response = transport.send(
                    clients.credential, method, url + path, options, patient=patient, body=body
                )
            except CloudError as error:
                if error.status_code in (401, 403) and not session.project_id:
                    error.hint = sessions.no_project(clients.credential, session)
                if error.status_code != 401:
                    raise
                clients.login.refuse(session)
                if not may_retry:
                    raise
                may_retry = False
            else:
                if method not in ("GET", "HEAD"):
                    clients.request_ids.note_change(path, response.request_id)
                return response

    def send(self, method: str, path: str, body: Any = None, *, at_least: str = "") -> Any:
        """Send JSON, and return the answer's JSON, if it has any."""
        response = self.request(method, path, json=body, at_least=at_least)
        is_json = response.content and "json" in response.headers.get("content-type", "")
        return response.json() if is_json else None

    def get(self, path: str, query: Mapping[str, Any] | None = None, *, at_least: str = "") -> Any:
        return self.request("GET", path, params=query, at_least=at_least).json()

    def show(self, kind: type[KindFacts], id: str, parents: Parents = None) -> Record:
        return kind.unwrap(self.get(kind.url(id, parents), at_least=kind.MICROVERSION))

    def update(
        self, kind: type[KindFacts], id: str, changes: Mapping[str, Any], parents: Parents = None
    ) -> Record:
        if not changes.keys().isdisjoint((kind.NAME, "description")):
            self.before_renaming(kind, id, parents)
        changes = dict(changes)
        if id in self.clients.created and kind.STAMPED and kind.STAMPED[0] in changes:
            if kind.STAMPED[0] == "description":
                self.stamp(kind, id)
            else:
                kind.stamp(self, changes, stamps.new(self.clients.owner.context))
        url, body = kind.url(id, parents), kind.wrap(changes)
        return kind.unwrap(self.send(kind.UPDATE, url, body, at_least=kind.MICROVERSION))

    def stamp(self, kind: type[KindFacts], id: str) -> None:
        """Stamp what its create request could not, unless its project's stamp stands for it."""
        owner = self.clients.owner
        if kind.SCOPE == "cloud" or not self.in_temporary_project():
            # It is no part of what is measured, so it must not fail the iteration either.
            with untimed(owner), contextlib.suppress(http.HttpError):
                kind.stamp_later(self, id, stamps.new(owner.context))

    def in_temporary_project(self) -> bool:
        context, user = self.clients.owner.context, self.clients.session.user_id
        return bool(context.get("temporary_users")) and user != context["admin"]["id"]

    def before_renaming(self, kind: type[KindFacts], id: str, parents: Parents = None) -> None:
        """Make sure that the ledger has the id, which will be the only way to find the resource."""
        if id in self.clients.created:
            # An intent is written durably, and so is all that went before it.
            owner = self.clients.owner
            body = {kind.NAME: owner.generate_random_name()}
            with self._creation(kind, body, parents, "", {}) as creation:
                owner.ledger.forget(creation.entry)

    def pages(
        self,
        path: str,
        key: str,
        query: Mapping[str, Any] | None = None,
        *,
        only: tuple[str, ...] = (),
        at_least: str = "",
    ) -> Iterator[list[Record]]:
        """Each page of the list that stands under ``key``, or with "" of a bare list.

        :param only: the fields to keep. Skipping the rest of a long list saves most of the time.
        """

        def get(query: Record) -> http.Response:
            return self.request("GET", path, params=query, at_least=at_least)

        return paging.read(get, key, given(**(query or {})), only)

    def list_all(
        self,
        kind: type[KindFacts],
        query: Mapping[str, Any] | None = None,
        parents: Parents = None,
        *,
        detailed: bool = True,
        only: tuple[str, ...] = (),
    ) -> list[Record]:
        path = kind.url("", parents) + (kind.DETAIL if detailed else "")
        pages = self.pages(path, kind.MANY, query, only=only, at_least=kind.MICROVERSION)
        return paging.joined(pages)

    def create(
        self,
        kind: type[KindFacts],
        body: Mapping[str, Any],
        parents: Parents = None,
        *,
        mark: str = "",
        send: Callable[[Record], Record] | None = None,
        wait: bool = True,
        several: bool = False,
        extra: Mapping[str, Any] | None = None,
    ) -> Record:
        """Enter a resource in the ledger, create it, and wait until it is ready.

        :param body: without its envelope. It gets a random name unless it has one.
        :param mark: the field of ``body`` by which to find the resource if no answer comes,
            where that is not its name. Its value must be unique.
        :param send: makes the one request that creates it, where that is not a POST of the body
            to the kind's path. It returns a record that has at least the id.
        :param several: the request makes more than it reports, so cleanup must search for them
        :param extra: more data for the ledger's entry
        """
        body = dict(body)
        stamped = kind.stamp(self, body, stamps.new(self.clients.owner.context))
        if kind.NAME and not body.get(kind.NAME):
            body[kind.NAME] = self.clients.owner.generate_random_name()
        parent = (parents or {}).get(kind.DIES_WITH) or body.get(kind.DIES_WITH)
        creation = None
        if parent not in self.clients.created:
            creation = self._creation(kind, body, parents, mark, extra or {})
        with creation or contextlib.nullcontext():
            if send:
                record = send(body)
            else:
                url, wrapped = kind.url("", parents), kind.wrap(body)
                record = kind.unwrap(self.send("POST", url, wrapped, at_least=kind.MICROVERSION))
            id = kind.id_of(record)
            self.clients.created.add(id)
            self.clients.request_ids.note_creation(id)
            if creation and not several:
                creation.confirm(id)
            elif creation and creation.entry.data.get("several"):
                creation.confirm("", answered=True)
        if wait and kind.READY:
            record = self.wait(kind, id, parents=parents)
        if not stamped:
            self.stamp(kind, id)
        return record

    def _creation(
        self,
        kind: type[KindFacts],
        body: Record,
        parents: Parents,
        mark: str,
        extra: Mapping[str, Any],
    ) -> waiting.creating:
        """With what cleanup needs to find the resource. It may add a description to ``body``."""
        owner, session = self.clients.owner, self.clients.session
        field = mark or kind.NAME
        project = body.get(kind.OWNER) or body.get("project_id") or body.get("tenant_id")
        data = {**self.cleanup_data(), "project": project or session.project_id, **extra}
        data |= {"mark": field, "value": body[field], "parents": parents or {}}
        if body.get(kind.WITHIN):
            data["within"] = {kind.WITHIN: body[kind.WITHIN]}
        if not mark and not body[field].startswith(owner.name_prefix()):
            # The task chose the name, so others may have it too.
            if kind.DESCRIBED and not body.get("description"):
                body["description"] = owner.generate_random_name()
            if kind.DESCRIBED and body["description"].startswith(owner.name_prefix()):
                data["label"] = body["description"]
            else:
                if stamps.read([body.get(each) for each in kind.STAMPED if each != "description"]):
                    data["task"] = owner.context["task"]["uuid"]
                with untimed(owner):
                    data["before"] = kind.matching_ids(self, data)
        name, place = stamps.without(body.get(kind.NAME, "")), self.clients.credential.place
        return waiting.creating(owner.ledger, kind.get_name(), name, place=place, **data)

    @contextlib.contextmanager
    def changing(self, what: str) -> Iterator[None]:
        """Around a change that cleanup undoes. If it gets no answer, cleanup lets it land first."""
        if not self.clients.has_owner:
            yield
            return
        ledger = self.clients.owner.ledger
        entry = ledger.intend("openstack.change", what, place=self.clients.credential.place)
        try:
            yield
        except CloudError as error:
            if error.status_code not in (408, 502, 504):
                ledger.forget(entry)
            raise
        ledger.forget(entry)

    def cleanup_data(self) -> Record:
        """What a ledger entry needs for cleanup to act as this identity. It holds no secret."""
        session = self.clients.session
        data: Record = {"user": session.user_id, "scope": session.project_id}
        for api in self.clients.credential.apis:
            if api.service_type or api.service_name:
                choice = {"service_type": api.service_type, "service_name": api.service_name}
                data.setdefault("apis", {})[api.service] = choice
        return data

    def poll(
        self,
        look: Callable[[], T],
        ready: Callable[[T], object],
        timeout: WaitSetting,
        *,
        describe: Callable[[T], str],
        goal: str = "",
        series: object = None,
        state: Callable[[T], str] | None = None,
    ) -> T:
        """``waiting.until``, with the settings that go with the timeout.

        :param series: tells this wait from the workload's other waits with the same timeout
        """
        workload = self.clients.owner.context.get("owner_id") if self.clients.has_owner else None
        return waiting.until(
            look,
            ready,
            limit=timeout,
            goal=goal,
            describe=describe,
            interval=timeout.poll_interval(),
            delay=timeout.prepoll_delay(),
            series=workload and (workload, timeout.name, series),
            state=state,
        )

    def wait(
        self,
        kind: type[KindFacts],
        id: str,
        until: Collection[str] | Callable[[Record], bool] = (),
        timeout: WaitSetting | None = None,
        parents: Parents = None,
    ) -> Record:
        """Poll until the resource is in one of the states, or passes the test.

        :param until: states in upper case. By default, those in which the kind is ready.
        """
        until = until or kind.READY

        def ready(record: Record) -> bool:
            if callable(until):
                ended = until(record)
            else:
                ended = kind.state(record) in until and kind.settled(record)
            if not ended and kind.failed(record):
                raise ResourceFailed(kind.describe(id, record))
            return ended

        goal = "" if callable(until) else " or ".join(sorted(until))
        with self.clients.request_ids.naming(id):
            return self.poll(
                lambda: self.show(kind, id, parents),
                ready,
                timeout or kind.READY_TIMEOUT,
                describe=functools.partial(kind.describe, id),
                goal=goal,
                series=(kind, goal or getattr(until, "__qualname__", "")),
                state=kind.progress,
            )

    def delete(
        self,
        kind: type[KindFacts],
        id: str,
        parents: Parents = None,
        *,
        send: Callable[[], object] | None = None,
    ) -> None:
        """Delete a resource, wait until it is gone, and drop it from the ledger.

        :param send: makes the request, where that is not a DELETE of the resource's path
        """
        if send:
            send()
        else:
            self.request("DELETE", kind.url(id, parents), at_least=kind.MICROVERSION)
        if kind.DELETE_TIMEOUT:
            self._wait_until_gone(kind, id, parents, kind.DELETE_TIMEOUT)
        if self.clients.has_owner:
            self.clients.owner.ledger.forget_id(kind.get_name(), id)

    def _wait_until_gone(
        self, kind: type[KindFacts], id: str, parents: Parents, timeout: WaitSetting
    ) -> None:
        start = time.monotonic()

        def look() -> Record:
            with ignoring(404):
                return self.show(kind, id, parents)
            return {}

        def gone(record: Record) -> bool:
            if not record or kind.state(record) in kind.GONE:
                return True
            if kind.deletion_failed(record):
                raise ResourceFailed(kind.describe(id, record), hint="It was not deleted.")
            if kind.state(record) in kind.KEPT and time.monotonic() - start > _STALE_SECONDS:
                hint = "It was not deleted, because something depends on it, such as a clone."
                raise StillInUse(kind.describe(id, record), hint=hint)
            return False

        with self.clients.request_ids.naming(id):
            last = self.poll(
                look,
                gone,
                timeout,
                describe=functools.partial(kind.describe, id),
                goal="it to go",
                series=kind,
                state=lambda record: kind.progress(record) if record else "gone",
            )
        if last:
            with untimed(self.clients.timer):
                kind.purge(self, last)


def as_numbers(microversion: str) -> tuple[float, ...]:
    if microversion == "latest":
        return (float("inf"),)
    return tuple(map(int, microversion.split(".")))
