"""Nova's ``/v2`` endpoint, which older catalogs still list, and which ignores microversions."""

import re

from pacenote.errors import PacenoteError

from ..api.base import as_numbers
from ..connection import transport
from ..connection.base_clients import BaseClients
from . import Api

_LEGACY = re.compile(r"(.*)/v2(?:\.0)?(/[^/]+)?")

_has_current: dict[str, bool] = {}
"""Whether ``/v2.1`` is served under a URL. It is the same for all projects."""


def current_url(api: Api, url: str, microversion: str) -> str:
    """Where to send a call with a microversion: in place of ``/v2``, the ``/v2.1`` beside it."""
    legacy = _LEGACY.fullmatch(url)
    if not legacy or as_numbers(microversion) <= (2, 1):
        return url
    base, project = legacy.groups("")
    current = f"{base}/v2.1{project}"
    if base not in _has_current:
        _has_current[base] = _answers(api.clients, current)
    if _has_current[base]:
        return current
    if api.has_microversion("2.2"):  # the task or the env chose it, so it must not be ignored
        raise PacenoteError(
            f"Nova's endpoint {base}/v2 has no microversions, and there is no /v2.1 beside it.",
            hint="Choose no version for nova, or give its /v2.1 URL as an endpoint override.",
        )
    return url


def _answers(clients: BaseClients, url: str) -> bool:
    headers = {"X-Auth-Token": clients.session.token}
    try:
        with transport.untimed(clients.timer):
            address = f"{url}/flavors?limit=1"
            transport.send(clients.credential, "GET", address, {"headers": headers}, patient=True)
    except transport.CloudError as error:
        if error.status_code in (401, 429) or error.status_code >= 500:
            raise
        error.accept()
        return False
    return True
