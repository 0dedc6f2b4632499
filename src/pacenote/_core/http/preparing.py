"""Check a method, a URL and options, and turn them into a ``Request``."""

import binascii
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pacenote._core.http import urls
from pacenote._core.http.bodies import Upload, encode_body
from pacenote._core.http.cookies import Jar
from pacenote._core.http.errors import HttpError, InvalidRequest, printable
from pacenote._core.http.options import Options
from pacenote._core.http.request import Request
from pacenote._core.http.route import route_to

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LINE_BREAK = re.compile(rb"[\r\n\0]")
_BODY_OPTIONS = frozenset({"data", "json", "files"})
_HEADER_OPTIONS = _BODY_OPTIONS | {"headers", "auth", "cookies"}
# Servers may refuse these without a Content-Length.
_METHODS_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})


def prepare(method: str, url: str, options: Options, jar: Jar | None = None) -> Request:
    try:
        method = _method(method)
        if "params" in options:
            url = urls.with_query(url, options["params"] or "")
        url, origin, credentials = urls.parse(url)
        body: bytes | Upload | None = b"" if method in _METHODS_WITH_BODY else None
        if credentials or jar is not None or not _HEADER_OPTIONS.isdisjoint(options):
            content_type = None
            if not _BODY_OPTIONS.isdisjoint(options):
                given, content_type = encode_body(options)
                body = body if given is None else given
            if credentials and not options.get("auth"):
                options = {**options, "auth": credentials}
            headers, auth = options.get("headers"), options.get("auth")
            cookies = options.get("cookies")
            if jar is not None:
                cookies = {**(cookies or {}), **jar.cookies_for(origin, url)}
            if type(body) is Upload and headers:
                _take_declared_size(body, headers)
            lines = _header_lines(
                tuple(headers.items()) if headers else (),
                content_type,
                tuple(auth) if isinstance(auth, list) else auth,
                tuple(cookies.items()) if cookies else (),
            )
        else:
            lines = PLAIN_HEADERS
        return Request(method, url, origin, lines, body, route_to(origin, options), options)
    except HttpError:
        raise
    except (TypeError, ValueError, AttributeError) as error:
        raise InvalidRequest(
            f"The request to {printable(str(url))} has an option of the wrong form: {error}."
        ) from error


@lru_cache(maxsize=64)
def _method(method: str) -> str:
    if not _TOKEN.fullmatch(method):
        raise InvalidRequest(f"{method!r} is not an HTTP method.", hint="Try GET or POST.")
    return method.upper()


def _take_declared_size(upload: Upload, headers: Mapping[str, Any]) -> None:
    for name, value in headers.items():
        if name.lower() == "content-length" and value is not None:
            upload.size = int(value)


@lru_cache(maxsize=1024)
def _header_lines(
    headers: tuple[tuple[str, Any], ...],
    content_type: str | None,
    auth: Any,
    cookies: tuple[tuple[str, str], ...],
) -> tuple[bytes, ...]:
    # None keeps libcurl from adding a header of its own: "Expect" would hold a large body back
    # for a second, and its content type is that of a form.
    implied = [("Expect", None), ("Content-Type", content_type)]
    if cookies:
        implied.append(("Cookie", "; ".join(_cookie(*c) for c in cookies if c[1] is not None)))
    overriding = [("Authorization", _basic(auth))] if auth else []
    by_name = {name.lower(): (name, value) for name, value in (*implied, *headers, *overriding)}
    # The length is that of the body. A wrong one would corrupt the connection's next request.
    by_name.pop("content-length", None)
    return tuple(_header_line(name, value) for name, value in by_name.values())


def _header_line(name: str, value: Any) -> bytes:
    if not _TOKEN.fullmatch(name):
        raise InvalidRequest(
            f"The header name that begins {name.partition(':')[0]!r} is not valid."
        )
    if value is None:
        return f"{name}:".encode()
    text = value if isinstance(value, bytes) else str(value).encode()
    if _LINE_BREAK.search(text):
        raise InvalidRequest(f"The value of the header {name} holds a line break or a NUL.")
    # "Name;" is libcurl's spelling of an empty value.
    return name.encode() + (b": " + text if text.strip() else b";")


def _cookie(name: str, value: str) -> str:
    if re.search(r"[=;\s]", name) or ";" in str(value):
        raise InvalidRequest(f"The cookie {name!r} holds a separator.", hint="Percent-encode it.")
    return f"{name}={value}"


def _basic(auth: Any) -> bytes:
    if not isinstance(auth, tuple) or len(auth) != 2:
        raise InvalidRequest(
            "auth must be a user name and a password.",
            hint="For another scheme, set the Authorization header.",
        )
    return b"Basic " + binascii.b2a_base64(f"{auth[0]}:{auth[1]}".encode(), newline=False)


PLAIN_HEADERS = _header_lines((), None, None, ())
