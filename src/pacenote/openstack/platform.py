"""The platform: a cloud that exists already, and accounts on it."""

import os
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from pacenote import masking, platform
from pacenote.context import map_parallel
from pacenote.errors import PacenoteError

from .connection import catalog
from .connection.credentials import CONNECTION_KEYS, Accounts, Credential
from .connection.spec import CloudSpec

_FILE_KEYS = ("https_cacert", "https_cert", "https_key")


@platform.configure(name="existing", platform="openstack")
class ExistingCloud(platform.Platform):
    """An OpenStack cloud, with an admin account, plain users, or both."""

    CREATES_NOTHING = True

    config: CloudSpec

    def create(self) -> tuple[Any, Any]:
        spec = self.spec
        masking.collect(spec)
        if not spec.get("admin") and not spec.get("users"):
            raise PacenoteError("The openstack spec has no account.", hint="Add admin or users.")
        for name in spec.get("api_info", ()):
            if hint := catalog.meant_instead(name):
                raise PacenoteError(f"In api_info, no service is called {name!r}.", hint=hint)
        shared = {key: spec[key] for key in CONNECTION_KEYS if spec.get(key)}
        for key in shared.keys() & _FILE_KEYS:
            shared[key] = os.path.abspath(os.path.expanduser(shared[key]))
            if not os.path.exists(shared[key]):
                raise PacenoteError(f"The {key} of the openstack spec, {shared[key]}, is missing.")
        return {
            "admin": _account(spec["admin"], shared, "admin") if spec.get("admin") else None,
            "users": [
                _account(user, shared, f"users[{position}]")
                for position, user in enumerate(spec.get("users", ()))
            ],
            "api_info": spec.get("api_info", {}),
        }, {}

    def check_health(self) -> dict[str, Any]:
        from .connection import sessions

        def check(credential: Credential) -> None:
            session = sessions.current(credential, anew=True)
            if not session.catalog and session.scope:
                region = (
                    f" in the region {credential.region_name}" if credential.region_name else ""
                )
                raise PacenoteError(
                    f"The catalog of {credential!r} has no {credential.interface} URL{region}.",
                    hint="Check the region, the interface and the project.",
                )
            if not session.scope:
                raise PacenoteError(sessions.no_project(credential, session))
            if credential is accounts.admin and not session.is_admin:
                raise PacenoteError(
                    f"The admin account, {credential!r}, lacks the admin role.",
                    hint="List it under users instead.",
                )

        try:
            accounts = self._accounts()
            map_parallel(check, accounts.all)
        except PacenoteError as error:
            return {"available": False, "message": str(error)}
        return {"available": True}

    def info(self) -> dict[str, Any]:
        from .connection import sessions

        listed = sessions.current(self._accounts().all[0]).catalog
        services = sorted({(each.type, each.name) for each in listed})
        return {"info": {"services": [{"type": type_, "name": name} for type_, name in services]}}

    def target(self) -> dict[str, str | None]:
        # Each way of writing one Keystone's URL gives the same, and none shows a password.
        url = urlsplit(Credential(auth_url=self.spec["auth_url"]).identity_url)
        return {
            "cloud": self.spec.get("cloud_name"),
            "region": self.spec.get("region_name"),
            "auth_url": f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}{url.path}",
        }

    def find_leftovers(self) -> Iterable[platform.Found | Exception]:
        from . import leftovers

        return leftovers.find({"platforms": {"openstack": self.platform_data}})

    def _accounts(self) -> Accounts:
        return Accounts.of({"platforms": {"openstack": self.platform_data}})

    @classmethod
    def tls_options(cls, platform_data: Any, url: str) -> list[dict[str, Any]]:
        # All accounts of an env have the same TLS settings.
        return Credential.of(platform_data["admin"] or platform_data["users"][0]).tls_options(url)

    @classmethod
    def target_from_sys_environ(cls, sys_environ: Mapping[str, str]) -> dict[str, str | None]:
        from .connection import client_config

        return cls(client_config.read(sys_environ)[0]).target() if _is_set(sys_environ) else {}

    @classmethod
    def create_spec_from_sys_environ(cls, sys_environ: Mapping[str, str]) -> dict[str, Any]:
        if not _is_set(sys_environ):
            return {"available": False, "message": "Neither OS_CLOUD nor OS_AUTH_URL is set."}
        from .connection import client_config, sessions

        # From here on a failure is an error: the user has plainly asked for a cloud.
        spec, account = client_config.read(sys_environ)
        data, _ = cls({**spec, "users": [account]}).create()
        is_admin = sessions.current(Credential.of(data["users"][0])).is_admin
        spec |= {"admin": account} if is_admin else {"users": [account]}
        return {"available": True, "spec": spec, "message": "Available"}


def _is_set(sys_environ: Mapping[str, str]) -> bool:
    return bool(sys_environ.get("OS_CLOUD") or sys_environ.get("OS_AUTH_URL"))


def _account(given: Mapping[str, Any], shared: Mapping[str, Any], where: str) -> dict[str, Any]:
    """One flat mapping that is enough to log in."""
    account = {key: value for key, value in {**given, **given.get("auth", {})}.items() if value}
    account.pop("auth", None)
    for suffix in ("name", "id"):
        if older := account.pop(f"tenant_{suffix}", None):
            account.setdefault(f"project_{suffix}", older)
    if account.get("auth_type", "password") in ("password", "v3password"):
        for keys in (("username", "user_id"), ("password",)):
            if account.keys().isdisjoint(keys):
                raise PacenoteError(f"The OpenStack account {where} has no {keys[0]}.")
    return {**account, **shared}
