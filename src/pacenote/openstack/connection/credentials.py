"""An account on a cloud, as plain data."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec

from pacenote import masking
from pacenote.errors import PacenoteError

from . import catalog
from .spec import AccountSpec

CONNECTION_KEYS = (
    "auth_url",
    "region_name",
    "endpoint_type",
    "https_insecure",
    "https_cacert",
    "https_cert",
    "https_key",
    "profiler_hmac_key",
    "profiler_conn_str",
)
"""The keys of an env spec that hold for all of its accounts."""

PASSWORD_KEYS = AccountSpec.__optional_keys__ - {"tenant_name", "auth_type", "auth"}


class LoginFailed(PacenoteError):
    """Keystone did not accept an account."""


class ApiChoice(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one service is to be reached, where that differs from the default."""

    service: str
    version: str = ""
    service_type: str = ""
    service_name: str = ""
    endpoint: str = ""
    endpoint_type: str | tuple[str, ...] = ""
    region_name: str = ""


def api_choices(*layers: Mapping[str, Mapping[str, Any]] | None) -> tuple[ApiChoice, ...]:
    """From mappings like an env's ``api_info``. Later ones win."""
    merged: dict[str, dict[str, Any]] = {}
    for layer in layers:
        for name, choice in (layer or {}).items():
            merged.setdefault(name, {}).update(
                (key, _hashable(item) if key == "endpoint_type" else str(item))
                for key, item in choice.items()
            )
    return tuple(ApiChoice(name, **choice) for name, choice in merged.items())


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


class Credential(msgspec.Struct, frozen=True, kw_only=True):
    """Options such as ``username`` can be read as attributes or as keys."""

    auth_url: str
    auth_type: str = "password"
    auth: tuple[tuple[str, Any], ...] = ()
    """The options of the keystoneauth plugin that ``auth_type`` names."""
    region_name: str | None = None
    endpoint_type: str | tuple[str, ...] | None = None
    https_insecure: bool = False
    https_cacert: str | None = None
    https_cert: str | None = None
    https_key: str | None = None
    profiler_hmac_key: str | None = None
    profiler_conn_str: str | None = None
    apis: tuple[ApiChoice, ...] = ()
    permission: str | None = None
    """Rally's label, which is ``user`` for a temporary user. It grants nothing."""

    @classmethod
    def of(cls, account: Mapping[str, Any], apis: tuple[ApiChoice, ...] = ()) -> "Credential":
        """From an account of the platform's data."""
        masking.collect(account)
        masking.register(account.get("profiler_hmac_key") or "")
        given = {key: _hashable(value) for key, value in account.items() if value is not None}
        fields = {key: given.pop(key) for key in (*CONNECTION_KEYS, "auth_type") if key in given}
        return cls(auth=tuple(sorted(given.items())), apis=apis, **fields)

    def for_user(self, **auth: str) -> "Credential":
        """The same cloud, entered with another user's password."""
        masking.register(auth["password"])
        options = tuple(sorted(item for item in auth.items() if item[1]))
        return msgspec.structs.replace(self, auth_type="password", auth=options, permission="user")

    @property
    def identity_url(self) -> str:
        return self.auth_url.rstrip("/").removesuffix("/v3").removesuffix("/v2.0") + "/v3"

    @property
    def place(self) -> str:
        """What tells this cloud from another."""
        apart = sorted(f" {api.service}={api.region_name}" for api in self.apis if api.region_name)
        return f"{self.identity_url} {self.region_name or ''}".rstrip() + "".join(apart)

    @property
    def interface(self) -> str:
        """The one that is preferred."""
        return self.listed_at()[0][0]

    def listed_at(self, service_type: str = "") -> tuple[tuple[str, ...], str | None]:
        """The interfaces, best first, and the region of the endpoint to take from the catalog."""
        interfaces, region = self.endpoint_type, self.region_name
        for api in self.apis:
            if service_type and service_type in (
                api.service_type,
                *catalog.facts_of(api.service).types,
            ):
                interfaces, region = api.endpoint_type or interfaces, api.region_name or region
        interfaces = interfaces or "public"
        return (interfaces,) if isinstance(interfaces, str) else interfaces, region

    @property
    def account(self) -> "Credential":
        """Without the choices that make no difference to a login or its catalog."""
        apis = tuple(
            msgspec.structs.replace(api, version="")
            for api in self.apis
            if api.endpoint_type or api.region_name
        )
        return msgspec.structs.replace(self, apis=apis, permission=None)

    @property
    def verify(self) -> bool | str:
        return False if self.https_insecure else self.https_cacert or True

    @property
    def cert(self) -> str | tuple[str, str] | None:
        if self.https_cert and self.https_key:
            return self.https_cert, self.https_key
        return self.https_cert

    def tls_options(self, url: str) -> list[dict[str, Any]]:
        """What to try in turn for a URL that may be public, or the cloud's own.

        Only Keystone's host goes unverified, or is shown the client certificate.
        """
        if urlsplit(url).hostname != urlsplit(self.auth_url).hostname:
            return [{}, {"verify": self.https_cacert}] if self.https_cacert else [{}]
        if self.verify is True and not self.cert:
            return [{}]
        return [{"verify": self.verify, "cert": self.cert}, {}]

    def choice(self, service: str) -> ApiChoice:
        return next((api for api in self.apis if api.service == service), ApiChoice(service))

    def __getattr__(self, name: str) -> Any:
        option = "project_name" if name == "tenant_name" else name
        if option not in PASSWORD_KEYS:
            raise AttributeError(f"A credential has no {name!r}.")
        return dict(self.auth).get(option)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __repr__(self) -> str:
        return f"{self.username or self.user_id or self.auth_type} at {self.auth_url}"


class Accounts(msgspec.Struct, frozen=True):
    """The accounts that an env holds."""

    admin: Credential | None
    users: tuple[Credential, ...]

    @classmethod
    def of(
        cls, env: Mapping[str, Any], choices: Mapping[str, Mapping[str, Any]] | None = None
    ) -> "Accounts":
        """:param choices: what a workload changes in the env's ``api_info``"""
        data = env.get("platforms", {}).get("openstack")
        if not data:
            raise PacenoteError(
                "The environment has no OpenStack credentials.",
                hint="Set OS_CLOUD, source an openrc file, or choose another with --env.",
            )
        apis = api_choices(data.get("api_info"), choices)
        admin = Credential.of(data["admin"], apis) if data.get("admin") else None
        return cls(admin, tuple(Credential.of(user, apis) for user in data.get("users") or ()))

    @classmethod
    def of_workload(cls, context: Mapping[str, Any]) -> "Accounts":
        """With the choices of the workload's ``api_versions`` context."""
        return cls.of(context.get("env", {}), context_config(context, "api_versions"))

    def need_temporary_users(self, config: Mapping[str, Any] | None) -> bool:
        """Whether a ``users`` context with this config creates users, or takes the env's."""
        return not self.users or bool((config or {}).keys() - {"user_choice_method"})

    @property
    def all(self) -> tuple[Credential, ...]:
        return (self.admin, *self.users) if self.admin else self.users


def context_config(context: Mapping[str, Any], name: str) -> Any:
    """The config of the workload's OpenStack context of that name; None without it."""
    return context.get("config", {}).get(f"{name}@openstack")
