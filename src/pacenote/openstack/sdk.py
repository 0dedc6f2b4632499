"""What is left to keystoneauth and openstacksdk. They are slow to import, and so is this."""

import functools
from typing import TYPE_CHECKING, Any

import keystoneauth1.session
from keystoneauth1 import access, exceptions, loading

from pacenote.openstack.credentials import Credential
from pacenote.openstack.services import service
from pacenote.openstack.sessions import LoginFailed, Session, override
from pacenote.openstack.transport import HTTP_TIMEOUT

if TYPE_CHECKING:
    from openstack.connection import Connection


def authenticate(credential: Credential) -> tuple[str, dict[str, Any]]:
    """Log in through any auth plugin. Returns the token, and Keystone's description of it."""
    try:
        session = _keystoneauth(credential)
        if not hasattr(session.auth, "get_access"):
            raise LoginFailed(f"The auth_type {credential.auth_type!r} does not use Keystone.")
        granted = session.auth.get_access(session)
    except (exceptions.ClientException, TypeError) as error:
        raise LoginFailed(f"Cannot log in as {credential!r}: {error}") from error
    return granted.auth_token, granted._data


@functools.lru_cache(maxsize=256)
def connect(credential: Credential, session: Session) -> "Connection":
    """A connection that starts with the session's token, so that it need not log in."""
    from openstack.connection import Connection

    where = {"interface": credential.interface, "region_id": credential.region_name}
    facts = {
        "expires_at": session.expires_at,
        "methods": [credential.auth_type],
        "user": {"id": session.user_id},
        "project": {"id": session.project_id, "name": session.project_name},
        "roles": [{"name": role} for role in session.roles],
        "catalog": [
            {"type": each.type, "name": each.name, "endpoints": [{"url": each.url, **where}]}
            for each in session.catalog
        ],
    }
    authenticated = _keystoneauth(credential)
    authenticated.auth.auth_ref = access.create(body={"token": facts}, auth_token=session.token)
    options: dict[str, Any] = {}
    for choice in credential.apis:
        known = service(choice.service)
        chosen = {
            "endpoint_override": override(credential, session, choice.service).replace("%", "%%"),
            "service_type": choice.service_type,
            "service_name": choice.service_name,
            "default_microversion": known.microversions
            and "." in choice.version
            and choice.version,
        }
        prefix = known.types[0].replace("-", "_")
        options |= {f"{prefix}_{key}": value for key, value in chosen.items() if value}
    return Connection(
        session=authenticated,
        region_name=credential.region_name,
        interface=credential.interface,
        **options,
    )


def _keystoneauth(credential: Credential) -> Any:
    options = dict(credential.auth)
    if "password" in options and credential.auth_type in ("password", "v3password"):
        # As in our own login; beside a project, keystoneauth would read domain_name as a scope.
        in_project = bool({"project_name", "project_id"} & options.keys())
        name = options.pop("domain_name", None) if in_project else None
        name = name or options.get("default_domain_name")
        domain = name or options.get("default_domain_id", "default")
        for what in ("user", "project") if in_project else ("user",):
            if not {f"{what}_domain_id", f"{what}_domain_name"} & options.keys():
                options[f"{what}_domain_{'name' if name else 'id'}"] = domain
    loader: Any = loading.get_plugin_loader(credential.auth_type)
    return keystoneauth1.session.Session(
        auth=loader.load_from_options(auth_url=credential.identity_url, **options),
        verify=credential.verify,
        cert=credential.cert,
        timeout=HTTP_TIMEOUT.get(),
    )
