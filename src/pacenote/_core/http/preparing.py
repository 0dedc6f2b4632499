"""Check a method, a URL and options, and turn them into a ``Request``."""

import binascii
import re
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from pacenote import __version__
from pacenote._core.http import urls
from pacenote._core.http.bodies import Upload, encode_body
from pacenote._core.http.errors import HttpError, InvalidRequest, printable
from pacenote._core.http.headers import TOKEN, HeaderLines, Received, add_headers, as_text, value_of
from pacenote._core.http.options import Options
from pacenote._core.http.request import Request
from pacenote._core.http.route import route_to

if TYPE_CHECKING:  # slow to import, and most runs keep no cookies
    from pacenote._core.http.cookies import Jar

_BODY_OPTIONS = frozenset({"data", "json", "files"})
# Servers may refuse these without a Content-Length.
_METHODS_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})
_FRAMING = ("content-length", "transfer-encoding")
_NOT_IN_A_COOKIE_NAME = re.compile(r"[=;\s]")
_BOUNDARY = re.compile(r";\s*boundary=(\"[^\"]*\"|[^;]*)", re.IGNORECASE)


def prepare(
    method: str, url: str, options: Options, jar: "Jar | None" = None, own: Container[str] = ()
) -> Request:
    """:param own: the names of the given cookies that win over the jar's"""
    try:
        method = _method(method)
        if "params" in options:
            url = urls.with_query(url, options["params"] or "")
        url, origin, credentials = urls.parse(url)
        lines = _default_lines(origin).copy()
        if headers := options.get("headers"):
            add_headers(lines, headers)
            if "close" in lines.get("connection", "").lower():
                options = {**options, "keep_alive": False}
        route = route_to(origin, options)
        if credentials and not options.get("auth"):
            options = {**options, "auth": credentials}
        if auth := options.get("auth"):
            _add_auth(lines, auth)
        if (sink := options.get("sink")) is not None and not (
            callable(sink) or hasattr(sink, "write")
        ):
            raise InvalidRequest(
                f"sink cannot be of type {type(sink).__name__}.",
                hint="Give an open file, a function or http.DISCARD.",
            )
        if (jar is not None and jar.in_order) or "cookies" in options:
            path = url[len(origin) :].partition("?")[0]
            kept = [] if jar is None else jar.cookies_for(route.server, path)
            _add_cookies(lines, options.get("cookies") or {}, kept, own)
        body: bytes | Upload | None = None
        if not _BODY_OPTIONS.isdisjoint(options) and method != "HEAD":
            body, content_type = encode_body(options)
            if content_type:
                _describe_built_body(lines, content_type)
        if body is None and method in _METHODS_WITH_BODY:
            body = b""
        if body is not None or headers:
            body = _frame(lines, body)
        return Request(method, url, origin, lines, "".join(lines.values()), body, route, options)
    except HttpError:
        raise
    except (TypeError, ValueError, AttributeError) as error:
        raise InvalidRequest(
            f"The request to {printable(str(url))} has an option of the wrong form: {error}."
        ) from error


def with_headers(request: Request, headers: Any) -> Request:
    """The request with what an ``auth`` hook has returned."""
    if not isinstance(headers, Mapping):
        raise InvalidRequest(
            f"The auth hook gave a {type(headers).__name__} for {request}.",
            hint="Return the headers to add, as a dict.",
        )
    lines = request.lines.copy()
    add_headers(lines, headers)
    lines |= {name: request.lines.get(name, "") for name in _FRAMING}
    return replace(request, lines=lines, header_text="".join(lines.values()))


def cookie_names(options: Options) -> set[str]:
    """Of those in the option and in a Cookie header. ``prepare`` reports a wrong form."""
    cookies, headers = options.get("cookies"), options.get("headers")
    names = set(cookies) if isinstance(cookies, Mapping) else set()
    for name, value in headers.items() if isinstance(headers, Mapping) else ():
        if str(name).lower() == "cookie" and value is not None:
            names.update(name for name, _ in given_cookies(as_text(value, name), {}))
    return names


def cookie_text(cookies: list[tuple[str, str | None]]) -> str:
    """The value of a Cookie header."""
    return "; ".join(name if value is None else f"{name}={value}" for name, value in cookies)


def given_cookies(header: str, cookies: Mapping[str, Any]) -> list[tuple[str, str | None]]:
    """Those of a Cookie header's value, and then those of the option, which replace them."""
    fields = (field.strip().partition("=") for field in header.split(";"))
    found = [
        (name, value if equals else None)
        for name, equals, value in fields
        if (name or equals) and name not in cookies
    ]
    for name, value in cookies.items():
        if value is not None:
            text = as_text(value, f"cookie {name!r}")
            if ";" in text or _NOT_IN_A_COOKIE_NAME.search(name):
                raise InvalidRequest(
                    f"The cookie {name!r} holds a separator.", hint="Percent-encode it."
                )
            found.append((as_text(name, "cookie"), text))
    return found


@lru_cache(maxsize=64)
def _method(method: str) -> str:
    if not TOKEN.fullmatch(method):
        raise InvalidRequest(f"{method!r} is not an HTTP method.", hint="Try GET or POST.")
    return method.upper()


@lru_cache(maxsize=1024)
def _default_lines(origin: str) -> HeaderLines:
    lines: HeaderLines = {}
    defaults = {
        "Host": origin.partition("//")[2],
        "User-Agent": f"pacenote/{__version__}",
        "Accept": "*/*",
        "Accept-Encoding": "gzip, deflate",
    }
    add_headers(lines, defaults)
    return lines


def _add_auth(lines: HeaderLines, auth: Any) -> None:
    if callable(auth):
        if any(each.__module__ == "requests.auth" for each in type(auth).__mro__):
            raise InvalidRequest(
                f"auth is a {type(auth).__name__}, which works only with the requests library.",
                hint="Give a user name and a password, or a hook that returns the headers to add.",
            )
        return
    if not isinstance(auth, tuple | list) or len(auth) != 2:
        raise InvalidRequest(
            "auth must be a user name and a password.",
            hint="For another scheme, set the Authorization header, or give a hook.",
        )
    pair = ":".join(as_text(each, "auth") for each in auth).encode(errors="surrogateescape")
    add_headers(lines, {"Authorization": b"Basic " + binascii.b2a_base64(pair, newline=False)})


def _add_cookies(
    lines: HeaderLines, cookies: Mapping[str, Any], kept: list[tuple[str, str]], own: Container[str]
) -> None:
    if (line := lines.get("cookie")) == "":
        return
    given = given_cookies(value_of(line or ""), cookies) if line or cookies else []
    kept = [(_as_it_came(name), _as_it_came(value)) for name, value in kept if name not in own]
    names = {name for name, _ in kept}
    both = [*(each for each in given if each[0] not in names), *kept]
    add_headers(lines, {"Cookie": cookie_text(both) or None})


def _as_it_came(text: str) -> str:
    return text if text.isascii() else as_text(Received(text), "cookie")


def _describe_built_body(lines: HeaderLines, built: str) -> None:
    """A given Content-Type stays only as far as it is true of the body."""
    if value_of(lines.get("content-encoding", "")).lower() not in ("", "identity"):
        raise InvalidRequest(
            "The request has a Content-Encoding, but a body from json, files or form fields is "
            "not compressed.",
            hint="Compress the body yourself, and give its bytes as data.",
        )
    line = lines.get("content-type")
    given = value_of(line or "")
    if built.startswith("multipart/"):
        if given.lower().startswith("multipart/"):
            built = _BOUNDARY.sub("", given) + built[built.index(";") :]
    elif line is not None:
        is_form = given.lower().startswith(("application/x-www-form-urlencoded", "multipart/"))
        if not line or given.lower().startswith(built) or (built.endswith("json") and not is_form):
            return
    lines["content-type"] = f"Content-Type: {built}\r\n"


def _frame(lines: HeaderLines, body: bytes | Upload | None) -> bytes | Upload | None:
    """Say where the body ends. A wrong length would corrupt the connection's next request."""
    length, coding = lines.pop("content-length", ""), lines.pop("transfer-encoding", "")
    if body is None:
        return None
    if coding and "chunked" in coding.lower():
        body = body if isinstance(body, Upload) else Upload([body])
        body.size = None
    elif length and isinstance(body, Upload):
        body.size = int(value_of(length))
    if (size := body.size if isinstance(body, Upload) else len(body)) is None:
        lines["transfer-encoding"] = "Transfer-Encoding: chunked\r\n"
    else:
        lines["content-length"] = f"Content-Length: {size}\r\n"
    return body
