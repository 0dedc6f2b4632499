"""The resource type that finds a record by name in a JSON API."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any, Required
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from pacenote import http, types
from pacenote.builtin.http.answers import link_named
from pacenote.builtin.http.json_paths import JsonPath
from pacenote.builtin.http.logins import Login, plain_request
from pacenote.builtin.http.options import ClientOptions, FieldValue
from pacenote.builtin.http.request_templates import read_url, server_of
from pacenote.builtin.http.templates import Constant, Scope, container
from pacenote.builtin.http.visits import Visit, not_in_query
from pacenote.errors import PacenoteError, ResourceError

Get = Callable[[str, Any], Awaitable[http.Response]]
"""Takes a URL and its query."""

_USER = "${user."
_ONLY_USER = "Beside http_users, 'get', 'params' and 'headers' may use ${user.column}."
_MOST_PAGES = 10_000
_PATHS = {"list_path": None, "name_path": "$.name", "id_path": "$.id", "next_path": "$.next"}


class HttpLookupSpec(types.LookupSpec, ClientOptions, total=False):
    """
    :param get: the URL of the listing, or its path below ``base_url``. Beside ``http_users`` each
        user asks, and it may hold ``${user.column}``
    :param base_url: what ``get`` is appended to; by default that of ``http_users``
    :param list_path: the JSONPath of the records in an answer; by default its one list
    :param name_path: the JSONPath of a record's name; ``$.name`` by default
    :param id_path: the JSONPath of a record's id; ``$.id`` by default
    :param next_path: the JSONPath of the next page's link; by default the ``Link`` header, or
        else ``$.next``
    :param next_param: the query parameter that takes what ``next_path`` finds, if that is a
        cursor or a page's number and not a link
    :param params: the fields of the query
    """

    get: Required[str]
    base_url: str
    list_path: str
    name_path: str
    id_path: str
    next_path: str
    next_param: str
    params: dict[str, FieldValue]


class _Record(dict[str, Any]):
    """Keeps what the spec's paths found in it, since ``candidate`` is not told the spec."""

    found: types.Candidate


@types.configure(name="http_lookup")
class HttpLookup(types.Lookup):
    """The id of the record with a name, from all pages of a listing in a JSON API."""

    NOUN = "record"
    SPEC = HttpLookupSpec

    @classmethod
    def check_spec(cls, resource_spec: Any) -> None:
        super().check_spec(resource_spec)
        _Paths(resource_spec)
        for key in ("name", "id"):
            if "${" in str(resource_spec.get(key)):
                raise ResourceError(f"The {key} is the same for all users.", hint=_ONLY_USER)

    def views(self) -> Sequence[types.View]:
        if "http_users@default" in self._context.get("config", {}):
            return super().views()
        return [types.View()]  # the spec's credentials are the same for every project

    async def listing(self, view: types.View, query: types.Query) -> list[Any]:  # type: ignore[override]
        paths, records = _Paths(query.options), []
        async for url, page in _pages(view, query.options, paths):
            for fields in paths.records(page, url):
                records.append(record := _Record(fields))
                record.found = paths.candidate(fields, url)
        needs_name = query.names or "name_path" in query.options
        if records and needs_name and all(each.found.name is None for each in records):
            raise ResourceError(
                f"No record has a name. Give 'name_path' to say where it is. {_keys(records[0])}"
            )
        return records

    def candidate(self, record: _Record) -> types.Candidate:
        return record.found


class _Paths:
    """Where a listing has its parts."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        self._compiled: dict[str, JsonPath] = {}
        for key, default in _PATHS.items():
            try:
                if (text := spec.get(key, default)) is not None:
                    self._compiled[key] = JsonPath(text)
            except PacenoteError as error:
                raise ResourceError(f"{key} {error.message}", hint=error.hint) from error

    def first(self, key: str, value: Any) -> Any:
        return next(iter(self._compiled[key].find(value)), None)

    def records(self, page: Any, url: str) -> list[dict[str, Any]]:
        if path := self._compiled.get("list_path"):
            found = path.find(page)
            if not found and path.is_singular:
                raise ResourceError(f"'list_path' finds nothing in {url}. {_keys(page)}")
            if len(found) == 1 and isinstance(found[0], list | None):
                found = found[0] or []
        else:
            found = page if isinstance(page, list) else self._only_list(page, url)
        if not all(isinstance(each, dict) for each in found):
            raise ResourceError(f"The list in {url} holds other values than objects.")
        return list(found)

    def _only_list(self, page: dict[str, Any], url: str) -> list[Any]:
        lists = [each for each in page.values() if isinstance(each, list)]
        filled = [each for each in lists if each]
        if lists and not filled:
            return []
        # Links and warnings may be lists too, but their items have no ids.
        with_ids = [
            each
            for each in filled
            if isinstance(each[0], dict) and self.first("id_path", each[0]) is not None
        ]
        if len(with_ids or filled) != 1:
            raise ResourceError(f"Give 'list_path' to say where {url} has its list. {_keys(page)}")
        # Beside an empty list, a page's links are not taken for its records.
        return (with_ids or filled)[0] if with_ids or len(lists) == 1 else []

    def candidate(self, record: dict[str, Any], url: str) -> types.Candidate:
        found = self.first("id_path", record)
        if not isinstance(found, str | int):
            raise ResourceError(
                f"A record in {url} has no id at {self._compiled['id_path'].text}. "
                f"Give 'id_path' to say where it is. {_keys(record)}"
            )
        return types.Candidate(id=found, name=self.first("name_path", record))


def _getter(view: types.View, spec: Mapping[str, Any]) -> tuple[Get, str, dict[str, Any]]:
    """What asks as the view's user, and the first page's address and query."""
    login, base_url = (view.identity or {}).get("login"), spec.get("base_url", "")
    login = login if isinstance(login, Login) else None
    scope, values = Scope(), {"user": login and login.account}
    if login:
        scope.define("user")
    url = spec["get"]
    url = read_url(url, scope, ()) if "${" in url else Constant(url)
    # Only where a user is named, since a secret may hold "${" too.
    keys = spec.keys() & {"params", *ClientOptions.__optional_keys__}
    given = {
        k: scope.text(spec[k], ()) if _USER in str(spec[k]) else Constant(spec[k]) for k in keys
    }
    for problem in scope.problems:
        raise ResourceError(problem.message, hint=_ONLY_USER)
    url, options = url.of(values), container(given).of(values)
    params = options.pop("params", {})
    address = urlsplit(url) if urlsplit(url).netloc else urlsplit(base_url)
    if not (address.netloc or login):
        raise ResourceError(
            "'get' needs a whole URL, or a 'base_url' that is one.",
            hint="Give either in this spec, or add the context http_users.",
        )
    if address.username and not spec.get("auth"):  # the links to later pages do not repeat it
        options["auth"] = unquote(address.username), unquote(address.password or "")
    visit = Visit(base_url, {}, login)

    def get(url: str, params: Any) -> Awaitable[http.Response]:
        return visit.send(plain_request("GET", url, options | {"params": params}))

    return get, url, params


async def _pages(
    view: types.View, spec: Mapping[str, Any], paths: _Paths
) -> AsyncIterator[tuple[str, Any]]:
    """Each page's JSON, with its address as a message may show it."""
    get, url, params = _getter(view, spec)
    response = await get(url, params)
    first_url = (response.history or [response])[0].url
    seen: set[str] = set()
    while True:
        page, shown = response.raise_for_status().json(), response.url.partition("?")[0]
        if not isinstance(page, dict | list):
            raise ResourceError(f"{shown} answered with one value, not with a list of records.")
        yield shown, page
        by_header = not {"next_path", "next_param"} & spec.keys() and link_named("next", response)
        link = by_header or paths.first("next_path", page)
        if link is None or link is False or link == "":
            return
        if str(link) in seen or len(seen) + 1 >= _MOST_PAGES:
            fault = "lead in a circle" if str(link) in seen else f"are more than {_MOST_PAGES:,}"
            raise ResourceError(f"The pages of {shown} {fault}.")
        seen.add(str(link))
        if name := spec.get("next_param"):
            address, _, query = first_url.partition("?")
            kept = [pair for pair in parse_qsl(query, keep_blank_values=True) if pair[0] != name]
            response = await get(address, [*kept, (name, link)])
            continue
        if not (by_header or (isinstance(link, str) and re.search("[/?]", link))):
            raise ResourceError(
                f"What {shown} gives as its next page is not a link. Give 'next_path' to say "
                "where the link is, or 'next_param' to send this value as a cursor."
            )
        try:
            url = urljoin(response.url, link)
            server = server_of(url)
        except ValueError:
            server = ""
        if not server:
            raise ResourceError(f"The link to the next page of {shown} is malformed.")
        if server != server_of(first_url):
            raise ResourceError(
                f"The next page of {shown} is on another server, {server}. "
                "It is not asked, since it would get the credentials."
            )
        response = await get(url, not_in_query(params, url))


def _keys(value: Any) -> str:
    if not isinstance(value, dict) or not value:
        return "It has no keys."
    return f"Its keys are {', '.join(map(repr, list(value)[:20]))}."
