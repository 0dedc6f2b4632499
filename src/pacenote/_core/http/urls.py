"""Check a URL, and bring it into the form that is sent."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from pacenote._core.http.errors import InvalidRequest, printable
from pacenote._core.http.options import Fields

_PARTS = re.compile(r"\s*(https?://[^/?#]*)([^#]*)", re.IGNORECASE)
_NEEDS_ESCAPE = re.compile(r"[^\w!$%&'()*+,/:;=?@\[\]~.-]+|%(?![0-9A-Fa-f]{2})", re.ASCII)
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*\.?|\[[\w:.%]+\]", re.ASCII)
_DEFAULT_PORTS = {"http": 80, "https": 443}

Credentials = tuple[str, str]


@lru_cache(maxsize=1024)
def parse(url: str) -> tuple[str, str, Credentials | None]:
    """The URL to send, its origin (``scheme://host[:port]``), and the credentials that it held."""
    parts = _PARTS.match(url)
    if parts is None:
        raise InvalidRequest(
            f"{printable(url)!r} is not an HTTP URL.", hint="Begin it with http:// or https://."
        )
    try:
        origin, credentials = _parse_authority(parts[1].rstrip())
    except ValueError:
        # The cause would repeat the text that it could not read, which may be a password.
        hint = "Percent-encode any of # / ? in its password." if "@" in url else ""
        raise InvalidRequest(f"{printable(url)!r} has no valid host and port.", hint=hint) from None
    target = _NEEDS_ESCAPE.sub(lambda found: quote(found[0]), parts[2])
    if "/." in target:
        target = _without_dot_segments(target)
    return origin + (target if target.startswith("/") else f"/{target}"), origin, credentials


def _without_dot_segments(target: str) -> str:
    """As browsers, curl and ``requests`` send it. ``urljoin`` would also drop empty segments."""
    path, mark, query = target.partition("?")
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if path.endswith(("/.", "/..")):
        kept.append("")
    return f"/{'/'.join(kept)}{mark}{query}"


@lru_cache(maxsize=256)
def _parse_authority(text: str) -> tuple[str, Credentials | None]:
    parts = urlsplit(text)
    host = parts.hostname or ""
    host = f"[{host}]" if ":" in host else ascii_host(host)
    if not _HOST.fullmatch(host):
        raise ValueError("not a host")
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    credentials = None
    if parts.username or parts.password:
        credentials = unquote(parts.username or ""), unquote(parts.password or "")
    return f"{parts.scheme}://{host}{port}", credentials


def ascii_host(host: str) -> str:
    """Python's own codec has the rules of 2003, which make another name of one with an "ß"."""
    if host.isascii():
        return host.lower()
    import idna

    return idna.encode(host, uts46=True).decode()


def join(base_url: str, url: str) -> str:
    """``url`` below ``base_url``, whose own path is kept. An absolute URL stands alone."""
    if not url.startswith("/") and _PARTS.match(url):
        return url
    base, _, query = base_url.partition("?")
    if url and not url.startswith("?"):
        base, url = base.rstrip("/"), f"/{url.lstrip('/')}"
    return with_query(base + url, query) if query else base + url


def pairs(fields: Fields) -> list[tuple[str, Any]]:
    """A list repeats its name, and None leaves the name out."""
    found = []
    for name, values in fields.items() if isinstance(fields, Mapping) else fields:
        if type(values) is str:  # the usual case, and a test for Mapping is slow
            found.append((name, values))
            continue
        for value in values if isinstance(values, list | tuple | set | frozenset) else (values,):
            if isinstance(value, list | tuple | set | frozenset | Mapping):
                kind = "a mapping" if isinstance(value, Mapping) else "a list within a list"
                raise InvalidRequest(
                    f"The field {name!r} holds {kind}, which a query or a form cannot carry.",
                    hint="Send nested data as json, or name each value, as in 'address[city]'.",
                )
            if value is not None:
                found.append((name, value))
    return found


def with_query(url: str, params: Fields | str | bytes) -> str:
    if isinstance(params, bytes):
        params = params.decode()
    query = params if isinstance(params, str) else urlencode(pairs(params), doseq=True)
    if not query:
        return url
    url = url.partition("#")[0]
    return f"{url}{'&' if '?' in url else '?'}{query}"
