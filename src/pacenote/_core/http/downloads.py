"""Responses whose body is read piece by piece, in constant memory."""

from collections import deque
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

from pacenote._core.http.curl.blocking import BlockingTransfer
from pacenote._core.http.curl.transfer import FULL, Transfer
from pacenote._core.http.errors import HttpError
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response

if TYPE_CHECKING:
    from pacenote._core.http.curl.event_loop import LoopTransfer

_MAX_WAITING_CHUNKS = 64  # of up to 16 KiB each


class _Download(Response):
    """Only a 2xx body is streamed. Any other is read whole, and is also in ``content``."""

    def __init__(self, transfer: Transfer, request: Request) -> None:
        super().__init__(request, 0, b"", b"")
        self._source: Transfer | None = transfer
        self._waiting: deque[bytes] = deque()

    @property
    def body_length(self) -> int | None:
        """How many bytes are still to come, if the server has said."""
        length = self.headers.get("content-length", "")
        is_encoded = "content-encoding" in self.headers or "transfer-encoding" in self.headers
        return int(length) - self.streamed if length.isdecimal() and not is_encoded else None

    def _open(self) -> Transfer:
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


class Download(_Download):
    """Iterate over it for the body, or pass it as another request's ``data``."""

    def __init__(self, transfer: BlockingTransfer, request: Request) -> None:
        super().__init__(transfer, request)
        self._transfer = transfer
        transfer.start(request, self._on_chunk)
        while not self._has_head():
            transfer.advance()
        self._take_head()

    def __iter__(self) -> Iterator[bytes]:
        while self._has_more():
            if self._waiting:
                yield self._next_chunk()
            elif self._transfer.sink_is_full:
                self._transfer.resume()
            else:
                self._transfer.advance()


class AsyncDownload(_Download):
    """``async for`` gives the body. It can also be another async request's ``data``."""

    def __init__(self, transfer: "LoopTransfer", request: Request) -> None:
        super().__init__(transfer, request)
        self._transfer = transfer
        transfer.start(request, self._on_chunk)
        transfer.wake_on_header_lines(True)

    def _on_chunk(self, chunk: bytes) -> object:
        self._transfer.wake()
        return super()._on_chunk(chunk)

    async def read_head(self) -> None:
        while not self._has_head():
            await self._transfer.advance()
        self._take_head()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self._has_more():
            if self._waiting:
                yield self._next_chunk()
            elif self._transfer.sink_is_full:
                self._transfer.resume()
            else:
                await self._transfer.advance()

    def detach(self) -> None:
        super().detach()
        self._transfer.stop()
        self._transfer.wake_on_header_lines(False)
