"""Cookies that servers set. libcurl's own store stays off, since handles serve many users."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from pacenote._core.http.response import Response

if TYPE_CHECKING:  # slow to import, and most runs keep no cookies
    from http.cookiejar import CookieJar


class Jar:
    """Path, expiry and Secure apply as usual, but a cookie returns only to its own origin."""

    def __init__(self) -> None:
        self._by_origin: dict[str, CookieJar] = {}

    def remember(self, response: Response) -> None:
        if "set-cookie" in response.headers:
            import http.cookiejar

            jar = self._by_origin.setdefault(response.request.origin, http.cookiejar.CookieJar())
            as_urllib_has_it: Any = SimpleNamespace(info=lambda: response.headers)
            jar.extract_cookies(as_urllib_has_it, _urllib_request(response.url))

    def cookies_for(self, origin: str, url: str) -> dict[str, str]:
        if origin not in self._by_origin:
            return {}
        request = _urllib_request(url)
        self._by_origin[origin].add_cookie_header(request)
        fields = (field.partition("=") for field in request.get_header("Cookie", "").split("; "))
        # The most specific path comes first, and is the one to keep.
        return {name: value for name, _, value in reversed(list(fields)) if name}


def _urllib_request(url: str) -> Any:
    import urllib.request

    return urllib.request.Request(url)
