"""Decides what follows a redirect, and what may go along."""

from collections.abc import Container
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote, urljoin

from pacenote._core.http import urls
from pacenote._core.http.bodies import Upload
from pacenote._core.http.errors import InvalidRequest, RedirectError
from pacenote._core.http.headers import as_text, value_of
from pacenote._core.http.options import Options
from pacenote._core.http.preparing import given_cookies, prepare
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response

if TYPE_CHECKING:
    from pacenote._core.http.cookies import Jar

REDIRECTS = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 30

# Any other header may be a credential under a name that we cannot know.
_HARMLESS_HEADERS = frozenset(
    {"accept", "accept-encoding", "accept-language", "cache-control", "range", "user-agent"}
)
_BODY_HEADERS = frozenset(
    {"content-type", "content-length", "content-encoding", "transfer-encoding"}
    | {"content-language", "content-location"}
)
_ASCII = "".join(map(chr, range(33, 127)))
_HINT = "Request the new address directly, or pass allow_redirects=False."


def is_followed(response: Response) -> bool:
    return bool(
        response.status_code in REDIRECTS
        and response.request.options.get("allow_redirects", True)
        and response.headers.get("location")
    )


class RedirectChain:
    """One request's way through its redirects."""

    def __init__(self, first: Request, own_cookies: Container[str]) -> None:
        self.history: list[Response] = []
        self._first, self._own_cookies = first, own_cookies
        headers = first.options.get("headers") or {}
        header = [value for name, value in headers.items() if name.lower() == "cookie"]
        self._no_cookies = header[-1:] == [None]
        line = f":{as_text(header[-1], 'Cookie')}" if header and not self._no_cookies else ""
        self._cookies = dict(given_cookies(line, first.options.get("cookies") or {}))
        """Those that were given. They go only to the first server, until it sets them anew."""

    def follow(self, response: Response, jar: "Jar | None") -> Request:
        request = response.request
        self.history.append(response)
        if len(self.history) > MAX_REDIRECTS:
            raise RedirectError(f"{self._first} was redirected more than {MAX_REDIRECTS} times.")
        url, origin = _target(response)
        options: dict[str, Any] = {**request.options, "params": None}
        headers = {k: v for k, v in (options.get("headers") or {}).items() if k.lower() != "cookie"}
        method = _next_method(request.method, response.status_code)
        keeps_body = response.status_code in (307, 308) or method not in ("GET", "HEAD")
        if not _is_same_server(request.origin, origin):
            if keeps_body and request.body:
                raise RedirectError(
                    f"{request} was redirected to {origin}, and its body, which may hold "
                    "credentials, is not sent to another server.",
                    hint=_HINT,
                )
            options |= {"auth": None, "cert": None}
            headers = {k: v for k, v in headers.items() if k.lower() in _HARMLESS_HEADERS}
        if not keeps_body:
            options |= {"data": None, "json": None, "files": None}
            headers = {k: v for k, v in headers.items() if k.lower() not in _BODY_HEADERS}
        elif isinstance(request.body, Upload) and not request.body.rewind():
            raise RedirectError(
                f"{request} was redirected, and its body cannot be read again.", hint=_HINT
            )
        elif options.get("files"):
            # Its files have been read to their end, so send the bytes that were made of them.
            options |= {"data": request.body, "files": None}
            headers["Content-Type"] = value_of(request.lines["content-type"])
        if _is_same_server(self._first.origin, request.origin):
            for name in response.cookies:
                self._cookies.pop(name, None)
        cookies = self._cookies if _is_same_server(self._first.origin, origin) else {}
        if self._no_cookies:
            headers["Cookie"] = None
        options |= {"headers": headers, "cookies": cookies}
        own = [name for name in cookies if name in self._own_cookies]
        return prepare(method, url, cast("Options", options), jar, own)


def _target(response: Response) -> tuple[str, str]:
    """Its URL and its origin."""
    location = quote(response.headers.get_all("location")[0], _ASCII, "latin-1")
    try:
        url = urljoin(response.url, location)
        return url, urls.parse(url)[1]
    except ValueError as error:
        reason = error.message if isinstance(error, InvalidRequest) else "It is malformed."
        message = f"{response.request} was redirected to a bad address. {reason}"
        raise RedirectError(message) from None


def _next_method(method: str, status_code: int) -> str:
    """As browsers have it."""
    if (status_code == 303 and method != "HEAD") or (status_code <= 302 and method == "POST"):
        return "GET"
    return method


def _is_same_server(old: str, new: str) -> bool:
    """The same origin, or the step from port 80 to TLS on port 443 of one host."""
    has_port = old.rpartition(":")[2].isdigit()
    return old == new or (not has_port and old.replace("http:", "https:", 1) == new)
