"""Cookies that servers set, as RFC 6265 has them.

``http.cookiejar`` keeps them. Its ways of reading and of choosing them are older than that RFC.
"""

import itertools
import re
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from typing import Any

from pacenote._core.http.response import Response
from pacenote._core.http.route import Server

_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_LOOPBACK = re.compile(r"(.+\.)?localhost\.?|127[\d.]+|::1")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_BLANKS = " \t"
"""``strip()`` alone would also take some of the bytes of UTF-8."""
_SECONDS = re.compile(r"-?[0-9]+")
_LATEST = 1e12
_POLICY = DefaultCookiePolicy()
"""It is never asked, but each jar would make one."""
_PLAIN_FIELDS = ("name", "value", "domain", "domain_specified", "path", "secure", "expires")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE_WORD = re.compile(r"[\da-z:\x7f-\xff]+", re.ASCII)
_DATE_PARTS = {
    "time": re.compile(r"\d\d?:\d\d?:\d\d?(?!\d)", re.ASCII),
    "day": re.compile(r"\d\d?(?!\d)", re.ASCII),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"\d{2,4}(?!\d)", re.ASCII),
}


class Jar(CookieJar):
    """It belongs to one client, or to one chain of redirects."""

    _cookies_lock: Any

    def __init__(self) -> None:
        super().__init__(_POLICY)
        self._ages: dict[tuple[str, str, str], int] = {}
        self._count = itertools.count()
        self.in_order: list[Cookie] = []
        """As they are sent: longer paths first, and then older cookies."""

    def remember(self, response: Response) -> None:
        self._keep(set_by(response))

    def as_plain_data(self) -> list[dict[str, Any]]:
        return [{key: getattr(each, key) for key in _PLAIN_FIELDS} for each in self.in_order]

    def keep_plain_data(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        self._keep([_cookie(**each) for each in cookies])

    def _keep(self, cookies: list[Cookie]) -> None:
        with self._cookies_lock:
            self.clear_expired_cookies()
            for cookie in cookies:
                self.set_cookie(cookie)
                self._ages.setdefault(_key(cookie), next(self._count))
                if cookie.is_expired():
                    self.clear(*_key(cookie))
            self.in_order = sorted(self, key=lambda each: (-len(each.path), self._ages[_key(each)]))

    def cookies_for(self, server: Server, path: str) -> list[tuple[str, str]]:
        """:param path: without the query"""
        host, secure, now = server.host, server.secure, time.time()
        return [
            (cookie.name, cookie.value or "")
            for cookie in self.in_order
            if is_for(cookie, host, secure, path)
            and (cookie.expires is None or cookie.expires > now)
        ]

    def clear(self, domain: Any = None, path: Any = None, name: Any = None) -> None:
        self._ages.pop((domain, path, name), None)
        super().clear(domain, path, name)


def set_by(response: Response) -> list[Cookie]:
    """Those that its server may set. One that has expired stands for a deletion."""
    request = response.request
    folder = request.url[len(request.origin) :].partition("?")[0].rpartition("/")[0] or "/"
    lines = response.headers.get_all("set-cookie")
    found = (_read(line, request.route.server.host, folder) for line in lines)
    return [cookie for cookie in found if cookie is not None]


def is_for(cookie: Cookie, host: str, secure: bool, path: str) -> bool:
    folder = cookie.path
    return (
        (host == cookie.domain or (cookie.domain_specified and _is_below(host, cookie.domain)))
        and (path == folder or path.startswith(folder if folder.endswith("/") else f"{folder}/"))
        and (not cookie.secure or secure or bool(_LOOPBACK.fullmatch(host)))
    )


def _read(line: str, host: str, folder: str) -> Cookie | None:
    """Of a repeated attribute, the last that makes sense counts."""
    pair, *attributes = line.split(";")
    name, equals, value = (part.strip(_BLANKS) for part in pair.partition("="))
    if not (name and equals) or _CONTROL.search(line):
        return None
    domain, path, secure = "", folder, False
    date = deadline = None
    for attribute in attributes:
        key, _, text = (part.strip(_BLANKS) for part in attribute.partition("="))
        match key.lower():
            case "domain" if text:
                domain = text.lower().removeprefix(".")
            case "path":
                path = text if text.startswith("/") else folder
            case "secure":
                secure = True
            case "expires" if (moment := _moment(text)) is not None:
                date = moment
            case "max-age" if _SECONDS.fullmatch(text):
                seconds = float(text)
                deadline = int(min(time.time() + seconds + 0.5, _LATEST)) if seconds > 0 else 0
    if domain not in ("", host) and not ("." in domain.rstrip(".") and _is_below(host, domain)):
        return None
    return _cookie(
        name=name,
        value=value,
        domain=domain or host,
        domain_specified=bool(domain),
        path=path,
        secure=secure,
        expires=date if deadline is None else deadline,
    )


def _cookie(**fields: Any) -> Cookie:
    return Cookie(
        version=0,
        port=None,
        port_specified=False,
        domain_initial_dot=False,
        path_specified=True,
        discard=False,
        comment=None,
        comment_url=None,
        rest={},
        **fields,
    )


def _moment(date: str) -> int | None:
    """Its parts may come in any order, among any other words."""
    found: dict[str, str] = {}
    for word in _DATE_WORD.findall(date.lower()):
        for part, form in _DATE_PARTS.items():
            if part not in found and (begins := form.match(word)):
                found[part] = begins[0]
                break
    try:
        year, month, day = int(found["year"]), _MONTHS.index(found["month"]) + 1, int(found["day"])
        year += 2000 if year < 70 else 1900 if year < 100 else 0
        hour, minute, second = map(int, found["time"].split(":"))
        moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except (KeyError, ValueError):
        return None
    return int(moment.timestamp()) if year > 1600 else None


def _key(cookie: Cookie) -> tuple[str, str, str]:
    return cookie.domain, cookie.path, cookie.name


def _is_below(host: str, domain: str) -> bool:
    return host.endswith(f".{domain}") and not _ADDRESS.fullmatch(host)
