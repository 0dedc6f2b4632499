"""Logging in through keystoneauth, for every account but a password in a project.

Listing the plugins imports every module, so the slow libraries are imported where they are used.
"""

from typing import Any

from .credentials import Credential, LoginFailed
from .transport import HTTP_TIMEOUT


def authenticate(credential: Credential) -> tuple[str, dict[str, Any]]:
    """Log in through any auth plugin. Returns the token, and Keystone's description of it."""
    from keystoneauth1 import exceptions

    try:
        session = keystoneauth_session(credential)
        if not hasattr(session.auth, "get_access"):
            raise LoginFailed(f"The auth_type {credential.auth_type!r} does not use Keystone.")
        granted = session.auth.get_access(session)
    except (exceptions.ClientException, TypeError) as error:
        raise LoginFailed(f"Cannot log in as {credential!r}: {error}") from error
    return granted.auth_token, granted._data


def keystoneauth_session(credential: Credential) -> Any:
    from keystoneauth1 import loading, session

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
    return session.Session(
        auth=loader.load_from_options(auth_url=credential.identity_url, **options),
        verify=credential.verify,
        cert=credential.cert,
        timeout=HTTP_TIMEOUT.get(),
    )
