"""The context that logs the users of an HTTP service in."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Required

import msgspec
from typing_extensions import TypedDict

from pacenote import context, masking, types, users
from pacenote.builtin.data.rows import AllRows
from pacenote.builtin.http.logins import NAME_COLUMNS, Login, Method, column, new_login
from pacenote.builtin.http.options import ClientOptions, Fields, Seconds
from pacenote.builtin.http.resources import Resources, lasting_path, with_secrets
from pacenote.builtin.http.syntax import SavingRequest
from pacenote.builtin.http.templates import Scope, as_text
from pacenote.errors import PacenoteError, describe
from pacenote.typeutils import Field

_LABELS = (*NAME_COLUMNS, "client_id")
_UNNAMED = "in row "


class OAuth2(TypedDict, total=False):
    """Each value may use ``${user.column}``.

    :param token_url: a path below ``base_url``, or a whole URL
    :param grant: by default ``password``, or ``client_credentials`` if there are no passwords
    :param username: by default that column of the account
    :param password: by default that column of the account
    :param client_id: by default that column of the account, if there is one
    :param client_secret: by default that column of the account, if there is one
    :param client_auth: how the client's secret is sent; ``basic`` by default
    :param scope: what to ask for
    :param data: more fields for the login, such as ``audience``
    """

    token_url: Required[str]
    grant: Literal["password", "client_credentials"]
    username: str
    password: str
    client_id: str
    client_secret: str
    client_auth: Literal["basic", "body"]
    scope: str
    data: dict[str, str]


class HttpUsersConfig(ClientOptions, total=False):
    """The client's options go with each request of a user, and may use ``${user.column}``.

    :param base_url: the service's URL. The users' credentials go only to that server
    :param accounts: a dataset or a list, with a row for each user. Without it there is one user
    :param oauth2: log in at an OAuth2 token endpoint
    :param login: log in with these steps, and keep their cookies and what they save
    :param token: a bearer token; by default the account's column ``token``
    :param params: fields for the query of each request
    :param lifetime: the seconds for which a login is valid, if the service does not say
    :param concurrency: how many log in at once; 20 by default
    :param user_choice_method: which user an iteration gets; ``random`` by default
    """

    base_url: Required[str]
    accounts: (
        Annotated[list[dict[str, Any]], types.Convert("rows")]
        | Annotated[list[dict[str, str | None]], Field(min_length=1)]
    )
    oauth2: OAuth2
    login: Annotated[list[SavingRequest], Field(min_length=1)]
    token: str
    params: Fields | None
    lifetime: Seconds
    concurrency: Annotated[int, Field(ge=1, le=1000)]
    user_choice_method: Literal["random", "round_robin", "exclusive"]


# After most other contexts, which may start the service or create the accounts.
@context.configure(name="http_users", order=500)
class HttpUsers(context.Context):
    """Log each account in once, for ``Http.journey`` and ``http_lookup`` to act as."""

    config: HttpUsersConfig
    PROVIDES = ()
    CREATES_NOTHING = True

    def setup(self) -> None:
        accounts = [dict(each) for each in self.config.get("accounts", [{}])]
        _collect_secrets(accounts)
        scope = Scope()
        scope.define("user", accounts)
        if "$resource" in self.written.value:  # it stands for the whole config
            self.written = self.written._replace(value=self.written.resolved)
        resources = Resources(self.written, scope, self.context)
        config = resources.named(self.written.value)
        for key in ("accounts", "concurrency", "user_choice_method"):
            config.pop(key, None)
        method = Method(config, scope, self.written.where)
        constants = {name: it.of({}) for name, it in scope.used.items() if name in scope.constants}
        recipe = {"config": config, "constants": resources.without_secrets(constants)}
        # The checks before the run, and every workload with this config, share the logins.
        logins: dict[bytes, Login] = self.cache.setdefault(_encoded([config, constants]), {})
        source, everyone = self._source(), _identities(accounts)
        for user, account in zip(everyone, accounts, strict=True):
            if _encoded(account) not in logins:
                row = {"row": resources.without_secrets(account)}
                found = {"file": source, "user": _mark(user, account)} if source else row
                logins.setdefault(_encoded(account), new_login(method, account, recipe | found))
            user.data.update(account=account, login=logins[_encoded(account)])
        self.for_each(
            _log_in, everyone, label="logging in", limit=self.config.get("concurrency", 20)
        )
        users.publish(self.context, everyone)
        self.context["user_choice_method"] = self.config.get("user_choice_method")

    def _source(self) -> dict[str, Any] | None:
        """The spec of the accounts' file, if it can be read again."""
        written = self.written.value.get("accounts")
        spec = {"path": written} if isinstance(written, str) else written
        if not isinstance(spec, Mapping) or any(isinstance(it, Mapping) for it in spec.values()):
            return None
        path = lasting_path(spec["path"], self.context)
        return {**spec, "path": path} if path else None


class LoginMaker:
    """Makes the logins of a run that has ended, from their recipes."""

    def __init__(self) -> None:
        self._files: dict[bytes, dict[str, dict[str, Any]]] = {}

    def login(self, recipe: Mapping[str, Any]) -> Login:
        account = self._account(recipe) if "file" in recipe else with_secrets(recipe["row"])
        _collect_secrets([account])
        scope = Scope()
        scope.define("user", [account])
        scope.constants = with_secrets(recipe["constants"])
        return new_login(Method(recipe["config"], scope, lambda path: "http_users"), account)

    def _account(self, recipe: Mapping[str, Any]) -> dict[str, Any]:
        spec = recipe["file"]
        if (key := _encoded(spec)) not in self._files:
            rows = AllRows().pre_process(
                resource_spec=spec, config={"type": "rows"}, output_type=None
            )
            found = zip(_identities(rows), rows, strict=True)
            self._files[key] = {_mark(user, row): row for user, row in found}
        try:
            return self._files[key][recipe["user"]]
        except KeyError:
            raise PacenoteError(f"{spec['path']} no longer has that user's row.") from None


def _collect_secrets(accounts: list[dict[str, Any]]) -> None:
    masking.collect(accounts)
    # Elsewhere, these two words say too little.
    masking.collect([{"password": column(each, "key", "pin")} for each in accounts])


def _identities(accounts: Sequence[Mapping[str, Any]]) -> list[users.Identity]:
    """Each is named by the first column that tells them all apart, or else by its row."""
    rows: dict[bytes, int] = {}
    for number, account in enumerate(accounts, start=1):
        if (first := rows.setdefault(_encoded(account), number)) != number:
            message = f"Rows {first} and {number} of the accounts are the same."
            raise PacenoteError(message, hint="Remove one of them.")
    projects = _texts(accounts, "project")
    for key in _LABELS:
        names = _texts(accounts, key)
        if all(names) and len(set(zip(names, projects, strict=True))) == len(accounts):
            break
    else:
        names = [f"{_UNNAMED}{number}" for number in rows.values()]
    pairs = zip(names, projects, strict=True)
    return [users.Identity(id=name, name=name, project=it or None, data={}) for name, it in pairs]


def _texts(accounts: Sequence[Mapping[str, Any]], key: str) -> list[str]:
    values = (column(account, key) for account in accounts)
    return ["" if value is None else as_text(value) for value in values]


def _mark(user: users.Identity, account: Mapping[str, Any]) -> str:
    """What finds its row in a file whose rows may since have moved."""
    told_by = account if str(user.id).startswith(_UNNAMED) else [user.id, user.project]
    return hashlib.sha256(_encoded(told_by)).hexdigest()


def _log_in(user: users.Identity) -> None:
    try:
        user.data["login"].current()
    except Exception as error:
        raise PacenoteError(f"Cannot log in as the user {user.label}: {describe(error)}") from error


def _encoded(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted")
