"""What can go wrong with a request. No message holds a URL's credentials or its query."""

import re
from typing import TYPE_CHECKING

from pacenote.errors import PacenoteError

if TYPE_CHECKING:
    from pacenote._core.http.response import Response

_CREDENTIALS = re.compile(r"^([A-Za-z][\w+.-]*:/+)?.*@", re.DOTALL)


def printable(url: str) -> str:
    """A URL, well formed or not, without the parts that may be secret."""
    # A password typed without escapes may hold "/", "?" or "#", so cut at the last "@" first.
    address, mark, _ = _CREDENTIALS.sub(r"\1", url).partition("?")
    return address.partition("#")[0] + ("?..." if mark else "")


class HttpError(PacenoteError):
    """A request failed."""


class InvalidRequest(HttpError, ValueError):
    """The URL or an option cannot be used."""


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


class StatusError(HttpError):
    """The server answered with a status that the caller does not accept."""

    def __init__(self, message: str = "", response: "Response | None" = None) -> None:
        super().__init__(message)
        self.response = response
        self.status_code = 0 if response is None else response.status_code

    def __reduce__(self) -> tuple[object, ...]:
        # The response stays behind: it refers to the request, and so to its credentials.
        return type(self), (self.message,), {"status_code": self.status_code}
