"""One connection, which sends request after request, and opens itself when it has to."""

import ssl
from time import perf_counter
from typing import TYPE_CHECKING

from pacenote._core.http import errors, transport
from pacenote._core.http.bodies import Upload
from pacenote._core.http.direct.answers import AnswerReader, BadAnswer
from pacenote._core.http.direct.connecting import connect, reason
from pacenote._core.http.direct.sockets import Socket
from pacenote._core.http.headers import on_the_wire
from pacenote._core.http.request import Request

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_READ_SIZE = 64 * 1024
_WRITE_SIZE = 256 * 1024
_TLS_RECORD = 16_000
"""After a read of this size, more is likely to be waiting."""
_MOST_READS = 16
"""So many in a row, before the loop's other tasks get a turn."""
_LONGEST_IDLE = 118.0
"""After two minutes, a NAT or a firewall may have forgotten the connection without a word."""


class Connection(AnswerReader):
    """A ``Transfer``."""

    _request: Request

    def __init__(self, loop: "AbstractEventLoop | None") -> None:
        super().__init__()
        self.done = self.connected = self._reusable = False
        self.closed_after_idle = 0.0
        self._loop = loop
        self._link: Socket | None = None
        self._unsent: bytes | memoryview = b""
        self._upload: Upload | None = None
        self._reads = 0
        """How many reads have followed each other without a wait."""
        self._used_at = self._idle_seconds = 0.0
        self._phases = 0.0, 0.0, 0.0

    def start(self, request: Request, new_connection: bool) -> None:
        method, body = request.method, request.body
        self.expect(method == "HEAD")
        self._request, self._reusable = request, request.route.keep_alive
        self.done = self.connected = False
        self.closed_after_idle, self._reads = 0.0, 0
        target = request.url[len(request.origin) :]
        self._unsent = head = on_the_wire(
            f"{method} {target} HTTP/1.1\r\n{request.header_text}\r\n"
        )
        self._upload = None
        if body:
            if isinstance(body, Upload):
                self._upload = body
            elif len(body) > _READ_SIZE:  # too large to be copied
                self._upload = Upload([body], len(body))
            else:
                self._unsent = head + body
        if (link := self._link) is not None:
            self._idle_seconds = idle = perf_counter() - self._used_at
            if idle > _LONGEST_IDLE or (link.has_news() and _is_spent(link)):
                self.close()

    async def advance(self) -> None:
        request, link = self._request, self._link
        if link is None:
            link, self._phases = await connect(request, self._loop)
            self._link, self.connected = link, True
        deadline = perf_counter() + request.route.read_timeout
        timed_out = False
        while True:
            sending = False
            if self._unsent or self._upload:
                if self._upload and not self._unsent:
                    await self._read_upload(self._upload)
                    timed_out, deadline = False, perf_counter() + request.route.read_timeout
                if self._write(link):
                    timed_out, deadline = False, perf_counter() + request.route.read_timeout
                sending = bool(self._unsent or self._upload)
                if self.complete and not sending:
                    self.done = True
                    return None
            if timed_out:
                raise transport.silent(request)
            if not self._reads and (waiter := link.wait(deadline, sending)) is not None:
                await waiter
            try:
                data = link.raw.recv(_READ_SIZE)
            except _WOULD_BLOCK:
                self._reads, timed_out = 0, perf_counter() >= deadline
                continue
            except OSError as error:
                return self._on_close(error)
            if not data:
                return self._on_close(None)
            self._reads = (self._reads + 1) % _MOST_READS if len(data) >= _TLS_RECORD else 0
            try:
                self.feed(data)
            except BadAnswer as error:
                raise errors.InvalidResponse(f"{request} failed: the answer {error}.") from None
            if sending and self.status >= 300:  # the server has turned the body down
                self._stop_sending()
                sending = False
            self.done = self.complete and not sending
            return None

    def phases(self) -> tuple[float, float, float]:
        return self._phases if self.connected else (0.0, 0.0, 0.0)

    def finish(self) -> bool:
        del self._request
        self._used_at = perf_counter()
        return self.done and self.keep_alive and self._reusable

    def close(self) -> None:
        self.reset()
        link, self._link = self._link, None
        if link is not None:
            link.close()

    def _stop_sending(self) -> None:
        self._unsent, self._upload, self._reusable = b"", None, False

    async def _read_upload(self, upload: Upload) -> None:
        while (chunk := upload.read(_WRITE_SIZE)) is None:
            await upload.refill()
        self._unsent = (
            chunk if upload.size is not None else b"%x\r\n%b\r\n" % (len(chunk), bytes(chunk))
        )
        if not chunk:
            self._upload = None

    def _write(self, link: Socket) -> bool:
        """As much as the socket takes. Returns whether that was anything."""
        unsent = before = self._unsent
        try:
            while unsent and (count := link.raw.send(unsent)) < len(unsent):
                unsent = memoryview(unsent)[count:]
            unsent = b""
        except _WOULD_BLOCK:
            pass
        except OSError:  # an answer may have come before the close, and reading will tell
            self._stop_sending()
            return False
        self._unsent = unsent
        return unsent is not before

    def _on_close(self, error: OSError | None) -> None:
        request = self._request
        if error is None:
            self.feed_close()
        if self.complete:
            self.done, self.keep_alive = True, False
            return
        # Under TLS 1.3 a server refuses a client's certificate only after the handshake.
        if isinstance(error, ssl.SSLError) and "alert" in reason(error):
            raise errors.TLSError(f"{request} failed: {reason(error)}.") from None
        if self.untouched:
            self.closed_after_idle = 0.0 if self.connected else self._idle_seconds
            raise transport.unanswered(request) from None
        how = f"broke ({reason(error)})" if error else "was closed"
        raise errors.ConnectionFailed(
            f"{request} failed: the connection {how} before the end of the answer."
        ) from None


def _is_spent(link: Socket) -> bool:
    """An idle connection has news if it was closed, but also if TLS has sent a ticket or a key."""
    try:
        link.raw.recv(1)
    except _WOULD_BLOCK:
        return False
    except OSError:
        pass
    return True
