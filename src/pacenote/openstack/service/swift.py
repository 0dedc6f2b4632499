"""Swift: containers and their objects."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from pacenote import atomic, http, ledger
from pacenote.context import map_parallel
from pacenote.errors import PacenoteError

from ..api import stamps
from . import Api, Kind, Parents, Record, configure, ignoring

_BLOCK = 2**20
_STAMP_HEADER = f"x-container-meta-{stamps.KEY}"
_DELETED_AT_ONCE = 4  # in each container, of which cleanup empties many at a time


@ledger.configure(name="swift.container", order=600, platform="openstack")
class Container(Kind):
    """A container, with its objects."""

    PATH, MANY, ID, OWNER = "", "containers", "name", ""

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        return _swift(api).entries("")

    @classmethod
    def owned(
        cls, api: Api, project: str, query: Mapping[str, Any] | None = None, parents: Parents = None
    ) -> list[Record]:
        """A container has no owner but its account, which the URL chooses and the token may not."""
        containers = cls.own_listing(api)
        return containers if containers and _swift(api).is_account_of(project) else []

    @classmethod
    def own_listing(cls, api: Api) -> list[Record]:
        return cls.listing(api, {}, None)

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        body[_STAMP_HEADER] = stamp
        return True

    @classmethod
    def stamp_of(cls, api: Api, record: Record) -> stamps.Stamp | None:
        with ignoring(404):
            headers = api.request("HEAD", cls.url(record["name"])).headers
            return stamps.read(headers.get(_STAMP_HEADER))
        return None

    @classmethod
    def matching_ids(cls, api: Api, data: Mapping[str, Any]) -> list[str]:
        """The account's listing may lag, so the container itself is asked."""
        with ignoring(404):
            api.request("HEAD", cls.url(data["value"]), headers={"X-Newest": "true"})
            return [data["value"]]
        return []

    def release(self, api: Api, entry: ledger.Entry) -> None:
        def delete(record: Record) -> None:
            with ignoring(404):
                api.request("DELETE", _object_url(entry.id, record["name"]))

        map_parallel(delete, _swift(api).entries(self.url(entry.id)), _DELETED_AT_ONCE)

    def _api(self, entry: ledger.Entry) -> Api:
        api = super()._api(entry)
        account = _swift(api).account
        if entry.data.get("account", account) != account:
            raise PacenoteError(
                f"It was made under {entry.data['account']}, but the env leads to {account}.",
                hint="Clean up with the endpoint override that the task ran with.",
            )
        return api


@configure("swift", types=["object-store"], root="v1")
class Swift(Api):
    """Swift: containers and their objects."""

    @property
    def account(self) -> str:
        """The end of the endpoint's path, which is the account's name in most clouds."""
        return self.clients.endpoint(self.service).rpartition("/")[2]

    def is_account_of(self, project: str) -> bool:
        """Whether the endpoint leads to that project's account."""
        if self.account.endswith(project):
            return True
        # The account may follow from the token, as in Ceph, or from the host's name. Only a listing
        # in XML says which it is: Swift's by the project's id, and Ceph's by the project's name.
        query, headers = {"format": "xml", "limit": 1}, {"Accept": "application/xml"}
        listing = self.request("GET", "", params=query, headers=headers).text
        name = found[1] if (found := re.search(r'<account name="([^"]+)"', listing)) else ""
        session = self.clients.session
        return name.endswith(project) or (
            (session.project_id, session.project_name) == (project, html.unescape(name))
        )

    @atomic.action_timer("swift.create_container")
    def create_container(
        self,
        *,
        public: bool = False,
        headers: Mapping[str, str] | None = None,
        query_string: str | None = None,
    ) -> str:
        """Its name is always random, because a PUT would take over one that exists."""
        headers = {**({"X-Container-Read": ".r:*,.rlistings"} if public else {}), **(headers or {})}

        def send(body: Record) -> Record:
            stamped = {**headers, _STAMP_HEADER: body[_STAMP_HEADER]}
            self.request("PUT", Container.url(body["name"]), headers=stamped, params=query_string)
            return body

        return Container.id_of(
            self.create(Container, {}, send=send, extra={"account": self.account})
        )

    @atomic.action_timer("swift.list_containers")
    def list_containers(self) -> list[Record]:
        return self.entries("")

    @atomic.action_timer("swift.delete_container")
    def delete_container(self, container: str) -> None:
        self.delete(Container, container)

    @atomic.action_timer("swift.upload_object")
    def upload_object(self, container: str, size: int) -> str:
        """Upload that many zeros, and return the name. The container must be in the ledger."""
        name = self.clients.owner.generate_random_name()
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        url = _object_url(container, name)
        self.request(
            "PUT",
            url,
            headers=headers,
            body=lambda: bytes(size) if size <= _BLOCK else _zeros(size),
        )
        return name

    @atomic.action_timer("swift.list_objects")
    def list_objects(self, container: str) -> list[Record]:
        return self.entries(Container.url(container))

    @atomic.action_timer("swift.download_object")
    def download_object(self, container: str, name: str) -> int:
        """Read an object without keeping it, and return its size."""
        headers = {"Accept": "*/*", "Accept-Encoding": "identity"}
        url = _object_url(container, name)
        return self.request("GET", url, headers=headers, sink=http.DISCARD).streamed

    @atomic.action_timer("swift.delete_object")
    def delete_object(self, container: str, name: str) -> None:
        self.request("DELETE", _object_url(container, name))

    def entries(self, path: str) -> list[Record]:
        """All of an account's or a container's listing, which has no links between its pages."""
        found: list[Record] = []
        while True:
            query = {"format": "json", "marker": found[-1]["name"] if found else None}
            response = self.request("GET", path, params=query)
            page = response.json(list[Record]) if response.content else []
            if not page:
                return found
            if page[-1]["name"] == query["marker"]:
                raise http.InvalidResponse(f"{response.request} repeats the page before it.")
            found += page


def _swift(api: Api) -> Swift:
    swift: Swift = api.clients.swift
    return swift


def _object_url(container: str, name: str) -> str:
    return f"{Container.url(container)}/{quote(name, safe='')}"


def _zeros(size: int) -> Iterator[bytes]:
    block = bytes(_BLOCK)
    for start in range(0, size, _BLOCK):
        yield block[: size - start]
