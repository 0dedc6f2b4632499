"""How an origin is reached: through which proxy, trusting whom, and with what patience."""

import math
import os
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlsplit

import msgspec
import pycurl

from pacenote._core.http.errors import InvalidRequest
from pacenote._core.http.options import DEFAULT_TIMEOUT, FilePath, Options

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
_ROUTE_OPTIONS = frozenset({"timeout", "verify", "cert", "proxies", "keep_alive"})
_LONGEST_TIMEOUT = 2_000_000.0  # seconds; as milliseconds it still fits libcurl's 32 bits


class Route(msgspec.Struct, frozen=True):
    curl_options: tuple[tuple[int, Any], ...]
    identity: dict[int, bytes]
    """Those of the options that present a client certificate."""
    read_timeout: float
    check_interval: float
    """Seconds between looks at whether the server has fallen silent."""


def route_to(origin: str, options: Options) -> Route:
    """Equal settings give the same object, so a handle can tell at a glance that it is set up."""
    if _ROUTE_OPTIONS.isdisjoint(options):
        return _default_route(origin)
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
def _default_route(origin: str) -> Route:
    return _route(origin, DEFAULT_TIMEOUT, None, None, (), True)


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
    curl_options: dict[int, Any] = {
        pycurl.CONNECTTIMEOUT_MS: math.ceil(connect_timeout * 1000),
        pycurl.PROXY: proxy,
        pycurl.NOPROXY: no_proxy,
        pycurl.FRESH_CONNECT: not keep_alive,
        pycurl.FORBID_REUSE: not keep_alive,
        pycurl.SSL_SESSIONID_CACHE: bool(keep_alive),
    }
    identity = {}
    if origin.startswith("https:") or proxy.lower().startswith("https:"):
        identity = _identity(cert)
        curl_options |= _trust(verify) | identity
    check_interval = min(max(read_timeout / 25, 0.002), 1.0)
    return Route(tuple(curl_options.items()), identity, read_timeout, check_interval)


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


def _trust(verify: bool | FilePath | None) -> dict[int, Any]:
    checked = verify is None or bool(verify)
    file = folder = None
    if isinstance(verify, str | os.PathLike) and checked:
        file, folder = _file_or_folder(_existing(verify, "verify"))
    elif name := next(filter(os.environ.get, _CA_VARIABLES), None) if checked else None:
        file, folder = _file_or_folder(_existing(os.environ[name], name))
    elif checked:
        file, folder = system_store()
    return {
        pycurl.SSL_VERIFYPEER: checked,
        pycurl.SSL_VERIFYHOST: 2 * checked,
        pycurl.CAINFO: file,
        pycurl.CAPATH: folder,
        pycurl.PROXY_SSL_VERIFYPEER: checked,
        pycurl.PROXY_SSL_VERIFYHOST: 2 * checked,
        pycurl.PROXY_CAINFO: file,
        pycurl.PROXY_CAPATH: folder,
    }


def _file_or_folder(path: bytes) -> tuple[bytes | None, bytes | None]:
    return (None, path) if os.path.isdir(path) else (path, None)


@cache
def system_store() -> tuple[bytes | None, bytes | None]:
    import ssl

    paths = ssl.get_default_verify_paths()
    # From a hashed folder OpenSSL reads the one certificate that it needs. A bundle would be
    # parsed whole, and kept, by every thread.
    if paths.capath and any(name.endswith(".0") for name in os.listdir(paths.capath)):
        return None, os.fsencode(paths.capath)
    import certifi

    return os.fsencode(paths.cafile or certifi.where()), None


def _identity(cert: Any) -> dict[int, Any]:
    certificate, key = cert if isinstance(cert, tuple) else (cert, None)
    files = {pycurl.SSLCERT: certificate, pycurl.SSLKEY: key}
    return {option: _existing(path, "cert") for option, path in files.items() if path}


def _existing(path: FilePath, setting: str) -> bytes:
    found = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(found):
        raise InvalidRequest(f"{setting} names {found!r}, which does not exist.")
    return os.fsencode(found)
