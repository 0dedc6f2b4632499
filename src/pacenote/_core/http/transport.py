"""What a transport does: it sends a request's bytes, and gives those of the answer."""

import errno
import os
import socket
from typing import Protocol

from pacenote._core.http import errors
from pacenote._core.http.request import Request

MAX_HEAD = 1 << 20


class Transfer(Protocol):
    """Carries one request after another to one server, and keeps its connection between them.

    Without an event loop, its awaits simply block.
    """

    status: int
    """0 until the head of the final answer has arrived."""
    head: bytes
    chunks: list[bytes]
    """The body so far, without chunk framing but still in its coding. The reader empties it."""
    done: bool
    connected: bool
    """It has opened a connection for this request."""
    closed_after_idle: float
    """If a kept connection closed with no answer: the seconds for which it had been idle."""

    @property
    def reached(self) -> bool:
        """It has come as far as sending this request."""

    def start(self, request: Request, new_connection: bool) -> None: ...

    async def advance(self) -> None:
        """Wait until more of the answer has arrived. Raises if the request fails."""

    def phases(self) -> tuple[float, float, float]:
        """The seconds until the name was found, the connection made and TLS set up."""

    def finish(self) -> bool:
        """End the request, done or not. Returns whether the transfer can carry another."""

    def close(self) -> None: ...


def unanswered(request: Request) -> errors.HttpError:
    return errors.ConnectionFailed(
        f"{request} failed: the server closed the connection without an answer. "
        "It may have acted on the request, which was not sent again."
    )


def silent(request: Request) -> errors.HttpError:
    return errors.Timeout(f"{request} timed out: no answer for {request.route.read_timeout:g} s.")


def untrusted(request: Request, detail: str) -> errors.HttpError:
    return errors.TLSError(
        f"{request} failed: {detail}.",
        hint="If the server has a private CA, give that CA's certificate as verify.",
    )


def local_shortage(request: Request, number: int | None) -> errors.HttpError | None:
    """The error of a connection that failed for want of a port or descriptor on this machine."""
    try:
        if number in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS):
            raise OSError(number, os.strerror(number))
        # Libraries do not always keep that number, and the one for ports has other causes too.
        with socket.socket() as trial:
            if number == errno.EADDRNOTAVAIL:
                trial.bind(("127.0.0.1", 0))
    except OSError as error:
        lacks_port = error.errno == errno.EADDRINUSE
        cause = OSError(number, "No local port is free") if lacks_port else error
        failure = errors.ConnectionFailed(f"{request} failed on this machine: {cause.strerror}.")
        failure.__cause__ = cause
        return failure
    return None
