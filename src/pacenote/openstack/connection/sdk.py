"""Connections of openstacksdk, which is slow to import."""

import functools
from typing import TYPE_CHECKING, Any

from . import catalog
from .auth_plugins import keystoneauth_session
from .credentials import Credential
from .sessions import Token, override

if TYPE_CHECKING:
    from openstack.connection import Connection


@functools.lru_cache(maxsize=256)
def connect(credential: Credential, session: Token) -> "Connection":
    """A connection that starts with the session's token, so that it need not log in."""
    from keystoneauth1 import access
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
    authenticated = keystoneauth_session(credential)
    authenticated.auth.auth_ref = access.create(body={"token": facts}, auth_token=session.token)
    options: dict[str, Any] = {}
    for choice in credential.apis:
        known = catalog.facts_of(choice.service)
        is_microversion = known.microversions and "." in choice.version
        chosen = {
            "endpoint_override": override(credential, session, choice.service).replace("%", "%%"),
            "service_type": choice.service_type,
            "service_name": choice.service_name,
            "default_microversion": choice.version if is_microversion else "",
        }
        prefix = known.types[0].replace("-", "_")
        options |= {f"{prefix}_{key}": value for key, value in chosen.items() if value}
    return Connection(
        session=authenticated,
        region_name=credential.region_name,
        interface=credential.interface,
        **options,
    )
