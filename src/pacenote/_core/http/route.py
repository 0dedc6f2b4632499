"""How an origin is reached: through which proxy, trusting whom, and with which timeouts."""

import os
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlsplit

import msgspec

from pacenote._core.http.errors import InvalidRequest
from pacenote._core.http.options import DEFAULT_TIMEOUT, FilePath, Options

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
_ROUTE_OPTIONS = frozenset({"timeout", "verify", "cert", "proxies", "keep_alive"})
_LONGEST_TIMEOUT = 2_000_000.0  # seconds; as milliseconds it still fits libcurl's 32 bits


class Trust(msgspec.Struct, frozen=True):
    """Whether a server's certificate is verified, and by which authorities."""

    verified: bool = True
    file: bytes | None = None
    folder: bytes | None = None


class Route(msgspec.Struct, frozen=True):
    connect_timeout: float
    read_timeout: float
    check_interval: float
    """Seconds between looks at whether the server has fallen silent."""
    proxy: str
    no_proxy: str
    keep_alive: bool
    trust: Trust | None
    """None if neither the server nor the proxy speaks TLS."""
    client_files: tuple[bytes | None, bytes | None] | None
    """A client certificate and its key."""


def route_to(origin: str, options: Options) -> Route:
    """Equal settings give the same object, so a transport can compare routes with ``is``."""
    if _ROUTE_OPTIONS.isdisjoint(options):
        return _route(origin, DEFAULT_TIMEOUT, None, None, (), True)
    get = options.get
    timeout, cert, proxies = get("timeout", DEFAULT_TIMEOUT), get("cert"), options.get("proxies")
    return _route(
        origin,
        tuple(timeout) if isinstance(timeout, list) else timeout,
        get("verify"),
        tuple(cert) if isinstance(cert, list) else cert,
        tuple(proxies.items()) if proxies else (),
        get("keep_alive", True),
    )


@lru_cache(maxsize=512)
def _route(
    origin: str,
    timeout: Any,
    verify: bool | FilePath | None,
    cert: Any,
    proxies: tuple[tuple[str, str | None], ...],
    keep_alive: bool,
) -> Route:
    connect_timeout, read_timeout = _timeouts(timeout)
    proxy, no_proxy = _proxy(origin, dict(proxies))
    client_files = trust = None
    if origin.startswith("https:") or proxy.lower().startswith("https:"):
        client_files, trust = _client_files(cert), _trust(verify)
    interval = min(max(read_timeout / 25, 0.002), 1.0)
    return Route(
        connect_timeout, read_timeout, interval, proxy, no_proxy, keep_alive, trust, client_files
    )


def _timeouts(timeout: Any) -> tuple[float, float]:
    both = timeout if isinstance(timeout, tuple) else (timeout, timeout)
    if len(both) != 2 or not all(t is None or (isinstance(t, int | float) and t > 0) for t in both):
        raise InvalidRequest(
            f"The timeout is {timeout!r}.",
            hint="Give seconds above 0, a pair of them (connect, read), or None.",
        )
    connect, read = (min(t or _LONGEST_TIMEOUT, _LONGEST_TIMEOUT) for t in both)
    return connect, read


def _proxy(origin: str, proxies: dict[str, str | None]) -> tuple[str, str]:
    """The proxy ("" for none), and the hosts that bypass it."""
    parts = urlsplit(origin)
    scheme, host = parts.scheme, parts.hostname
    for key in (f"{scheme}://{host}", scheme, f"all://{host}", "all"):
        if key in proxies:
            return proxies[key] or "", proxies.get("no_proxy") or ""
    proxy = _variable(f"{scheme}_proxy") or _variable("all_proxy")
    return proxy, proxies.get("no_proxy") or _variable("no_proxy")


def _variable(name: str) -> str:
    return os.environ.get(name, os.environ.get(name.upper(), ""))


def _trust(verify: bool | FilePath | None) -> Trust:
    if verify is not None and not verify:
        return Trust(verified=False)
    if isinstance(verify, str | os.PathLike):
        path = _existing(verify, "verify")
    elif name := next(filter(os.environ.get, _CA_VARIABLES), None):
        path = _existing(os.environ[name], name)
    else:
        return system_store()
    return Trust(folder=path) if os.path.isdir(path) else Trust(file=path)


@cache
def system_store() -> Trust:
    import ssl

    paths = ssl.get_default_verify_paths()
    # From a hashed folder OpenSSL reads the one certificate that it needs. A bundle would be
    # parsed whole, and kept, by every thread.
    if paths.capath and any(name.endswith(".0") for name in os.listdir(paths.capath)):
        return Trust(folder=os.fsencode(paths.capath))
    import certifi

    return Trust(file=os.fsencode(paths.cafile or certifi.where()))


def _client_files(cert: Any) -> tuple[bytes | None, bytes | None] | None:
    paths = cert if isinstance(cert, tuple) else (cert, None)
    certificate, key = (_existing(path, "cert") if path else None for path in paths)
    return (certificate, key) if certificate or key else None


def _existing(path: FilePath, setting: str) -> bytes:
    found = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(found):
        raise InvalidRequest(f"{setting} names {found!r}, which does not exist.")
    return os.fsencode(found)
