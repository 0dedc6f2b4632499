"""Sends one request to a cloud, and explains a refusal."""

import re
import time
from typing import Any

import msgspec

from pacenote import __version__, http
from pacenote.openstack.credentials import Credential
from pacenote.openstack.waiting import pause
from pacenote.settings import Setting

HTTP_TIMEOUT = Setting(
    "DEFAULT", "openstack_client_http_timeout", 180.0, "Seconds that a service may stay silent."
)

_HEADERS = {"Accept": "application/json", "User-Agent": f"pacenote/{__version__}"}
_REQUEST_IDS = ("x-openstack-request-id", "x-compute-request-id", "x-trans-id")
_MESSAGE_KEYS = ("message", "faultstring", "error_message", "description")
_REPEATABLE = frozenset({"GET", "HEAD", "PUT", "DELETE"})
_PATIENCE_SECONDS = 600.0
_PAUSES_AFTER_FAULTS = (0.2, 1.0, 3.0)


class CloudError(http.StatusError):
    """A service refused a request, or failed at it."""


def send(
    credential: Credential, method: str, url: str, options: http.Options, *, patient: bool
) -> http.Response:
    """The answer, if it is a success.

    :param patient: wait out rate limits and passing faults, which a timed call must report
    """
    options = {
        "timeout": HTTP_TIMEOUT.get(),
        "verify": credential.verify,
        "cert": credential.cert,
        # Following a 302 would turn a DELETE into a GET that succeeds.
        "allow_redirects": method in ("GET", "HEAD"),
        **options,
        "headers": {**_HEADERS, **(options.get("headers") or {})},
    }
    if patient and can_resend(options):
        response = _send_patiently(method, url, options)
    else:
        response = http.request(method, url, **options)
    if response.status_code >= 300:
        raise CloudError(_explain(response), response)
    return response


def can_resend(options: http.Options) -> bool:
    return isinstance(options.get("data"), bytes | str | None) and not options.get("sink")


def _send_patiently(method: str, url: str, options: http.Options) -> http.Response:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    pauses = iter(_PAUSES_AFTER_FAULTS if method in _REPEATABLE else ())
    backoff = 0.5
    while True:
        try:
            response = http.request(method, url, **options)
        except http.ConnectionFailed as error:
            if isinstance(error, http.TLSError) or (seconds := next(pauses, None)) is None:
                raise
        else:
            if response.status_code == 429:
                seconds = max(_retry_after(response), backoff)
                backoff = min(backoff * 2, 30.0)
            elif response.status_code in (502, 503, 504) and (seconds := next(pauses, None)):
                seconds = max(_retry_after(response), seconds)
            else:
                return response
            if time.monotonic() + seconds > deadline:
                return response
        pause(seconds)


def _retry_after(response: http.Response) -> float:
    from email.utils import mktime_tz, parsedate_tz

    value = response.headers.get("retry-after", "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    date = parsedate_tz(value)
    return mktime_tz(date) - time.time() if date else 0.0


def _explain(response: http.Response) -> str:
    import html

    text = response.content[:20_000].decode(errors="replace")
    message = re.sub(r"</?[a-zA-Z][a-zA-Z0-9]*\s*/?>", " ", _message(text) or text)
    message = " ".join(html.unescape(message).split())[:1000] or response.reason
    ids = (response.headers[name] for name in _REQUEST_IDS if name in response.headers)
    request_id = next((f" (request {each})" for each in ids), "")
    return f"{response.request} answered {response.status_code}: {message}{request_id}"


def _message(value: Any) -> str:
    """The services wrap their messages in different ways; Watcher's is JSON within JSON."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError):
            return ""
    if not isinstance(value, dict):
        return ""
    for key in _MESSAGE_KEYS:
        if isinstance(value.get(key), str) and value[key]:
            return _message(value[key]) or str(value[key])
    return next(filter(None, map(_message, value.values())), "")
