"""Reading a listing to its end, whichever way its service pages it."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypedDict
from urllib.parse import parse_qs, urlsplit

import msgspec

from pacenote import http

from ..connection.transport import CloudError
from .facts import Record

_LOST_MARKERS = 5  # in one listing


class NoNextPage(http.InvalidResponse):
    """A service has cut a listing short, and cannot go on from there."""


def read(
    get: Callable[[Record], http.Response], key: str, query: Record, only: tuple[str, ...]
) -> Iterator[list[Record]]:
    """The records under ``key`` in each page. None with an id comes twice."""
    queries, seen, lost = [query], set[Any](), 0
    while True:
        try:
            response = get(queries[-1])
        except CloudError as error:
            if len(queries) == 1 or error.status_code not in (400, 404):
                raise
            # The record that the link names has been deleted, so the page before is read again.
            # Passed on, a 404 would say that there is nothing to list.
            if (lost := lost + 1) > _LOST_MARKERS:
                raise http.InvalidResponse(
                    f"Cannot read the next page of {key}: {error}"
                ) from error
            error.accept()
            queries.pop()
            continue
        records, rest = _opened(response, key, only)
        link = _next_link(rest)
        # Only the link's query is used: behind a proxy, its host and path are often wrong.
        following = queries[-1] | parse_qs(urlsplit(link).query)
        if (link or rest.get("truncated")) and following in queries:
            raise NoNextPage(
                f"{response.request} gave {len(records)} {key}, and no way to get the rest.",
                hint="The service's limit on a listing, such as list_limit, is too low.",
            )
        yield [each for each in records if each.get("id") not in seen] if seen else records
        if not link:
            return
        seen.update(each["id"] for each in records if "id" in each)
        queries.append(following)


def _opened(
    response: http.Response, key: str, only: tuple[str, ...]
) -> tuple[list[Record], Record]:
    """A page's records, and what stands beside them. A bare list has its link in a header."""
    if not key:
        link = re.search(r'<([^>]*)>\s*;\s*rel="?next', response.headers.get("link", ""))
        return response.json(_list_of(only)), {"next": link and link[1]}
    page = response.json(dict[str, msgspec.Raw])
    if key not in page:
        raise http.InvalidResponse(f"{response.request} answered without {key!r}.")
    records = msgspec.json.decode(page.pop(key), type=_list_of(only))
    return records, {name: msgspec.json.decode(value) for name, value in page.items()}


def joined(pages: Iterable[list[Record]], limit: Any = None) -> list[Record]:
    """The pages' records. With a limit, no more pages are read than it needs."""
    return list(itertools.islice(itertools.chain.from_iterable(pages), int(limit or 0) or None))


@functools.cache
def _list_of(fields: tuple[str, ...]) -> type[list[Record]]:
    typed_dict: Any = TypedDict
    item = typed_dict("Item", dict.fromkeys(fields, Any), total=False) if fields else Record
    return list[item]  # type: ignore[valid-type]


def _next_link(page: Record) -> str:
    """Each service has its own place for it."""
    for key, value in page.items():
        if key == "next" and value:
            return str(value)
        if key.endswith("links") and isinstance(value, dict) and value.get("next"):
            return str(value["next"])
        if key.endswith("links") and isinstance(value, list):
            for link in value:
                if link.get("rel") == "next":
                    return str(link["href"])
    return ""
