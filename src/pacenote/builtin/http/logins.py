"""How the users of ``http_users`` log in."""

import uuid
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack
from urllib.parse import quote_plus

from pacenote import http, masking, users
from pacenote.builtin.http.answers import asks_for_password, described, page_text
from pacenote.builtin.http.request_templates import (
    CREDENTIALS,
    Defaults,
    RequestTemplate,
    read_options,
    read_request,
    server_of,
)
from pacenote.builtin.http.steps import StepReader
from pacenote.builtin.http.templates import Constant, Scope, Unusable, Values, member
from pacenote.builtin.http.visits import State, Visit
from pacenote.errors import InvalidInput, KeyPath, PacenoteError

NAME_COLUMNS = ("username", "user", "login", "email", "name")

live: "weakref.WeakValueDictionary[str, Login]" = weakref.WeakValueDictionary()
"""The logins that this process has made, by their keys."""


def column(account: Mapping[str, Any], *names: str) -> Any:
    """The value of the first of these columns that the account has, or None."""
    for name in names:
        try:
            return member(account, name, "user")
        except Unusable:
            continue
    return None


def names_from_login(config: Mapping[str, Any]) -> list[str]:
    steps = config.get("login") if isinstance(config.get("login"), list | tuple) else ()
    saves = [step.get("save") for step in steps or () if isinstance(step, Mapping)]
    names = [name for save in saves if isinstance(save, Mapping) for name in save]
    return [*names, "access_token"] if "oauth2" in config else names


class Method:
    """What all users of one context do to log in, and what their requests then carry."""

    def __init__(
        self, config: Mapping[str, Any], scope: Scope, where: Callable[[KeyPath], str]
    ) -> None:
        """:param scope: has ``user``, with the accounts as its examples"""
        account = scope.examples["user"][0]
        self.base_url: str = _constant(scope, config, "base_url")
        self.lifetime: float | None = _constant(scope, config, "lifetime")
        defaults, steps = Defaults(config, has_base_url=True), config.get("login", [])
        if not isinstance(steps, list):
            steps = [steps]  # a $resource, which the reader refuses
        reader = StepReader(steps, scope, defaults, where, keeps_bodies=True)
        scope.saved_later.update(names := names_from_login(config))
        self.names, self.servers = names, reader.servers
        read = [reader.read(step, ("login", at)) for at, step in enumerate(steps)]
        self.steps = [step for step in read if step]
        self.grant = _Grant(config, defaults, scope) if "oauth2" in config else None
        options = defaults.at(scope)
        has_own = "auth" in options or "authorization" in map(
            str.lower, options.get("headers") or ()
        )
        token = "${access_token}" if self.grant else config.get("token")
        if not (token or steps or has_own) and column(account, "token") is not None:
            token = "${user.token}"
        self.token = scope.text(token, ("token",))
        self.options = read_options(options, scope)
        harmless = {key: each for key, each in options.items() if key not in CREDENTIALS}
        self.transport = read_options(harmless, scope)
        if not scope.problems:
            self._check(scope)
        if scope.problems:
            raise InvalidInput(dict.fromkeys(scope.problems))

    def _check(self, scope: Scope) -> None:
        try:
            sure = self.transport.value if isinstance(self.transport, Constant) else {}
            http.Client(**sure).check("GET", self.base_url)
        except http.InvalidRequest as error:
            scope.refuse((), error.message, error.hint)


def _constant(scope: Scope, config: Mapping[str, Any], key: str) -> Any:
    template = scope.text(config.get(key), (key,))
    if isinstance(template, Constant):
        return template.value
    return scope.refuse((key,), "This is the same for all users, so it cannot use ${user}.").value


class _Grant:
    """The requests to an OAuth2 token endpoint."""

    def __init__(self, config: Mapping[str, Any], defaults: Defaults, scope: Scope) -> None:
        written, account, at = config["oauth2"], scope.examples["user"][0], ("oauth2",)
        if not isinstance(written, Mapping) or config.get("login"):
            raise PacenoteError("oauth2 must be written in the task itself, and not beside login.")
        own = {key for key in ("client_id", "client_secret", "password") if column(account, key)}
        by_password = "password" in written or "password" in own or bool(account and not own)
        grant = scope.text(written.get("grant"), at).of({})
        grant = grant or ("password" if by_password else "client_credentials")
        fields = {key: f"${{user.{key}}}" for key in own - {"password"}}
        name = next((key for key in NAME_COLUMNS if column(account, key) is not None), "username")
        pair = f"${{user.{name}}}", "${user.password}"
        if grant == "password":
            fields |= zip(("username", "password"), pair, strict=True)
        elif not fields and "client_id" not in written:
            fields |= zip(("client_id", "client_secret"), pair, strict=True)
        keys = ("username", "password", "client_id", "client_secret", "scope")
        fields |= {key: written[key] for key in keys if key in written}
        self._fields = scope.text({"grant_type": grant, **fields}, at)
        self._more = scope.text(written.get("data", {}), (*at, "data"))
        self._in_body = scope.text(written.get("client_auth"), at).of({}) == "body"
        step = {"post": written["token_url"], "headers": {"Accept": "application/json"}}
        self._request = read_request(step, defaults, scope, at)
        scope.define("access_token")

    async def tokens(self, visit: Visit, refresh_token: str = "") -> dict[str, Any]:
        values, request = visit.values, self._request
        fields = self._fields.of(values) | self._more.of(values)
        if refresh_token:
            client = {key: fields[key] for key in ("client_id", "client_secret") if key in fields}
            fields = client | {"grant_type": "refresh_token", "refresh_token": refresh_token}
        more: Any = {"data": fields}
        if fields.get("client_secret") and not self._in_body:
            pair = fields.pop("client_id", ""), fields.pop("client_secret")
            more["auth"] = tuple(map(quote_plus, pair))  # RFC 6749, 2.3.1
        own, foreign = (Constant(it.of(values) | more) for it in (request.own, request.foreign))
        response = await visit.send(
            RequestTemplate("POST", request.url, own, foreign, request.relative)
        )
        try:
            tokens = response.raise_for_status().json()
            if tokens["access_token"] and isinstance(tokens["access_token"], str):
                return dict(tokens)
        except (http.HttpError, LookupError, TypeError):
            pass
        raise PacenoteError(f"There is no access token: {described(response)}")


class Login(users.Session[State]):
    """One user's. An iteration finds it in ``context["user"]["login"]``."""

    def __init__(self, method: Method, account: dict[str, Any], recipe: Any = None) -> None:
        """:param recipe: plain data from which a later process can make this login again"""
        self._method, self.account, self.recipe = method, account, recipe
        self.base_url, self.server = method.base_url, server_of(method.base_url)
        self.transport: Any = method.transport.of({"user": account})
        self.can_renew = bool(method.steps or method.grant)
        self.id = uuid.uuid4().hex
        live[self.id] = self

    async def request(
        self, method: str, url: str, **options: Unpack[http.Options]
    ) -> http.Response:
        """Send a request as this user. A path is appended to the context's ``base_url``."""
        return await Visit("", {}, self).send(plain_request(method, url, options))

    async def log_in(self) -> State:  # type: ignore[override]
        visit, method, forms = self._visit(), self._method, []
        if method.grant:
            return self._with_tokens(await method.grant.tokens(visit))
        for step in method.steps:
            try:
                response = await step.take(visit)
                if step.request.method == "POST":
                    forms.append((response.history or [response])[0].url.partition("?")[0])
                # A wrong password mostly gets the form again, with the status 200.
                if not asks_for_password(response.content):
                    continue
                if step is not method.steps[-1]:
                    forms.append(response.url.partition("?")[0])
                elif not step.request.judges_body:
                    raise PacenoteError(
                        f"its answer asks for a password again, and reads: {page_text(response)}",
                        hint="If that page means success, say so with 'expect: {text: ...}'.",
                    )
            except PacenoteError as error:
                step.blame(error)
                raise
        values = {name: visit.values[name] for name in method.names}
        cookies = visit.client.kept_cookies()
        if method.steps and not (values or cookies):
            raise PacenoteError("Its steps got no cookie, and saved nothing.")
        return self._state(
            values, cookies=cookies, forms=forms, expires_in=values.get("expires_in")
        )

    def lifetime(self, state: State) -> float | None:
        seconds = self._method.lifetime or state["expires_in"]
        try:
            return float(seconds or 0) or None
        except (TypeError, ValueError):
            hint = "Give http_users a 'lifetime'."
            raise PacenoteError(
                f"Its expires_in is {seconds!r:.40}, not seconds.", hint=hint
            ) from None

    def secrets(self, state: State) -> Iterable[str]:
        """The client finds the rest as it sends them. A saved id must stay readable."""
        named = {
            **state["values"],
            "token": state["token"],
            "refresh_token": state["refresh_token"],
        }
        return [str(it) for name, it in named.items() if it and masking.is_secret_key(name)]

    def _visit(self) -> Visit:
        return Visit(self.base_url, {"user": self.account}, None, self._method.servers)

    def _with_tokens(self, tokens: dict[str, Any]) -> State:
        more = {key: tokens.get(key) for key in ("expires_in", "refresh_token")}
        return self._state({"access_token": tokens["access_token"]}, **more)

    def _state(self, values: Values, **more: Any) -> State:
        known = {"user": self.account, **values}
        options, token = self._method.options.of(known), self._method.token.of(known)
        if token == "":
            raise PacenoteError("Its token is empty.")
        if token:
            options = http.merge_options({"headers": {"Authorization": f"Bearer {token}"}}, options)
        usual: State = {"cookies": [], "forms": [], "expires_in": None, "refresh_token": None}
        return usual | more | {"options": options, "values": values, "token": token}


class OAuthLogin(Login):
    async def renew(self, state: State) -> State:  # type: ignore[override]
        if not (self._method.grant and (refresh_token := state["refresh_token"])):
            return await self.log_in()
        tokens = await self._method.grant.tokens(self._visit(), refresh_token)
        return self._with_tokens({"refresh_token": refresh_token} | tokens)


def new_login(method: Method, account: dict[str, Any], recipe: Any = None) -> Login:
    return (OAuthLogin if method.grant else Login)(method, account, recipe)


def plain_request(method: str, url: str, options: Any) -> RequestTemplate:
    given = Constant(options)
    return RequestTemplate(method, Constant(url), given, given)
