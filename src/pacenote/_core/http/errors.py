"""What can go wrong with a request. No message holds a URL's credentials or its query."""

import re

from pacenote.errors import PacenoteError

_CREDENTIALS = re.compile(r"^([A-Za-z][\w+.-]*:/+)?.*@", re.DOTALL)


def printable(url: str) -> str:
    """A URL, well formed or not, without the parts that may be secret."""
    # A password typed without escapes may hold "/", "?" or "#", so cut at the last "@" first.
    address, mark, _ = _CREDENTIALS.sub(r"\1", url).partition("?")
    return address.partition("#")[0] + ("?..." if mark else "")


class HttpError(PacenoteError):
    """A request failed."""

    may_have_arrived = True
    """False if it is certain that the server never got the request."""


class InvalidRequest(HttpError, ValueError):
    """The URL or an option cannot be used."""

    may_have_arrived = False


class ConnectionFailed(HttpError):
    """The server could not be reached, or the connection broke."""


class TLSError(ConnectionFailed):
    """The handshake failed, or a certificate was refused."""


class Timeout(HttpError):
    """Connecting took too long, or the server fell silent."""


class RedirectError(HttpError):
    """A redirect cannot be followed safely."""


class InvalidResponse(HttpError, ValueError):
    """The body is too large, or not in the expected form."""
