"""Cookies that servers set. libcurl's own store stays off, since handles serve many users."""

from http.cookiejar import CookieJar
from typing import Any
from urllib.request import Request as CookieRequest

from pacenote._core.http.response import Response


class Jar:
    """Path, expiry and Secure apply as usual, but a cookie returns only to its own origin."""

    def __init__(self) -> None:
        self._by_origin: dict[str, CookieJar] = {}

    def remember(self, response: Response) -> None:
        if "set-cookie" in response.headers:
            jar = self._by_origin.setdefault(response.request.origin, CookieJar())
            answer: Any = _Answer(response)
            jar.extract_cookies(answer, CookieRequest(response.url))

    def cookies_for(self, origin: str, url: str) -> dict[str, str]:
        if origin not in self._by_origin:
            return {}
        request = CookieRequest(url)
        self._by_origin[origin].add_cookie_header(request)
        fields = (field.partition("=") for field in request.get_header("Cookie", "").split("; "))
        # The most specific path comes first, and is the one to keep.
        return {name: value for name, _, value in reversed(list(fields)) if name}


class _Answer:
    """A response as ``CookieJar`` expects it."""

    def __init__(self, response: Response) -> None:
        self.info = lambda: response.headers
