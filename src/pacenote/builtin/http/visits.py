"""Sends the requests of one iteration, with its cookies and as its user."""

from collections.abc import Awaitable, Collection
from typing import Any, Protocol
from urllib.parse import parse_qsl

from pacenote import http
from pacenote.builtin.http.answers import Unexpected, asks_for_password
from pacenote.builtin.http.request_templates import RequestTemplate, server_of
from pacenote.builtin.http.templates import Unusable, Values

State = dict[str, Any]
"""That of a login: its ``options``, ``values`` and ``cookies``, and the URLs of its ``forms``."""

_SEARCHED_OF_A_PAGE = 256 * 1024


class User(Protocol):
    base_url: str
    server: str
    transport: http.Options
    can_renew: bool

    async def current_async(self) -> State: ...
    def refuse(self, state: State) -> None: ...
    def update(self, **changes: Any) -> None: ...


class Visit:
    __slots__ = ("_servers", "_state", "_user", "client", "values")

    def __init__(
        self, base_url: str, values: Values, user: User | None, servers: Collection[str] = ()
    ) -> None:
        """:param servers: those that the steps name"""
        self.values, self._user, self._servers = values, user, servers
        self._state: State = {}
        self.client = http.AsyncClient(base_url or (user.base_url if user else ""), cookie_jar=True)

    def send(self, request: RequestTemplate) -> Awaitable[http.Response]:
        if self._user is not None:
            return self._send_as(self._user, request)
        url, options, _ = self._filled(request)
        return self.client.request(request.method, url, **options)

    def check(self, request: RequestTemplate) -> http.Request:
        """The request as it would be sent now."""
        url, options, _ = self._filled(request)
        return self.client.check(request.method, url, **options)

    def own_cookies(self) -> list[dict[str, Any]]:
        """Those that have not come with the login."""
        of_login = set(map(_key, self._state.get("cookies", ())))
        return [each for each in self.client.kept_cookies() if _key(each) not in of_login]

    async def catch_up(self) -> None:
        """Take the user's latest login, which is renewed first if it is old."""
        if self._user is None:
            return
        state = await self._user.current_async()
        if state["cookies"] != self._state.get("cookies", []):
            self.client.keep_cookies(state["cookies"])
        earlier, values = self._state.get("values", {}), self.values
        for name, value in state["values"].items():
            if values.get(name) == earlier.get(name):  # or the journey has saved one of its own
                values[name] = value
        self._state = state

    async def _send_as(self, user: User, request: RequestTemplate) -> http.Response:
        may_repeat = user.can_renew and not request.takes_401
        while True:
            await self.catch_up()
            url, options, own = self._filled(request)
            page = _keep_start(options) if own and self._state["cookies"] else None
            response = await self.client.request(request.method, url, **options)
            if self._state["cookies"] and self._has_lost_cookies(user, response):
                user.refuse(self._state)  # a logout, so the form that it leads to is expected
                return response
            at_form = page is not None and self._is_at_form(request, response, page)
            if not (own and (response.status_code == 401 or at_form)):
                return response
            if may_repeat:
                user.refuse(self._state)
                response.failed, may_repeat = True, False
            elif at_form and not request.takes_401:
                response.failed = True
                raise Unexpected(
                    f"{response.history[0].request} led back to a login form.",
                    hint="If that page means success, say so with 'expect: {text: ...}'.",
                )
            else:
                return response

    def _is_at_form(
        self, request: RequestTemplate, response: http.Response, page: bytearray
    ) -> bool:
        if not response.history:
            return False
        if response.url.partition("?")[0] in self._state["forms"]:
            return True
        return not request.judges_body and asks_for_password(page or response.content)

    def _has_lost_cookies(self, user: User, response: http.Response) -> bool:
        """Whether it has ended the login. New values of the login's cookies are passed on."""
        if not any("set-cookie" in each.headers for each in (response, *response.history)):
            return False
        kept = {_key(each): each for each in self.client.kept_cookies()}
        had = self._state["cookies"]
        cookies = [kept[_key(each)] for each in had if _key(each) in kept]
        if len(cookies) < len(had):
            return True
        if [each["value"] for each in cookies] != [each["value"] for each in had]:
            user.update(cookies=cookies)
            self._state["cookies"] = cookies
        return False

    def _filled(self, request: RequestTemplate) -> tuple[str, Any, bool]:
        """Its URL, its options, and whether it goes to the user's server."""
        values, user = self.values, self._user
        url = request.url.of(values)
        server = "" if request.relative else server_of(url)
        own = not server or self._is_own(server, request.link)
        options = (request.own if own else request.foreign).of(values)
        if user is not None:
            own = (server or server_of(self.client.base_url)) == user.server
            options = http.merge_options(self._state["options"] if own else user.transport, options)
        if request.link and isinstance(options.get("params"), dict):
            options = options | {"params": not_in_query(options["params"], url)}
        return url, options, own

    def _is_own(self, server: str, link: bool | str) -> bool:
        """Whether it is the journey's."""
        base_url = self.client.base_url
        if server == server_of(base_url):
            return True
        named = server in self._servers or (self._user and server == self._user.server)
        if link is True and not named:
            raise Unusable(
                f"the link leads to {server}, which the task does not name.",
                hint="To follow it there, without any credentials, write 'link: anywhere'.",
            )
        return not base_url and (not link or server in self._servers)


def not_in_query(params: dict[str, Any], url: str) -> dict[str, Any]:
    """A link mostly repeats the query, but may leave out a key that it counts as a credential."""
    linked = dict(parse_qsl(url.partition("#")[0].partition("?")[2], keep_blank_values=True))
    return {key: value for key, value in params.items() if key not in linked}


def _keep_start(options: dict[str, Any]) -> bytearray:
    """Of a body that would be dropped."""
    kept = bytearray()
    if options.get("sink") is http.DISCARD:
        options["sink"] = lambda piece: kept.extend(piece[: _SEARCHED_OF_A_PAGE - len(kept)])
    return kept


def _key(cookie: dict[str, Any]) -> tuple[str, str, str]:
    return cookie["name"], cookie["domain"], cookie["path"]
