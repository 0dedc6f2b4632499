"""What the services' APIs share: requests, and creating, listing, awaiting and deleting."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from pacenote import atomic, http
from pacenote.ledger import Entry
from pacenote.openstack import legacy_nova, sessions, stamps, transport
from pacenote.openstack.api import paging
from pacenote.openstack.clients import Clients
from pacenote.openstack.services import service
from pacenote.openstack.transport import CloudError, untimed
from pacenote.openstack.waiting import ResourceFailed, timed_out, watch
from pacenote.settings import Setting

if TYPE_CHECKING:
    from pacenote.openstack.kinds import Kind

T = TypeVar("T")

Record = dict[str, Any]
"""A resource as its service describes it."""
Parents = Mapping[str, str] | None
"""The ids that fill the placeholders in a kind's path."""

_STALE_SECONDS = 1.0
"""For how long a replica of a service's database may show the state before a request."""


class StillInUse(ResourceFailed):
    """Something depends on a resource, although its service would accept a deletion."""


def given(**fields: Any) -> Record:
    """The fields that are not None."""
    return {key: value for key, value in fields.items() if value is not None}


class Api(atomic.ActionTimerMixin):
    """The methods here are not timed. A service's own methods time themselves as actions."""

    def __init__(self, clients: Clients, name: str) -> None:
        self.clients = clients
        self.service = name
        self._atomic_actions = clients.timer.atomic_actions()
        self._url = ""
        self._header = service(name).microversions
        chosen = clients.credential.choice(name).version
        self.microversion = chosen if "." in chosen or chosen == "latest" else ""
        """The one that the workload or the env has chosen, if any."""

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise AttributeError(
                f"The {type(self).__name__} API has no {name!r}. It is not the service's own "
                "client library; clients.sdk is an openstacksdk connection."
            )

    def speaks(self, microversion: str) -> bool:
        """Whether the chosen microversion is this one or later."""
        return bool(self.microversion) and _rank(self.microversion) >= _rank(microversion)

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
        version = at_least if at_least and not self.speaks(at_least) else self.microversion
        headers = dict(options.get("headers") or {})
        if version and self._header:
            headers["OpenStack-API-Version"] = f"{self._header} {version}"
            if self.service == "nova" and _rank(version) > (2, 1):
                url = legacy_nova.with_microversions(clients, url, chosen=self.speaks("2.2"))
        options["headers"] = headers
        patient = clients.patient or transport.is_untimed()
        may_retry = patient and transport.can_resend(options)
        while True:
            session = clients.session
            headers["X-Auth-Token"] = session.token
            try:
                return transport.send(
                    clients.credential, method, url + path, options, patient=patient, body=body
                )
            except CloudError as error:
                if error.status_code in (401, 403) and not session.project_id:
                    error.hint = sessions.no_project(clients.credential, session)
                if error.status_code != 401:
                    raise
                sessions.refuse(session)
                if not may_retry:
                    raise
                may_retry = False

    def send(self, method: str, path: str, body: Any = None, *, at_least: str = "") -> Any:
        """Send JSON, and return the answer's JSON, if it has any."""
        response = self.request(method, path, json=body, at_least=at_least)
        is_json = response.content and "json" in response.headers.get("content-type", "")
        return response.json() if is_json else None

    def get(self, path: str, query: Mapping[str, Any] | None = None, *, at_least: str = "") -> Any:
        return self.request("GET", path, params=query, at_least=at_least).json()

    def show(self, kind: "type[Kind]", id: str, parents: Parents = None) -> Record:
        return kind.unwrap(self.get(kind.url(id, parents), at_least=kind.MICROVERSION))

    def update(
        self, kind: "type[Kind]", id: str, changes: Mapping[str, Any], parents: Parents = None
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

    def stamp(self, kind: "type[Kind]", id: str) -> None:
        """Stamp what its create request could not, unless its project's stamp stands for it."""
        owner = self.clients.owner
        if kind.SCOPE == "cloud" or not self.in_temporary_project():
            # It is no part of what is measured, so it must not fail the iteration either.
            with untimed(owner), contextlib.suppress(http.HttpError):
                kind.stamp_later(self, id, stamps.new(owner.context))

    def in_temporary_project(self) -> bool:
        context, user = self.clients.owner.context, self.clients.session.user_id
        return bool(context.get("temporary_users")) and user != context["admin"]["id"]

    def before_renaming(self, kind: "type[Kind]", id: str, parents: Parents = None) -> None:
        """Make sure that the ledger has the id, which will be the only way to find the resource."""
        if id in self.clients.created:
            # An intent is written durably, and so is all that went before it.
            owner = self.clients.owner
            body = {kind.NAME: owner.generate_random_name()}
            owner.ledger.forget(self._intend(kind, body, parents, "", {}))

    def pages(
        self,
        path: str,
        key: str,
        query: Mapping[str, Any] | None = None,
        *,
        only: tuple[str, ...] = (),
        at_least: str = "",
    ) -> Iterator[list[Record]]:
        """Each page of the list that stands under ``key``.

        :param only: the fields to keep. Skipping the rest of a long list saves most of the time.
        """

        def get(query: Record) -> http.Response:
            return self.request("GET", path, params=query, at_least=at_least)

        return paging.read(get, key, given(**(query or {})), only)

    def list_all(
        self,
        kind: "type[Kind]",
        query: Mapping[str, Any] | None = None,
        parents: Parents = None,
        *,
        detailed: bool = True,
        only: tuple[str, ...] = (),
    ) -> list[Record]:
        path = kind.url("", parents) + (kind.DETAIL if detailed else "")
        pages = self.pages(path, kind.MANY, query, only=only, at_least=kind.MICROVERSION)
        return [record for page in pages for record in page]

    def create(
        self,
        kind: "type[Kind]",
        body: Mapping[str, Any],
        parents: Parents = None,
        *,
        mark: str = "",
        send: Callable[[Record], Record] | None = None,
        wait: bool = True,
        several: bool = False,
        facts: Mapping[str, Any] | None = None,
    ) -> Record:
        """Create a resource under the ledger's eye, and wait until it is ready.

        :param body: without its envelope. It gets a random name unless it has one.
        :param mark: the field of ``body`` by which to find the resource if no answer comes,
            where that is not its name. Its value must be unique.
        :param send: makes the one request that creates it, where that is not a POST of the body
            to the kind's path. It returns a record that has at least the id.
        :param several: the request makes more than it reports, so cleanup must search for them
        :param facts: more for the ledger's entry
        """
        body = dict(body)
        stamped = kind.stamp(self, body, stamps.new(self.clients.owner.context))
        if kind.NAME and not body.get(kind.NAME):
            body[kind.NAME] = self.clients.owner.generate_random_name()
        ledger = self.clients.owner.ledger
        parent = (parents or {}).get(kind.DIES_WITH) or body.get(kind.DIES_WITH)
        entry = None
        if parent not in self.clients.created:
            entry = self._intend(kind, body, parents, mark, facts or {})
        try:
            if send:
                record = send(body)
            else:
                url, wrapped = kind.url("", parents), kind.wrap(body)
                record = kind.unwrap(self.send("POST", url, wrapped, at_least=kind.MICROVERSION))
        except (CloudError, http.InvalidRequest) as error:
            # After a timeout or a server's fault the resource may exist all the same.
            status = error.status_code if isinstance(error, CloudError) else 400
            if entry and 400 <= status < 500 and status != 408:
                ledger.forget(entry)
            raise
        id = kind.id_of(record)
        self.clients.created.add(id)
        if entry and not several:
            ledger.confirm(entry, id)
        elif entry and entry.data.get("several"):
            ledger.confirm(entry, "", answered=True)
        if wait and kind.READY:
            record = self.wait(kind, id, parents=parents)
        if not stamped:
            self.stamp(kind, id)
        return record

    def _intend(
        self,
        kind: "type[Kind]",
        body: Record,
        parents: Parents,
        mark: str,
        facts: Mapping[str, Any],
    ) -> Entry:
        """It may add a description to ``body``."""
        owner, session = self.clients.owner, self.clients.session
        field = mark or kind.NAME
        project = body.get(kind.OWNER) or body.get("project_id") or body.get("tenant_id")
        data = {**self.whereabouts(), "project": project or session.project_id, **facts}
        data |= {"mark": field, "value": body[field], "parents": parents or {}}
        if body.get(kind.WITHIN):
            data["within"] = {kind.WITHIN: body[kind.WITHIN]}
        if not mark and not body[field].startswith(owner.name_prefix()):
            # The task chose the name, so others may bear it too.
            if kind.DESCRIBED and not body.get("description"):
                body["description"] = owner.generate_random_name()
            if kind.DESCRIBED and body["description"].startswith(owner.name_prefix()):
                data["label"] = body["description"]
            else:
                if stamps.read([body.get(each) for each in kind.STAMPED if each != "description"]):
                    data["task"] = owner.context["task"]["uuid"]
                with untimed(owner):
                    data["before"] = kind.marked(self, data)
        name, place = stamps.without(body.get(kind.NAME, "")), self.clients.credential.place
        return owner.ledger.intend(kind.get_name(), name, place=place, **data)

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

    def whereabouts(self) -> Record:
        """What a ledger entry needs for cleanup to act as this identity. It holds no secret."""
        session = self.clients.session
        data: Record = {"user": session.user_id, "scope": session.project_id}
        for api in self.clients.credential.apis:
            if api.service_type or api.service_name:
                choice = {"service_type": api.service_type, "service_name": api.service_name}
                data.setdefault("apis", {})[api.service] = choice
        return data

    def watch(self, look: Callable[[], T], timeout: Setting[float], *goal: object) -> Iterator[T]:
        """Poll. With the timeout, ``goal`` tells this wait from the workload's other waits."""
        owner = self.clients.owner.context.get("owner_id") if self.clients.has_owner else None
        return watch(look, timeout, owner and (owner, timeout.name, *goal))

    def wait(
        self,
        kind: "type[Kind]",
        id: str,
        until: Collection[str] | Callable[[Record], bool] = (),
        timeout: Setting[float] | None = None,
        parents: Parents = None,
    ) -> Record:
        """Poll until the resource is in one of the states, or passes the test.

        :param until: states in upper case. By default, those in which the kind is ready.
        """
        timeout = timeout or kind.READY_TIMEOUT
        until = until or kind.READY

        def look() -> tuple[Record, bool]:
            record = self.show(kind, id, parents)
            if callable(until):
                return record, until(record)
            return record, kind.state(record) in until and kind.settled(record)

        awaited = getattr(until, "__qualname__", "") if callable(until) else frozenset(until)
        for record, ended in self.watch(look, timeout, kind, awaited):
            if ended:
                return record
            if kind.failed(record):
                raise ResourceFailed(kind.describe(id, record))
        goal = "" if callable(until) else f" for {' or '.join(sorted(until))}"
        raise timed_out(kind.describe(id, record), goal, timeout)

    def delete(
        self,
        kind: "type[Kind]",
        id: str,
        parents: Parents = None,
        *,
        send: Callable[[], object] | None = None,
    ) -> None:
        """Delete a resource, wait until it is gone, and strike it from the ledger.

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
        self, kind: "type[Kind]", id: str, parents: Parents, timeout: Setting[float]
    ) -> None:
        def look() -> Record | None:
            try:
                return self.show(kind, id, parents)
            except CloudError as error:
                if error.status_code == 404:
                    return None
                raise

        start = time.monotonic()
        for found in self.watch(look, timeout, kind):
            if found is None:
                return
            record = found
            if kind.state(record) in kind.GONE:
                with untimed(self.clients.timer):
                    kind.purge(self, record)
                return
            if kind.deletion_failed(record):
                raise ResourceFailed(kind.describe(id, record), hint="It was not deleted.")
            if kind.state(record) in kind.SPARED and time.monotonic() - start > _STALE_SECONDS:
                hint = "It was not deleted, because something depends on it, such as a clone."
                raise StillInUse(kind.describe(id, record), hint=hint)
        raise timed_out(kind.describe(id, record), " for it to go", timeout)


def _rank(microversion: str) -> tuple[float, ...]:
    if microversion == "latest":
        return (float("inf"),)
    return tuple(map(int, microversion.split(".")))
