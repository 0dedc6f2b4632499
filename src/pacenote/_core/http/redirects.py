"""Decides what follows a redirect, and what may go along."""

import re
from collections.abc import Container
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from pacenote._core.http import urls
from pacenote._core.http.bodies import Upload
from pacenote._core.http.errors import InvalidRequest, RedirectError
from pacenote._core.http.headers import as_text, value_of
from pacenote._core.http.options import Options
from pacenote._core.http.preparing import cookie_text, given_cookies, prepare
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response

if TYPE_CHECKING:
    from http.cookiejar import Cookie

    from pacenote._core.http.cookies import Jar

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
_SCHEME = re.compile(r"[a-z][a-z\d+.-]*:", re.IGNORECASE)
_HINT = "Request the new address directly, or pass allow_redirects=False."


class RedirectChain:
    """One request's way through its redirects."""

    def __init__(self, first: Request, own_cookies: Container[str]) -> None:
        self.history: list[Response] = []
        self._first, self._own_cookies = first, own_cookies
        headers = first.options.get("headers") or {}
        header = [value for name, value in headers.items() if name.lower() == "cookie"]
        self._no_cookies = header[-1:] == [None]
        text = as_text(header[-1], "Cookie") if header and not self._no_cookies else ""
        self._given = given_cookies(text, first.options.get("cookies") or {})
        self._changes: list[Cookie] = []
        """What servers have set or deleted on the way."""

    def follow(self, response: Response, jar: "Jar | None") -> Request:
        request = response.request
        self.history.append(response)
        if len(self.history) > MAX_REDIRECTS:
            raise RedirectError(f"{self._first} was redirected more than {MAX_REDIRECTS} times.")
        url, origin = _target(response)
        options: dict[str, Any] = {**request.options, "params": None}
        headers = {k: v for k, v in (options.get("headers") or {}).items() if k.lower() != "cookie"}
        method = _next_method(request.method, response.status_code)
        keeps_body = method == request.method and response.status_code != 303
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
        given = self._given_for(url, origin, response) if self._given else []
        if given or self._no_cookies:
            headers["Cookie"] = None if self._no_cookies else cookie_text(given)
        options |= {"headers": headers, "cookies": None}
        own = [name for name, _ in given if name in self._own_cookies]
        return prepare(method, url, cast("Options", options), jar, own)

    def _given_for(self, url: str, origin: str, response: Response) -> list[tuple[str, str | None]]:
        """Given cookies go only to the first server, until a server sets them anew."""
        from pacenote._core.http import cookies

        self._changes += cookies.set_by(response)
        if not _is_same_server(self._first.origin, origin):
            return []
        host, secure = self._first.route.server.host, origin.startswith("https:")
        path = urls.parse(url)[0][len(origin) :].partition("?")[0]
        changed = {each.name for each in self._changes if cookies.is_for(each, host, secure, path)}
        return [each for each in self._given if each[0] not in changed]


def _target(response: Response) -> tuple[str, str]:
    """Its URL and its origin."""
    location = quote(response.headers.get_all("location")[0], _ASCII, "latin-1")
    try:
        url = _joined(response.request, location)
        return url, urls.parse(url)[1]
    except InvalidRequest as error:
        message = f"{response.request} was redirected to a bad address. {error.message}"
        raise RedirectError(message) from None


def _joined(base: Request, location: str) -> str:
    """``urljoin`` would drop empty segments and a last ";" or "?", which a signature may cover."""
    scheme, address = base.origin.partition("/")[0], base.url.partition("?")[0]
    if location.lower().startswith(scheme):
        location = location[len(scheme) :]
    elif _SCHEME.match(location):
        return location
    if location.startswith("/"):
        return (scheme if location.startswith("//") else base.origin) + location
    if not location or location.startswith("#"):
        return base.url
    return (address if location.startswith("?") else address[: address.rindex("/") + 1]) + location


def _next_method(method: str, status_code: int) -> str:
    """As browsers have it."""
    if (status_code == 303 and method != "HEAD") or (status_code <= 302 and method == "POST"):
        return "GET"
    return method


def _is_same_server(old: str, new: str) -> bool:
    """The same origin, or the step from port 80 to TLS on port 443 of one host."""
    has_port = old.rpartition(":")[2].isdigit()
    return old == new or (not has_port and old.replace("http:", "https:", 1) == new)
