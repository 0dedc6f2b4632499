"""The resource type that finds a record by name in a JSON API."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Required
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from pacenote import http, types
from pacenote.builtin.http_options import ClientOptions, FieldValue
from pacenote.errors import ResourceError

_MOST_PAGES = 10_000
_PATHS = {"list_path": None, "name_path": "$.name", "id_path": "$.id", "next_path": "$.next"}
_LINK = re.compile(r'<([^<>]*)>((?:"[^"]*"|[^<"])*)')
_REL = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))', re.IGNORECASE)


class HttpLookupSpec(types.LookupSpec, ClientOptions, total=False):
    """
    :param get: the URL of the listing, or its path below ``base_url``
    :param base_url: what ``get`` is appended to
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

    def views(self) -> Sequence[types.View]:
        return [types.View()]  # the spec's credentials are the same for every project

    def listing(self, view: types.View, query: types.Query) -> Iterator[Any]:
        paths, first, named = _Paths(query.options), None, False
        for url, page in _pages(_client(query.options), query.options, paths):
            for fields in paths.records(page, url):
                record = _Record(fields)
                record.found = paths.candidate(fields, url)
                first, named = first or fields, named or record.found.name is not None
                yield record
        if first and not named and (query.names or "name_path" in query.options):
            raise ResourceError(
                f"No record has a name. Give 'name_path' to say where it is. {_keys(first)}"
            )

    def candidate(self, record: _Record) -> types.Candidate:
        return record.found


class _Paths:
    """Where a listing has its parts."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        import jsonpath

        self._compiled: dict[str, Any] = {}
        for key, default in _PATHS.items():
            if (text := spec.get(key, default)) is None:
                continue
            try:
                self._compiled[key] = jsonpath.compile(text, strict=True)
            except jsonpath.JSONPathError as error:
                raise ResourceError(
                    f"{key} {text!r} is not a JSONPath: {error.args[0]}.",
                    hint="Write it like $.data.items, or $['display-name'] for a key with a dash.",
                ) from error

    def first(self, key: str, value: Any) -> Any:
        return next(iter(self._compiled[key].findall(value)), None)

    def records(self, page: Any, url: str) -> list[dict[str, Any]]:
        if path := self._compiled.get("list_path"):
            found = path.findall(page)
            if not found and path.singular_query():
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
                f"A record in {url} has no id at {self._compiled['id_path']}. "
                f"Give 'id_path' to say where it is. {_keys(record)}"
            )
        return types.Candidate(id=found, name=self.first("name_path", record))


def _client(spec: Mapping[str, Any]) -> http.Client:
    options = {key: spec[key] for key in ClientOptions.__optional_keys__ if key in spec}
    whole = urlsplit(spec["get"])
    address = whole if whole.netloc else urlsplit(spec.get("base_url", ""))
    if not address.netloc:
        raise ResourceError("'get' needs a whole URL, or a 'base_url' that is one.")
    if address.username and not spec.get("auth"):  # the links to later pages do not repeat it
        options["auth"] = unquote(address.username), unquote(address.password or "")
    return http.Client(spec.get("base_url", ""), **options)


def _pages(
    client: http.Client, spec: Mapping[str, Any], paths: _Paths
) -> Iterator[tuple[str, Any]]:
    """Each page's JSON, with its address as a message may show it."""
    params = spec.get("params", {})
    response = client.get(spec["get"], params=params)
    first_url = (response.history or [response])[0].url
    seen: set[str] = set()
    while True:
        page, shown = response.raise_for_status().json(), response.url.partition("?")[0]
        if not isinstance(page, dict | list):
            raise ResourceError(f"{shown} answered with one value, not with a list of records.")
        yield shown, page
        by_header = not {"next_path", "next_param"} & spec.keys() and _next_link(response)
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
            response = client.get(address, params=[*kept, (name, link)])
            continue
        if not (by_header or (isinstance(link, str) and re.search("[/?]", link))):
            raise ResourceError(
                f"What {shown} gives as its next page is not a link. Give 'next_path' to say "
                "where the link is, or 'next_param' to send this value as a cursor."
            )
        try:
            url = urljoin(response.url, link)
            server = _server(url)
        except ValueError:
            raise ResourceError(f"The link to the next page of {shown} is malformed.") from None
        if server != _server(first_url):
            raise ResourceError(
                f"The next page of {shown} is on another server, {server}. "
                "It is not asked, since it would get the credentials."
            )
        # A link mostly repeats the query, but may leave out a key that it counts as a credential.
        linked = dict(parse_qsl(urlsplit(url).query, keep_blank_values=True))
        response = client.get(url, params={k: v for k, v in params.items() if k not in linked})


def _next_link(response: http.Response) -> str | None:
    for link in _LINK.finditer(", ".join(response.headers.get_all("link"))):
        if (rel := _REL.search(link[2])) and "next" in (rel[1] or rel[2] or "").lower().split():
            return link[1]
    return None


def _server(url: str) -> str:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return f"{parts.scheme}://{parts.hostname}:{port}"


def _keys(value: Any) -> str:
    if not isinstance(value, dict) or not value:
        return "It has no keys."
    return f"Its keys are {', '.join(map(repr, list(value)[:20]))}."
