"""Reads an answer's body: whole, into a sink, or piece by piece in constant memory."""

from collections.abc import AsyncIterator, Coroutine, Iterator
from time import perf_counter
from types import CoroutineType
from typing import TYPE_CHECKING, Any, TypeVar

from pacenote._core.http.decoding import Pieces, decoded
from pacenote._core.http.errors import HttpError, InvalidRequest, InvalidResponse
from pacenote._core.http.response import Response, Timings
from pacenote._core.http.transport import Transfer
from pacenote._core.sent_requests import KEPT_OF_A_BODY, KEPT_OF_A_DOWNLOAD

T = TypeVar("T")

MAX_CONTENT = 1 << 30
"""The largest body that is kept in memory."""
_KEPT_OF_AN_ERROR = 64 * 1024
"""Of a body that was meant for a sink, enough to say what went wrong."""


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine whose transfers have no event loop, so that its awaits simply block."""
    try:
        work.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    work.close()
    raise InvalidRequest("The request's body or sink is async.", hint="Use AsyncClient.")


def pieces_of(response: Response, transfer: Transfer, encoded: bool) -> Pieces:
    """At an empty piece, await ``transfer.advance()``."""
    pieces = _as_they_arrive(response, transfer)
    return decoded(pieces, response) if encoded else pieces


def _as_they_arrive(response: Response, transfer: Transfer) -> Pieces:
    chunks, sent = transfer.chunks, response._sent
    while True:
        if chunks:
            piece = b"".join(chunks)
            chunks.clear()
            sent.size += len(piece)
            yield piece
        elif transfer.done:
            return
        else:
            yield b""


async def read_body(response: Response, transfer: Transfer, pieces: Pieces) -> None:
    """Into the request's sink if it is a success, and otherwise into ``content``."""
    sink: Any = response.request.options.get("sink")
    if sink is not None and 200 <= response.status_code < 300:
        write = sink if callable(sink) else sink.write
        for piece in pieces:
            if piece:
                if type(written := write(piece)) is CoroutineType:
                    await written
                if (room := KEPT_OF_A_DOWNLOAD - response.streamed) > 0:
                    response._sent.body += piece[:room]
                response.streamed += len(piece)
            else:
                await transfer.advance()
        response.content = b""
        return
    if sink is None and not transfer.done:
        _refuse_declared_size(response)
    kept, size = [], 0
    for piece in pieces:
        if not piece:
            await transfer.advance()
        elif sink is None or size < _KEPT_OF_AN_ERROR:
            kept.append(piece if sink is None else piece[: _KEPT_OF_AN_ERROR - size])
            if (size := size + len(piece)) > MAX_CONTENT:
                raise _too_large(response)
    response.content = content = b"".join(kept)
    response._sent.body = content[:KEPT_OF_A_BODY]


def _refuse_declared_size(response: Response) -> None:
    headers = response.headers
    if response.status_code == 304 or "transfer-encoding" in headers:
        return
    length = headers.get("content-length", "")
    if length.isdecimal() and float(length) > MAX_CONTENT and response.request.method != "HEAD":
        raise _too_large(response)


def _too_large(response: Response) -> InvalidResponse:
    return InvalidResponse(
        f"{response.request} answered with more than {MAX_CONTENT >> 30} GiB.",
        hint="Give it a sink, or use stream().",
    )


def timings_of(transfer: Transfer, start: float, first_byte: float) -> Timings:
    return Timings(*transfer.phases(), first_byte - start, perf_counter() - start)


class _Download(Response):
    """Only a 2xx body is streamed. Any other is read whole, and is also in ``content``."""

    _source: tuple[Transfer, Pieces] | None = None
    _began = 0.0
    _closed = False

    @property
    def body_length(self) -> int | None:
        """How many bytes are still to come, if the server has said."""
        length = self.headers.get("content-length", "")
        is_encoded = "content-encoding" in self.headers or "transfer-encoding" in self.headers
        return int(length) - self.streamed if length.isdecimal() and not is_encoded else None

    if not TYPE_CHECKING:
        # Not a cached_property, whose lock would make threads wait for each other's downloads.
        def __getattr__(self, name: str) -> bytes:
            if name != "content":
                raise AttributeError(f"A {type(self).__name__} has no attribute {name!r}.")
            self.content = self._read_whole()
            return self.content

    def _read_whole(self) -> bytes:
        raise HttpError(
            f"The body of {self.request} is a stream.",
            hint="Read it with 'async for', or use request() in place of stream().",
        )

    def close(self) -> None:
        """Its connection is about to serve another request."""
        self._closed = True

    async def _next(self) -> bytes:
        """Empty at the end."""
        if self._closed:
            raise HttpError(f"The body of {self.request} was read after its stream was closed.")
        if self._source is None:
            piece, self.streamed = self.content[self.streamed :], len(self.content)
            return piece
        transfer, pieces = self._source
        try:
            for piece in pieces:
                if piece:
                    self.streamed += len(piece)
                    return piece
                await transfer.advance()
        except BaseException:
            self._closed, self._sent.status, self._sent.failed = True, 0, True
            raise
        self._sent.end = self._sent.end or perf_counter()
        if self.request.options.get("timings"):
            self.timings = self.timings or timings_of(transfer, self._began, self._sent.first_byte)
        return b""


class Download(_Download):
    """Iterate over it for the body, or pass it as another request's ``data``."""

    def _read_whole(self) -> bytes:
        if self.streamed:
            raise HttpError(f"A part of the body of {self.request} has been read already.")
        content = b"".join(self)
        self._source, self.streamed = None, 0
        return content

    def __iter__(self) -> Iterator[bytes]:
        while piece := blocking(self._next()):
            yield piece


class AsyncDownload(_Download):
    """``async for`` gives the body. It can also be another async request's ``data``."""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while piece := await self._next():
            yield piece
