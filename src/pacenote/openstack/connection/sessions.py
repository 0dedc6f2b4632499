"""Logging in, and keeping tokens fresh."""

import re
from datetime import datetime
from typing import Any

import msgspec

from pacenote import users
from pacenote.errors import PacenoteError

from . import auth_plugins, catalog, transport
from .credentials import PASSWORD_KEYS, Credential, LoginFailed

_VERSION_IN_PATH = re.compile(r"(https?://[^/]+.*)/v(\d+)(?:\.\d+)?(/.*)?")
_PLACEHOLDER = re.compile(r"%%|[%$]\((\w*)\)s?")


class Endpoint(msgspec.Struct, frozen=True):
    type: str
    name: str
    url: str


class Token(msgspec.Struct, frozen=True, kw_only=True):
    """What logging in yields."""

    token: str
    expires_at: str
    lifetime: float
    """In seconds, since our clock need not agree with the cloud's."""
    user_id: str
    project_id: str
    project_name: str
    scope: str = "project"
    """Or "domain", "system", or "" for none."""
    user_domain_id: str = "default"
    project_domain_id: str = "default"
    domain_names: tuple[tuple[str, str], ...] = ()
    """The id and the name of those two domains. A token must stay hashable."""
    roles: tuple[str, ...]
    catalog: tuple[Endpoint, ...]
    """Of the region and the interface that the credential has for each service."""

    @property
    def is_admin(self) -> bool:
        return "admin" in self.roles

    def __repr__(self) -> str:
        return f"<Token of user {self.user_id} in project {self.project_id}>"


class Login(users.Session[Token]):
    """An account's token, which is the same on every worker."""

    def __init__(self, account: Credential) -> None:
        self.account = account

    def log_in(self) -> Token:
        token = log_in(self.account, patient=True)
        projects = _by_user.setdefault((self.account.place, token.user_id), {})
        projects[token.project_id] = self.account
        return token

    def lifetime(self, state: Token) -> float:
        return state.lifetime

    def secrets(self, state: Token) -> list[str]:
        return [state.token]


_logins: dict[Credential, Login] = {}
_by_user: dict[tuple[str, str], dict[str, Credential]] = {}


def login_of(credential: Credential, *, anew: bool = False) -> Login:
    """The one that the threads of this process share."""
    account = credential.account
    if anew:
        _logins.pop(account, None)
    return _logins.get(account) or _logins.setdefault(account, Login(account))


def current(credential: Credential, *, anew: bool = False) -> Token:
    return login_of(credential, anew=anew).current(blocking=True)


def identity_of(credential: Credential) -> users.Identity:
    """Log in, to learn who the account is."""
    token = current(credential)
    return users.Identity(
        id=token.user_id,
        name=credential.username or "",
        project=token.project_id,
        project_name=token.project_name,
        data={"credential": credential, "session": login_of(credential)},
    )


def known_credential(place: str, user_id: str, project_id: str) -> Credential | None:
    """The credential with which this process has logged in as that user."""
    return _by_user.get((place, user_id), {}).get(project_id)


def drop_user(place: str, user_id: str) -> None:
    for account in _by_user.pop((place, user_id), {}).values():
        _logins.pop(account, None)


def log_in(credential: Credential, *, patient: bool = False) -> Token:
    """Get a new token, whatever tokens there are."""
    if body := _password_request(credential):
        url = f"{credential.identity_url}/auth/tokens"
        try:
            response = transport.send(credential, "POST", url, {"json": body}, patient=patient)
        except transport.CloudError as error:
            if error.status_code != 401:
                raise
            raise LoginFailed(
                f"Cannot log in as {credential!r}: {error}",
                hint="Check the user name, the password, the project and their domains.",
            ) from error
        token, answer = response.headers.get("x-subject-token"), response.json()
    else:
        token, answer = auth_plugins.authenticate(credential)
    if not token or "token" not in answer:
        raise LoginFailed(f"{credential.identity_url} gave no token.", hint="Check auth_url.")
    return _token(credential, token, answer["token"])


def _password_request(credential: Credential) -> dict[str, Any] | None:
    """The usual case is sent by our own client: it is timed, and repeated for every user."""
    auth = dict(credential.auth)
    if credential.auth_type not in ("password", "v3password") or auth.keys() - PASSWORD_KEYS:
        return None

    def reference(what: str, name_key: str) -> dict[str, Any]:
        if f"{what}_id" in auth:
            return {"id": auth[f"{what}_id"]}
        name = auth.get(f"{what}_domain_name") or auth.get("domain_name")
        domain_id = auth.get(f"{what}_domain_id") or (None if name else "default")
        domain = {"id": domain_id} if domain_id else {"name": name}
        return {"name": auth.get(name_key), "domain": domain}

    if not {"project_id", "project_name"} & auth.keys():
        return None
    user = {**reference("user", "username"), "password": auth.get("password")}
    identity = {"methods": ["password"], "password": {"user": user}}
    scope = {"project": reference("project", "project_name")}
    return {"auth": {"identity": identity, "scope": scope}}


def _token(credential: Credential, token: str, facts: dict[str, Any]) -> Token:
    issued, expires = (datetime.fromisoformat(facts[key]) for key in ("issued_at", "expires_at"))
    project = facts.get("project", {})
    return Token(
        token=token,
        expires_at=facts["expires_at"],
        lifetime=(expires - issued).total_seconds(),
        user_id=facts["user"]["id"],
        project_id=project.get("id", ""),
        project_name=project.get("name", ""),
        scope=next((each for each in ("project", "domain", "system") if each in facts), ""),
        user_domain_id=(home := facts["user"].get("domain", {}).get("id", "default")),
        project_domain_id=(project or facts).get("domain", {}).get("id", home),
        domain_names=tuple(
            (domain["id"], domain["name"])
            for holder in (facts["user"], project or facts)
            if {"id", "name"} <= (domain := holder.get("domain", {})).keys()
        ),
        roles=tuple(role["name"].lower() for role in facts.get("roles", ())),
        catalog=_catalog(credential, facts.get("catalog", ())),
    )


def _catalog(credential: Credential, services: list[dict[str, Any]]) -> tuple[Endpoint, ...]:
    """Those of a preferred interface come first."""
    ranked = []
    for listed in services:
        interfaces, region = credential.listed_at(listed["type"])
        for each in listed.get("endpoints", ()):
            in_region = region in (None, each.get("region_id"), each.get("region"))
            if in_region and each["interface"] in interfaces:
                found = Endpoint(listed["type"], listed.get("name", ""), each["url"].rstrip("/"))
                ranked.append((interfaces.index(each["interface"]), found))
    return tuple(found for _, found in sorted(ranked, key=lambda pair: pair[0]))


def no_project(credential: Credential, session: Token) -> str:
    """The hint for an account that is not scoped to a project."""
    scope = {"system": "scoped to the system", "domain": "scoped to a domain"}.get(session.scope)
    return (
        f"The account {credential!r} is {scope or 'unscoped'}, and most services need a project. "
        "Give it a project_name, and no other scope."
    )


def override(credential: Credential, session: Token, name: str) -> str:
    """The URL that stands in for the catalog's, with the session's ids filled in, or "".

    These are keystoneauth's placeholders, and those of an endpoint copied from Keystone.
    """
    ids = {"project_id": session.project_id, "user_id": session.user_id}

    def fill(placeholder: re.Match[str]) -> str:
        if placeholder[0] == "%%":
            return "%"
        value = ids.get(placeholder[1].replace("tenant", "project"))
        if value:
            return value
        found = f"The endpoint override of {name} has {placeholder[0]}"
        if value is None:
            raise PacenoteError(f"{found}.", hint="Use %(project_id)s or %(user_id)s.")
        raise PacenoteError(
            f"{found}, but the account has no project.", hint=no_project(credential, session)
        )

    return _PLACEHOLDER.sub(fill, credential.choice(name).endpoint).rstrip("/")


def find_endpoint(credential: Credential, session: Token, name: str) -> str | None:
    """The URL that a service's paths are appended to, or None if the cloud lacks the service."""
    choice, known = credential.choice(name), catalog.facts_of(name)
    if choice.endpoint:
        urls = [override(credential, session, name)]
    elif choice.service_name:
        urls = [each.url for each in session.catalog if each.name == choice.service_name]
    else:
        # A service's usual types are aliases of each other; any other type stands alone.
        usual = known.types if choice.service_type in ("", *known.types) else ()
        types = (choice.service_type, *usual)
        urls = [each.url for type_ in types for each in session.catalog if each.type == type_]
    if not urls:
        return credential.identity_url if name == "keystone" else None
    if not known.root:
        return urls[0]
    if versioned := _VERSION_IN_PATH.fullmatch(urls[0]):
        base, major, rest = versioned.groups("")
        return urls[0] if major == known.major else f"{base}/{known.root}{rest}"
    return f"{urls[0]}/{known.root}"
