"""Opens a connection to one of a server's addresses, with TLS if it is to have it."""

import errno
import os
import socket
import ssl
from time import perf_counter

from pacenote._core.http import errors
from pacenote._core.http.addresses import Addresses, addresses_for
from pacenote._core.http.direct.sockets import LoopSocket, Outbox, Socket
from pacenote._core.http.request import Request
from pacenote._core.http.tls import Tls, context_for
from pacenote._core.http.transport import local_shortage, untrusted

_HEAD_START = 0.25
"""After this many seconds, the next address is tried beside one that has not answered."""
_GLANCE = 0.005
"""How often the earlier of several attempts are looked at."""


async def connect(
    request: Request, outbox: Outbox | None
) -> tuple[Socket, tuple[float, float, float]]:
    """The socket, and the seconds until each phase had ended."""
    start, tls = perf_counter(), request.route.server.tls
    deadline = start + request.route.connect_timeout
    addresses = await addresses_for(request, deadline, outbox.loop if outbox else None)
    found = perf_counter() - start
    link = await _first_to_answer(request, addresses, deadline, outbox)
    connected = perf_counter() - start
    if tls is None:
        return link, (found, connected, 0.0)
    try:
        await _shake_hands(request, link, tls, deadline)
    except BaseException:
        link.close()
        raise
    return link, (found, connected, perf_counter() - start)


async def _first_to_answer(
    request: Request, addresses: Addresses, deadline: float, outbox: Outbox | None
) -> Socket:
    server, untried = request.route.server, addresses.in_turn()
    attempts: dict[Socket, str] = {}
    next_at, numbers = 0.0, []
    try:
        while untried or attempts:
            if untried and (not attempts or perf_counter() >= next_at):
                address, next_at = untried.pop(0), perf_counter() + _HEAD_START
                try:
                    attempts[_begin(address, server.port, outbox)] = address
                except OSError as error:
                    numbers.append(error.errno or 0)
                    addresses.note(address, working=False)
                    continue
            else:
                if perf_counter() >= deadline:
                    raise _too_slow(request, "no connection")
                until = min(deadline, next_at) if untried else deadline
                if len(attempts) > 1:
                    until = min(until, perf_counter() + _GLANCE)
                if (waiter := next(reversed(attempts)).wait(until, True)) is not None:
                    await waiter
            for link in [each for each in attempts if each.is_writable()]:
                number = link.raw.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
                addresses.note(attempts.pop(link), working=not number)
                if not number:
                    for address in attempts.values():
                        addresses.note_slow(address)
                    return link
                numbers.append(number)
                link.close()
    finally:
        for link in attempts:
            link.close()
    raise local_shortage(request, numbers[0]) or errors.ConnectionFailed(
        f"{request} failed: cannot connect to {server}: {os.strerror(numbers[0])}."
    )


def _begin(address: str, port: int, outbox: Outbox | None) -> Socket:
    raw = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        raw.setblocking(False)
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if (number := raw.connect_ex((address, port))) not in (0, errno.EINPROGRESS):
            raise OSError(number, os.strerror(number))
        return Socket(raw) if outbox is None else LoopSocket(raw, outbox)
    except BaseException:
        raw.close()
        raise


async def _shake_hands(request: Request, link: Socket, tls: Tls, deadline: float) -> None:
    try:
        name = request.route.server.host.removesuffix(".")
        link.raw = secure = context_for(tls).wrap_socket(
            link.raw,
            server_hostname=name,
            do_handshake_on_connect=False,
            suppress_ragged_eofs=False,
        )
        while True:
            try:
                return secure.do_handshake()
            except (ssl.SSLWantReadError, ssl.SSLWantWriteError) as wish:
                writing = isinstance(wish, ssl.SSLWantWriteError)
            if perf_counter() >= deadline:
                raise _too_slow(request, "no TLS handshake")
            if (waiter := link.wait(deadline, writing)) is not None:
                await waiter
    except ssl.SSLCertVerificationError as error:
        detail = f"its certificate was refused: {error.verify_message.rstrip('.')}"
        raise local_shortage(request, None) or untrusted(request, detail) from None
    except (OSError, UnicodeError) as error:
        raise errors.TLSError(f"{request} failed in its TLS handshake: {reason(error)}.") from None


def is_orderly(error: OSError, link: Socket) -> bool:
    """Many servers close without ending TLS first, and before 3.13 Python reports a reset alike."""
    if not isinstance(error, ssl.SSLEOFError):
        return False
    try:  # OpenSSL 3 names the close; with older ones, only a reset leaves no peer
        return "unexpected eof" in reason(error) or bool(link.raw.getpeername())
    except OSError:
        return False


def reason(error: Exception) -> str:
    """In words, without OpenSSL's line numbers."""
    if isinstance(error, ssl.SSLError) and (code := getattr(error, "reason", None)):
        return str(code).lower().replace("_", " ")
    return getattr(error, "strerror", None) or str(error)


def _too_slow(request: Request, what: str) -> errors.Timeout:
    route = request.route
    return errors.Timeout(
        f"{request} timed out: {what} with {route.server} within {route.connect_timeout:g} s."
    )
