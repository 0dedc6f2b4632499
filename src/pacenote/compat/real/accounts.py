"""Lets rally-openstack's clients log in with our credentials, which then serve both sides."""

import importlib
from collections.abc import Mapping
from typing import Any

import msgspec

from pacenote import masking
from pacenote.openstack.connection import sessions
from pacenote.openstack.connection.auth_plugins import keystoneauth_session
from pacenote.openstack.connection.credentials import CONNECTION_KEYS, Credential, api_choices

_POSITIONAL = ("auth_url", "username", "password", "tenant_name", "project_name", "permission")


def clients_of(credential: Credential) -> Any:
    """An ``osclients.Clients``. It logs in when it is first used."""
    return importlib.import_module("rally_openstack.common.osclients").Clients(credential)


class _MakesOurs(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Credential)

    def __call__(cls, *args: Any, api_info: Any = None, **account: Any) -> Credential:
        account.update(zip(_POSITIONAL, args, strict=False))
        account["project_name"] = account.pop("tenant_name", None) or account.get("project_name")
        if isinstance(account.get("https_cert"), tuple):
            account["https_cert"], account["https_key"] = account["https_cert"]
        given = {key: value for key, value in account.items() if value}
        given.pop("endpoint", None)
        permission = given.pop("permission", None)
        credential = Credential.of(given, api_choices(api_info))
        return msgspec.structs.replace(credential, permission=permission)


class OpenStackCredential(metaclass=_MakesOurs):
    """Takes the arguments of Rally's class of this name, and gives one of our credentials."""


def _api_info(credential: Credential) -> dict[str, Any]:
    choices = msgspec.to_builtins(credential.apis)
    return {choice.pop("service"): choice for choice in choices}


def _to_dict(credential: Credential) -> dict[str, Any]:
    named = (*CONNECTION_KEYS, "auth_type", "tenant_name", "permission", "api_info")
    return {**dict(credential.auth), **{key: credential[key] for key in named}}


def adapt_credential(module: Any) -> None:
    module.OpenStackCredential = OpenStackCredential
    rallys: Mapping[str, Any] = {
        "api_info": property(_api_info),
        "clients": clients_of,
        "endpoint": None,
        "get": lambda self, key, default=None: getattr(self, key, default),
        "keys": lambda self: _to_dict(self).keys(),
        "to_dict": _to_dict,
    }
    for name, value in rallys.items():
        setattr(Credential, name, value)


def adapt_osclients(module: Any) -> None:
    """Rally knows only passwords, domains by name, and the catalog's endpoints."""
    log_in = module.Keystone.auth_ref.fget

    def get_session(self: Any, version: object = None) -> tuple[Any, Any]:
        if "session" not in self.cache:
            session = self.cache["session"] = keystoneauth_session(self.credential)
            vars(session.auth).setdefault("_user_domain_name", None)  # Rally reads it
        return self.cache["session"], self.cache["session"].auth

    def auth_ref(self: Any) -> Any:
        granted = log_in(self)
        masking.register(granted.auth_token)
        return granted

    def get_endpoint(self: Any, service_type: str | None = None) -> Any:
        credential, name = self.credential, self.get_name()
        if credential.choice(name).endpoint:
            return sessions.override(credential, sessions.current(credential), name)
        service_type = self.choose_service_type(service_type)
        interfaces, region = credential.listed_at(service_type or "")
        return self.keystone.service_catalog.url_for(
            service_type=service_type, interface=list(interfaces), region_name=region
        )

    module.Keystone.get_session, module.Keystone.auth_ref = get_session, property(auth_ref)
    module.OSClient._get_endpoint = get_endpoint
