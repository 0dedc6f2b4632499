"""Decide what follows a response. Done here, as libcurl passes custom headers on to any host."""

from typing import Any, cast
from urllib.parse import quote, urljoin

from pacenote._core.http import urls
from pacenote._core.http.bodies import Upload
from pacenote._core.http.cookies import Jar
from pacenote._core.http.errors import InvalidRequest, RedirectError
from pacenote._core.http.options import Options
from pacenote._core.http.preparing import prepare
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response

REDIRECTS = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 30

# Any other header may be a credential under a name that we cannot know.
_HARMLESS_HEADERS = frozenset(
    {"accept", "accept-encoding", "accept-language", "cache-control", "range", "user-agent"}
)
_BODY_HEADERS = frozenset(
    {"content-type", "content-length", "content-encoding", "transfer-encoding"}
)
_ASCII = "".join(map(chr, range(33, 127)))
_HINT = "Request the new address directly, or pass allow_redirects=False."


class RedirectChain:
    """One request's way through its redirects."""

    def __init__(self, jar: Jar | None) -> None:
        self._jar = jar
        self._history: list[Response] = []

    def follow(self, response: Response) -> Request | None:
        """The next request, or None if ``response`` is the answer."""
        request = response.request
        redirected = (
            response.status_code in REDIRECTS
            and request.options.get("allow_redirects", True)
            and response.headers.get("location")
        )
        if self._jar is None and redirected and "set-cookie" in response.headers:
            self._jar = Jar()
        if self._jar is not None:
            self._jar.remember(response)
        if not redirected:
            response.history = tuple(self._history)
            return None
        self._history.append(response)
        if len(self._history) > MAX_REDIRECTS:
            first = self._history[0].request
            raise RedirectError(f"{first} was redirected more than {MAX_REDIRECTS} times.")
        return self._redirect(request, response)

    def _redirect(self, request: Request, response: Response) -> Request:
        location = quote(response.headers.get_all("location")[0], _ASCII, "latin-1")
        try:
            url = urljoin(request.url, location)
            origin = urls.parse(url)[1]
        except ValueError as error:
            reason = error.message if isinstance(error, InvalidRequest) else "It is malformed."
            raise RedirectError(f"{request} was redirected to a bad address. {reason}") from None

        options: dict[str, Any] = dict(request.options)
        headers = dict(options.get("headers") or {})
        dropped = ["params"]
        method = _next_method(request.method, response.status_code)
        keeps_body = response.status_code in (307, 308)
        if not keeps_body:
            dropped += ["data", "json", "files"]
            headers = {k: v for k, v in headers.items() if k.lower() not in _BODY_HEADERS}
        if not _is_same_server(request.origin, origin):
            if keeps_body and request.body:
                raise RedirectError(
                    f"{request} was redirected to {origin}, and its body, which may hold "
                    "credentials, is not sent to another server.",
                    hint=_HINT,
                )
            dropped += ["auth", "cookies", "cert"]
            headers = {k: v for k, v in headers.items() if k.lower() in _HARMLESS_HEADERS}
        if keeps_body and isinstance(request.body, Upload) and not request.body.rewind():
            raise RedirectError(
                f"{request} was redirected, and its body cannot be read again.", hint=_HINT
            )
        if keeps_body and options.get("files"):
            # Its files have been read to their end, so send the bytes that were made of them.
            options["data"] = request.body
            dropped.append("files")
            line = next(x for x in request.header_lines if x.lower().startswith(b"content-type:"))
            headers["Content-Type"] = line.partition(b":")[2].strip()
        options = {k: v for k, v in options.items() if k not in dropped} | {"headers": headers}
        return prepare(method, url, cast("Options", options), self._jar)


def _next_method(method: str, status_code: int) -> str:
    """As browsers and ``requests`` have it."""
    if (status_code in (302, 303) and method != "HEAD") or (status_code, method) == (301, "POST"):
        return "GET"
    return method


def _is_same_server(old: str, new: str) -> bool:
    """The same origin, or the step from port 80 to TLS on port 443 of one host."""
    has_port = old.rpartition(":")[2].isdigit()
    return old == new or (not has_port and old.replace("http:", "https:", 1) == new)
