"""Sends one request to a cloud, follows its redirects, and explains a refusal."""

import contextlib
import html
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec

from pacenote import __version__, atomic, http, waiting
from pacenote.settings import Setting

from . import profiling
from .credentials import Credential

HTTP_TIMEOUT = Setting(
    "DEFAULT", "openstack_client_http_timeout", 180.0, "Seconds that a service may stay silent."
)

_HEADERS = {"Accept": "application/json", "User-Agent": f"pacenote/{__version__}"}
_MESSAGE_KEYS = ("message", "faultstring", "error_message", "description", "detail")
_HARMLESS_HEADERS = frozenset({"accept", "accept-encoding", "range", "user-agent"})
_REPEATABLE = frozenset({"GET", "HEAD", "PUT", "DELETE"})
_MOST_REDIRECTS = 10

Body = Callable[[], Any] | None
"""Opens a request's data, anew for each time that it is sent."""

_is_untimed = ContextVar("is_untimed", default=False)


class CloudError(http.StatusError):
    """A service refused a request, or failed at it."""

    def accept(self) -> None:
        """Say that this answer was expected, so that its request does not count as failed."""
        if self.response is not None:
            self.response.failed = False


@contextlib.contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    """Leave the block quietly if a service answers with one of these, which is then no failure."""
    try:
        yield
    except CloudError as error:
        if error.status_code not in statuses:
            raise
        error.accept()


@contextlib.contextmanager
def untimed(timer: atomic.ActionTimerMixin) -> Iterator[None]:
    """``atomic.untimed``, for calls that are not under test, and so are sent patiently."""
    token = _is_untimed.set(True)
    try:
        with atomic.untimed(timer):
            yield
    finally:
        _is_untimed.reset(token)


def is_untimed() -> bool:
    return _is_untimed.get()


def send(
    credential: Credential,
    method: str,
    url: str,
    options: http.Options,
    *,
    patient: bool,
    body: Body = None,
) -> http.Response:
    """The answer, if it is a success.

    :param patient: wait out rate limits and passing faults, which a timed call must report
    """
    options = {
        "timeout": HTTP_TIMEOUT.get(),
        "verify": credential.verify,
        "cert": credential.cert,
        "allow_redirects": False,
        **options,
        "headers": {**_HEADERS, **profiling.headers(credential), **(options.get("headers") or {})},
    }
    patient = patient and can_resend(options)

    def attempt() -> http.Response:
        return http.request(method, url, **(options | {"data": body()} if body else options))

    for _ in range(_MOST_REDIRECTS):
        response = (
            waiting.retry(attempt, repeatable=method in _REPEATABLE) if patient else attempt()
        )
        if response.status_code < 300:
            return response
        response.failed = True  # a redirect too, unless it is followed
        location = response.headers.get("location")
        if response.status_code not in (301, 302, 303, 307, 308) or not location:
            raise CloudError(_explain(response), response)
        url, options = _redirected(method, response, location, options)
        response.failed = False
    response.failed = True
    raise http.RedirectError(f"{response.request} was redirected {_MOST_REDIRECTS} times.")


def _redirected(
    method: str, response: http.Response, location: str, options: http.Options
) -> tuple[str, http.Options]:
    """The next request. The token and the body stay on their host, and under TLS if they were."""
    try:
        old, new = urlsplit(response.url), urlsplit(url := urljoin(response.url, location))
    except ValueError:
        raise CloudError(f"{response.request} was redirected to a bad address.", response) from None
    same_host = new.hostname == old.hostname and new.scheme in (old.scheme, "https")
    options = options | {"params": None}
    if method in ("GET", "HEAD"):
        if not same_host:  # such as the store that holds an image's data
            headers = (options.get("headers") or {}).items()
            kept = {name: value for name, value in headers if name.lower() in _HARMLESS_HEADERS}
            options |= {"headers": kept, "cert": None}
        return url, options
    if response.status_code not in (307, 308):
        reason = "That status would turn it into a GET."
    elif not same_host:
        reason = "A token or a password is not sent to another host, or without TLS."
    elif not can_resend(options):
        reason = "Its data cannot be read again."
    else:
        return url, options
    raise CloudError(
        f"{response.request} answered {response.status_code}, pointing to "
        f"{new.scheme}://{new.netloc.rpartition('@')[2]}{new.path}. {reason}",
        response,
    )


def can_resend(options: http.Options) -> bool:
    return isinstance(options.get("data"), bytes | str | None) and not options.get("sink")


def _explain(response: http.Response) -> str:
    text = response.content[:20_000].decode(errors="replace")
    message = re.sub(r"</?[a-zA-Z][a-zA-Z0-9]*\s*/?>", " ", _message(text) or text)
    message = " ".join(html.unescape(message).split())[:1000] or response.reason
    request_id = f" (request {response.request_id})" if response.request_id else ""
    return f"{response.request} answered {response.status_code}: {message}{request_id}"


def _message(value: Any) -> str:
    """The services wrap their messages in different ways; Watcher's is JSON within JSON."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError):
            return ""
    if isinstance(value, list):  # the errors of Magnum and Placement
        return " ".join(filter(None, map(_message, value)))
    if not isinstance(value, dict):
        return ""
    for key in _MESSAGE_KEYS:
        if isinstance(value.get(key), str) and value[key]:
            return _message(value[key]) or str(value[key])
    return next(filter(None, map(_message, value.values())), "")
