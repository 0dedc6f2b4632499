"""What a server answered. Headers are parsed only when someone reads them."""

import re
from typing import Any, Self, TypeVar, overload

import msgspec

from pacenote._core.http.errors import HttpError, InvalidResponse
from pacenote._core.http.headers import Headers, received
from pacenote._core.http.request import Request
from pacenote._core.sent_requests import SentRequest, request_id_in

T = TypeVar("T")

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_CHARSET = re.compile(r"""charset=["']?([\w.:-]+)""", re.IGNORECASE)
_FOLD = re.compile(r"\r?\n[ \t]+")


class Timings(msgspec.Struct, frozen=True):
    """Seconds from the start of the last request of a redirect chain."""

    dns: float
    connect: float
    """0 on a reused connection."""
    tls: float
    """0 on a reused connection, and without TLS."""
    first_byte: float
    total: float


class Response:
    status_code: int
    content: bytes
    """The body, decompressed. Empty if it went to a sink."""
    streamed = 0
    """How many bytes went to the sink."""
    timings: Timings | None = None
    """Filled if the request had ``timings=True``."""
    history: tuple["Response", ...] = ()
    """The redirects that led here."""
    _headers: Headers | None = None

    def __init__(self, request: Request, status_code: int, head: str, sent: SentRequest) -> None:
        self.request = request
        self.status_code = status_code
        self._head = head
        self._sent = sent

    def __repr__(self) -> str:
        return f"<Response {self.status_code} to {self.request}>"

    def __bool__(self) -> bool:
        """As in ``requests``, so that a ported ``assert response`` still fails on an error."""
        return self.ok

    @property
    def url(self) -> str:
        """Where the answer came from, after redirects, without credentials."""
        return self.request.url

    @property
    def ok(self) -> bool:
        return self.status_code < 400

    @property
    def failed(self) -> bool:
        """Whether the results count the request as failed: from 400 up, unless you set this."""
        return self._sent.failed

    @failed.setter
    def failed(self, failed: bool) -> None:
        self._sent.failed = bool(failed)

    @property
    def http_version(self) -> str:
        """Such as "1.1" or "2"."""
        return self._head.partition(" ")[0].removeprefix("HTTP/")

    @property
    def reason(self) -> str:
        return "".join(self._head_lines()[0].split(maxsplit=2)[2:]).strip()

    @property
    def headers(self) -> Headers:
        if self._headers is None:
            self._headers = Headers(self._head_lines()[1:])
        return self._headers

    @property
    def request_id(self) -> str:
        """From ``X-Request-Id`` or a header like it; "" if there is none."""
        return request_id_in(self._head)

    def _head_lines(self) -> list[str]:
        return _FOLD.sub(" ", self._head).split("\n")

    @property
    def cookies(self) -> dict[str, str]:
        """The cookies that this response sets."""
        fields = (line.partition(";")[0] for line in self.headers.get_all("set-cookie"))
        parts = (field.partition("=") for field in fields)
        return {
            received(name.strip(" \t")): received(value.strip(" \t"))
            for name, has, value in parts
            if name and has
        }

    @property
    def text(self) -> str:
        """The body in the charset that the server names, or else UTF-8."""
        return self._decoded("replace")

    def _decoded(self, errors: str) -> str:
        named = _CHARSET.search(self.headers.get("content-type", ""))
        try:
            text = self.content.decode(named[1] if named else "utf-8", errors)
        except UnicodeDecodeError:
            raise
        except (LookupError, UnicodeError):  # it names no charset that Python knows
            text = self.content.decode("utf-8", errors)
        return text.removeprefix("\ufeff")

    @overload
    def json(self) -> Any: ...
    @overload
    def json(self, type: type[T]) -> T: ...
    def json(self, type: Any = Any) -> Any:
        """The body as JSON. With a ``msgspec`` type, only that type's fields are decoded."""
        try:
            try:
                return msgspec.json.decode(self.content, type=type)
            except (msgspec.DecodeError, UnicodeDecodeError):
                # It may have a BOM, or be in the charset that the server names.
                return msgspec.json.decode(self._decoded("strict"), type=type)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InvalidResponse(
                f"{self.request} answered {self.status_code} without the expected JSON: {error}."
            ) from error

    def raise_for_status(self) -> Self:
        """Raise ``StatusError`` for a status of 400 or above."""
        if self.status_code >= 400:
            status = f"{self.status_code} {self.reason}".rstrip()
            raise StatusError(f"{self.request} answered {status}.", self)
        return self


def is_followed(response: Response) -> bool:
    return bool(
        response.status_code in _REDIRECTS
        and response.request.options.get("allow_redirects", True)
        and response.headers.get("location")
    )


class StatusError(HttpError):
    """The server answered with a status that the caller does not accept."""

    def __init__(self, message: str = "", response: Response | None = None) -> None:
        super().__init__(message)
        self.response = response
        self.status_code = 0 if response is None else response.status_code

    def __reduce__(self) -> tuple[object, ...]:
        # The response stays behind: it refers to the request, and so to its credentials.
        return type(self), (self.message,), {"status_code": self.status_code}
