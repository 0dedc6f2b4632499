"""Cookies that servers set, as RFC 6265 has them.

``http.cookiejar`` reads and keeps them. Its rules on who gets one are older, so those are here.
"""

import itertools
import re
import time
import urllib.request
from http.cookiejar import Cookie, CookieJar
from types import SimpleNamespace
from typing import Any

from pacenote._core.http.response import Response
from pacenote._core.http.route import Server

# The RFC passes over these attributes, and the library would heed them or drop the cookie.
_IGNORED = re.compile(
    r";\s*(?:version|port|path(?!\s*=\s*/)|domain(?!\s*=\s*[^;\s])|max-age(?!\s*=\s*-?\d{1,15}\s*(?:;|$)))"
    r"\s*(?:=[^;]*)?(?=;|$)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_LOOPBACK = re.compile(r"(.+\.)?localhost|127[\d.]+|::1")


class Jar(CookieJar):
    """It belongs to one client, or to one chain of redirects."""

    _cookies_lock: Any

    def __init__(self) -> None:
        super().__init__()
        self._setter = ""
        """The host whose answer is being read."""
        self._ages: dict[tuple[str, str, str], int] = {}
        self._count = itertools.count()
        self._in_order: list[tuple[Cookie, str]] = []
        """Each with its domain, as they are sent: longer paths first, and then older cookies."""

    def remember(self, response: Response) -> None:
        # Under a name with a dot, or the library would add ".local" to it.
        host = response.request.route.server.host
        path = response.url[len(response.request.origin) :]
        asked = urllib.request.Request(f"http://host.invalid{path}")
        with self._cookies_lock:
            self._setter = host
            for line in response.headers.get_all("set-cookie"):  # a later one may undo an earlier
                if "=" in line.partition(";")[0]:
                    for cookie in self.make_cookies(_answer_with(line), asked):
                        self._add(cookie)
            kept = sorted(self, key=lambda each: (-len(each.path), self._ages[_key(each)]))
            self._in_order = [(each, each.domain) for each in kept]

    def cookies_for(self, server: Server, path: str) -> list[tuple[str, str]]:
        """:param path: without the query"""
        host, now = server.host, time.time()
        return [
            (cookie.name, cookie.value or "")
            for cookie, domain in self._in_order
            if (host == domain or (cookie.domain_specified and _is_below(host, domain)))
            and _is_within(path, cookie.path)
            and (cookie.expires is None or cookie.expires > now)
            and (not cookie.secure or server.secure or _LOOPBACK.fullmatch(host))
        ]

    def clear(self, domain: Any = None, path: Any = None, name: Any = None) -> None:
        """The library calls this for a cookie that comes expired."""
        if own := self._own_domain(domain):
            self._ages.pop((own, path, name), None)
            super().clear(own, path, name)

    def _add(self, cookie: Cookie) -> None:
        if own := self._own_domain(cookie.domain):
            cookie.domain = own
            self.set_cookie(cookie)
            self._ages.setdefault(_key(cookie), next(self._count))

    def _own_domain(self, domain: str) -> str:
        """The domain to keep a cookie under, or "" if the host may not set one for it."""
        if not domain.startswith("."):  # it has named none
            return self._setter
        domain = domain[1:]
        allowed = domain == self._setter or ("." in domain and _is_below(self._setter, domain))
        return domain if allowed else ""


def _answer_with(line: str) -> Any:
    fields = {"Set-Cookie": [_IGNORED.sub("", line)]}
    return SimpleNamespace(info=lambda: SimpleNamespace(get_all=fields.get))


def _key(cookie: Cookie) -> tuple[str, str, str]:
    return cookie.domain, cookie.path, cookie.name


def _is_below(host: str, domain: str) -> bool:
    return host.endswith(f".{domain}") and not _ADDRESS.fullmatch(host)


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder.endswith("/") else f"{folder}/")
