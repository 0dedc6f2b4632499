"""Responses whose body is read piece by piece, in constant memory."""

from collections import deque
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from pacenote._core.http.curl.blocking import BlockingTransfer
from pacenote._core.http.curl.transfer import FULL
from pacenote._core.http.errors import HttpError
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response

if TYPE_CHECKING:
    from pacenote._core.http.curl.event_loop import LoopTransfer

_MAX_WAITING_CHUNKS = 64  # of up to 16 KiB each

T = TypeVar("T", BlockingTransfer, "LoopTransfer")


class _Download(Response, Generic[T]):
    """Only a 2xx body is streamed. Any other is read whole, and is also in ``content``."""

    def __init__(self, transfer: T, request: Request) -> None:
        super().__init__(request, 0, b"", b"")
        self._source: T | None = transfer
        self._waiting: deque[bytes] = deque()
        transfer.start(request, self._on_chunk)

    @property
    def body_length(self) -> int | None:
        """How many bytes are still to come, if the server has said."""
        length = self.headers.get("content-length", "")
        is_encoded = "content-encoding" in self.headers or "transfer-encoding" in self.headers
        return int(length) - self.streamed if length.isdecimal() and not is_encoded else None

    def _open(self) -> T:
        if self._source is None:
            raise HttpError(f"The body of {self.request} was read after its stream was closed.")
        return self._source

    def _on_chunk(self, chunk: bytes) -> object:
        if len(self._waiting) >= _MAX_WAITING_CHUNKS:
            return FULL
        self._waiting.append(chunk)
        return None

    def _has_head(self) -> bool:
        transfer = self._open()
        return transfer.done or (
            transfer.has_success_status()
            and (bool(self._waiting) or not transfer.lines[-1].strip())
        )

    def _take_head(self) -> None:
        head = self._open().response()
        self.status_code, self._head, self.content = head.status_code, head._head, head.content
        if self.content:
            self._waiting.append(self.content)

    def _has_more(self) -> bool:
        transfer = self._open()
        if transfer.sink_is_full and not self._waiting:
            transfer.resume()
        if self._waiting or not transfer.done:
            return True
        self.timings = transfer.response().timings
        return False

    def _next_chunk(self) -> bytes:
        chunk = self._waiting.popleft()
        self.streamed += len(chunk)
        return chunk

    def detach(self) -> None:
        """End reading: the transfer is about to serve another request."""
        self._source = None


class Download(_Download[BlockingTransfer]):
    """Iterate over it for the body, or pass it as another request's ``data``."""

    def read_head(self) -> None:
        while not self._has_head():
            self._open().advance()
        self._take_head()

    def __iter__(self) -> Iterator[bytes]:
        while self._has_more():
            if self._waiting:
                yield self._next_chunk()
            else:
                self._open().advance()


class AsyncDownload(_Download["LoopTransfer"]):
    """``async for`` gives the body. It can also be another async request's ``data``."""

    def _on_chunk(self, chunk: bytes) -> object:
        self._open().wake()
        return super()._on_chunk(chunk)

    async def read_head(self) -> None:
        self._open().wake_on_header_lines(True)
        while not self._has_head():
            await self._open().advance()
        self._take_head()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self._has_more():
            if self._waiting:
                yield self._next_chunk()
            else:
                await self._open().advance()

    def detach(self) -> None:
        self._open().stop()
        self._open().wake_on_header_lines(False)
        super().detach()
