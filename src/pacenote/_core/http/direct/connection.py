"""One connection, which sends request after request, and opens itself when it has to."""

import ssl
from time import perf_counter

from pacenote._core.http import errors, transport
from pacenote._core.http.bodies import Upload
from pacenote._core.http.direct.answers import AnswerReader, BadAnswer
from pacenote._core.http.direct.connecting import connect, is_orderly, reason
from pacenote._core.http.direct.sockets import WOULD_BLOCK, Outbox, Socket
from pacenote._core.http.headers import on_the_wire
from pacenote._core.http.request import Request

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

    def __init__(self, outbox: Outbox | None) -> None:
        """:param outbox: that of its event loop, if it has one"""
        super().__init__()
        self.done = self.connected = self._reusable = False
        self.closed_after_idle = 0.0
        self._outbox = outbox
        self._link: Socket | None = None
        self._message = b""
        """The request's head and any small body, until they have been handed to the socket."""
        self._upload: Upload | None = None
        self._reads = 0
        """How many reads have followed each other without a wait."""
        self._used_at = self._idle_seconds = 0.0
        self._phases = 0.0, 0.0, 0.0

    @property
    def reached(self) -> bool:
        return self._link is not None

    def start(self, request: Request, new_connection: bool) -> None:
        method, body, target = request.method, request.body, request.url[len(request.origin) :]
        self.expect(method == "HEAD")
        self._request, self._reusable = request, request.route.keep_alive
        self.done = self.connected = False
        self.closed_after_idle, self._upload = 0.0, None
        self._message = on_the_wire(f"{method} {target} HTTP/1.1\r\n{request.header_text}\r\n")
        if body:
            if isinstance(body, Upload):
                self._upload = body
            elif len(body) > _READ_SIZE:  # too large to be copied
                self._upload = Upload([body], len(body))
            else:
                self._message += body

    async def advance(self) -> None:
        request, link, now = self._request, self._link, perf_counter()
        deadline, ready = now + request.route.read_timeout, self._reads > 0
        if message := self._message:
            self._message, self._reads, self._idle_seconds = b"", 0, now - self._used_at
            if link is not None and self._idle_seconds < _LONGEST_IDLE:
                link.unsent = message
                if (waiter := link.write_and_wait(now if self._upload else deadline)) is not None:
                    await waiter
                ready = link.unsent is not message
                if not ready and _is_spent(link):
                    link = None
            else:
                link = None
            if link is None:
                self.close()
                link, self._phases = await connect(request, self._outbox)
                self._link, self.connected, link.unsent, ready = link, True, message, False
                deadline = perf_counter() + request.route.read_timeout
        assert link is not None
        timed_out = sending = False
        while True:
            if link.unsent or self._upload:
                if await self._send_more(link):
                    timed_out, deadline = False, perf_counter() + request.route.read_timeout
                sending = bool(link.unsent or self._upload)
                if self.complete and not sending:
                    self.done = True
                    return None
            if timed_out:
                raise transport.silent(request)
            if not ready and (waiter := link.wait(deadline, sending)) is not None:
                await waiter
            try:
                data = link.raw.recv(_READ_SIZE)
            except WOULD_BLOCK:
                ready, timed_out = False, perf_counter() >= deadline
                continue
            except OSError as error:
                return self._on_close(None if is_orderly(error, link) else error)
            if not data:
                return self._on_close(None)
            self._reads = (self._reads + 1) % _MOST_READS if len(data) >= _TLS_RECORD else 0
            try:
                self.feed(data)
            except BadAnswer as error:
                raise errors.InvalidResponse(f"{request} failed: the answer {error}.") from None
            if sending and self.status >= 300:  # the server has turned the body down
                link.unsent, self._upload, self._reusable, sending = b"", None, False, False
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

    async def _send_more(self, link: Socket) -> bool:
        """Returns whether anything has moved."""
        upload, moved = self._upload, False
        if upload and not link.unsent and not link.broken:
            while (chunk := upload.read(_WRITE_SIZE)) is None:
                await upload.refill()
            chunked = upload.size is None
            link.unsent = b"%x\r\n%b\r\n" % (len(chunk), bytes(chunk)) if chunked else chunk
            is_last = not chunk or (upload.spent and not chunked)
            self._upload, moved = None if is_last else upload, True
        moved |= link.write()
        if link.broken:
            self._upload, self._reusable = None, False
        return moved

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
    except WOULD_BLOCK:
        return False
    except OSError:
        pass
    return True
