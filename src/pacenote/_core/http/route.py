"""How an origin is reached: at which address, through which proxy, and with which timeouts."""

import ipaddress
import os
import re
from functools import lru_cache
from itertools import filterfalse
from typing import Any
from urllib.parse import urlsplit

import msgspec

from pacenote._core import masking
from pacenote._core.http.errors import InvalidRequest
from pacenote._core.http.options import DEFAULT_TIMEOUT, Options, Pem
from pacenote._core.http.tls import Tls, tls_for
from pacenote._core.http.urls import ascii_host

_ROUTE_OPTIONS = frozenset(
    {"timeout", "verify", "cert", "proxies", "keep_alive", "resolve", "http2"}
)
_LONGEST_TIMEOUT = 2_000_000.0  # seconds; as milliseconds it still fits libcurl's 32 bits
_PROXY_KEY = re.compile(r"no_proxy|[a-z\d]+(://([^/:]+|[\da-f]*:[\da-f]*:[\da-f:]*))?")
_KEPT = 16_384
"""Enough for as many users, each with a certificate of its own."""


class Server(msgspec.Struct, frozen=True, cache_hash=True, kw_only=True):
    """Requests for equal servers can share connections."""

    host: str
    port: int
    secure: bool
    address: str
    """Where to connect: the host, unless ``resolve`` has named another place."""
    proxy: str
    http2: bool | str
    tls: Tls | None
    """None if neither the server nor the proxy speaks TLS."""

    def __repr__(self) -> str:
        return f"{self.host} port {self.port}"


class Route(msgspec.Struct, frozen=True):
    server: Server
    connect_timeout: float
    read_timeout: float
    keep_alive: bool


def route_to(origin: str, options: Options) -> Route:
    if _ROUTE_OPTIONS.isdisjoint(options):
        return _route(origin)
    get = options.get
    timeout, cert = get("timeout", DEFAULT_TIMEOUT), get("cert")
    proxies, resolve = options.get("proxies"), options.get("resolve")
    return _route(
        origin,
        tuple(timeout) if isinstance(timeout, list) else timeout,
        get("verify"),
        tuple(cert) if isinstance(cert, list) else cert,
        tuple(proxies.items()) if proxies else (),
        tuple(resolve.items()) if resolve else (),
        get("http2") or False,
        get("keep_alive", True),
    )


@lru_cache(maxsize=_KEPT)
def _route(
    origin: str,
    timeout: Any = DEFAULT_TIMEOUT,
    verify: bool | Pem | None = None,
    cert: Any = None,
    proxies: tuple[tuple[str, str | None], ...] = (),
    resolve: tuple[tuple[str, str], ...] = (),
    http2: bool | str = False,
    keep_alive: bool = True,
) -> Route:
    if http2 not in (False, True, "shared"):
        raise InvalidRequest(f"http2 is {http2!r}.", hint='Give true, false or "shared".')
    parts = urlsplit(origin)
    host, secure = parts.hostname or "", parts.scheme == "https"
    proxy, tls = _proxy(origin, dict(proxies)), None
    if secure or proxy.lower().startswith("https:"):
        phrases = filter(None, cert[2:] if isinstance(cert, tuple) else ())
        masking.register(*map(os.fsdecode, phrases))
        tls = tls_for(verify, cert)
    if http2 and proxy and not secure and not proxy.lower().startswith("socks"):
        raise InvalidRequest(
            f"HTTP/2 without TLS cannot reach {origin} through an HTTP proxy.",
            hint="Use https, or set proxies to {all: null}.",
        )
    server = Server(
        host=host,
        port=parts.port or (443 if secure else 80),
        secure=secure,
        address=_addresses(resolve).get(host, host),
        proxy=proxy,
        http2=http2,
        tls=tls,
    )
    return Route(server, *_timeouts(timeout), keep_alive)


def _timeouts(timeout: Any) -> tuple[float, float]:
    both = timeout if isinstance(timeout, tuple) else (timeout, timeout)
    if len(both) != 2 or not all(t is None or (isinstance(t, int | float) and t > 0) for t in both):
        raise InvalidRequest(
            f"The timeout is {timeout!r}.",
            hint="Give seconds above 0, a pair of them (connect, read), or None.",
        )
    connect, read = (min(t or _LONGEST_TIMEOUT, _LONGEST_TIMEOUT) for t in both)
    return connect, read


def _addresses(resolve: tuple[tuple[str, str], ...]) -> dict[str, str]:
    found = {}
    for name, address in resolve:
        try:
            host = ascii_host(name)
            if ":" in host or "/" in host:
                raise ValueError
            found[host] = str(ipaddress.ip_address(str(address).strip("[]")))
        except ValueError:
            raise InvalidRequest(
                f"resolve has {name!r}: {address!r}.",
                hint="Give a host's name and an IP address, both without a port.",
            ) from None
    return found


def _proxy(origin: str, proxies: dict[str, str | None]) -> str:
    """Its URL, or "" for none."""
    for key in filterfalse(_PROXY_KEY.fullmatch, proxies):
        raise InvalidRequest(
            f"proxies has the key {key!r}, which no request would match.",
            hint="Write http, https or all, or one of those with a host, as in http://shop.example.",
        )
    parts = urlsplit(origin)
    scheme, host, no_proxy = parts.scheme, parts.hostname, proxies.get("no_proxy") or None
    keys = [key for key in (f"{scheme}://{host}", scheme, f"all://{host}", "all") if key in proxies]
    proxy = proxies[keys[0]] if keys else variable(f"{scheme}_proxy") or variable("all_proxy")
    if proxy and (no_proxy or (not keys and variable("no_proxy"))):
        from requests.utils import should_bypass_proxies

        if should_bypass_proxies(origin, no_proxy):
            return ""
    return proxy or ""


def variable(name: str) -> str:
    return os.environ.get(name, os.environ.get(name.upper(), ""))
