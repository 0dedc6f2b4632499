"""Turn ``data``, ``json`` and ``files`` into bytes, or into a stream of them."""

import io
import os
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

import msgspec

from pacenote._core.http.errors import InvalidRequest
from pacenote._core.http.headers import HeaderLines, add_headers
from pacenote._core.http.options import Fields, Options
from pacenote._core.http.urls import pairs

_CHUNK = 256 * 1024
_FIELD_NAME_ESCAPES = {ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"}


class Upload:
    """A body that is read while it is sent."""

    def __init__(self, source: Any, size: int | None = None) -> None:
        self.size = size
        self.needs_refill = False
        """Nothing can be sent until ``refill`` has been awaited."""
        self.asynchronous = isinstance(source, AsyncIterable)
        self._source = source
        self._start: int | None = None
        self._pending = memoryview(b"")
        self._taken = 0
        self._ended = False
        self._chunks: Iterator[bytes | str] = iter(())
        if hasattr(source, "body_length"):
            self.size = source.body_length
        if self.asynchronous:
            self._async_chunks: AsyncIterator[bytes] = aiter(source)
        elif hasattr(source, "read"):
            self._chunks = self._read_file()
            self._measure_file()
        else:
            self._chunks = iter(source)

    def _measure_file(self) -> None:
        file = self._source
        # Text grows when it is encoded, so its length is not known beforehand.
        if isinstance(file, io.TextIOBase) or not (hasattr(file, "seekable") and file.seekable()):
            return
        self._start = start = file.tell()
        file.seek(0, os.SEEK_END)
        self.size = max(file.tell() - start, 0)
        file.seek(start)

    def _read_file(self) -> Iterator[bytes | str]:
        while chunk := self._source.read(_CHUNK):
            yield chunk

    def rewind(self) -> bool:
        """Go back to where the source began, if it can."""
        if self._start is not None:
            self._source.seek(self._start)
            self._chunks = self._read_file()
        elif isinstance(self._source, list | tuple):
            self._chunks = iter(self._source)
        else:
            return False
        self._pending, self._taken, self._ended = memoryview(b""), 0, False
        return True

    def read(self, limit: int) -> memoryview | None:
        """The next bytes: empty at the end, None while it needs a refill."""
        # The last bytes wait until the source has ended, or a server would take the beginning
        # of a longer body for the whole.
        while not self._ended and (not self._pending or self._taken == self.size):
            if self.asynchronous:
                self.needs_refill = True
                return None
            self._accept(next(self._chunks, None))
        chunk, self._pending = self._pending[:limit], self._pending[limit:]
        return chunk

    @property
    def spent(self) -> bool:
        return self._ended and not self._pending

    async def refill(self) -> None:
        self._accept(await anext(self._async_chunks, None))
        self.needs_refill = False

    def _accept(self, chunk: bytes | str | None) -> None:
        self._ended = chunk is None
        if chunk:
            self._pending = memoryview(chunk.encode() if isinstance(chunk, str) else chunk)
            self._taken += len(self._pending)
        if self.size is None or self._taken == self.size:
            return
        if self._ended or self._taken > self.size:
            found = f"only {self._taken}" if self._ended else "more"
            raise InvalidRequest(f"The body should have {self.size} bytes, but has {found}.")


def encode_body(options: Options) -> tuple[bytes | Upload | None, str | None]:
    """The body, and the content type that it implies."""
    data: Any = options.get("data")
    if files := options.get("files"):
        return _multipart(data or {}, files)
    if not data and (value := options.get("json")) is not None:
        return msgspec.json.encode(value), "application/json"
    if data is None:
        return None, None
    if isinstance(data, str | bytes | bytearray | memoryview):
        return _as_bytes(data), None
    if isinstance(data, Mapping) or (isinstance(data, list | tuple) and not _are_chunks(data)):
        form = urlencode(pairs(data), doseq=True).encode()
        return (form, "application/x-www-form-urlencoded") if form else (None, None)
    if isinstance(data, Upload):
        return data, None
    if hasattr(data, "read") or isinstance(data, Iterable | AsyncIterable):
        return Upload(data), None
    raise InvalidRequest(
        f"data cannot be of type {type(data).__name__}.",
        hint="Give text, bytes, form fields, a file or an iterator of bytes; or use json.",
    )


def _are_chunks(items: list[Any] | tuple[Any, ...]) -> bool:
    return bool(items) and isinstance(items[0], bytes)


def _as_bytes(value: Any) -> bytes:
    return (
        bytes(value) if isinstance(value, bytes | bytearray | memoryview) else str(value).encode()
    )


def _multipart(fields: Fields, files: Fields) -> tuple[bytes, str]:
    boundary = os.urandom(16).hex()
    parts = [(_disposition(name), value) for name, value in pairs(fields)]
    for name, file in files.items() if isinstance(files, Mapping) else files:
        if not isinstance(file, list | tuple):
            file = os.path.basename(str(getattr(file, "name", name))), file
        filename, content = file[:2]
        if content is None:
            continue
        content_type = file[2] if len(file) > 2 else None
        head = _disposition(name)
        if filename is not None:
            head += f'; filename="{filename.translate(_FIELD_NAME_ESCAPES)}"'
        if content_type:
            head += f"\r\nContent-Type: {' '.join(content_type.split())}"
        if len(file) > 3 and file[3]:
            lines: HeaderLines = {}
            add_headers(lines, file[3])
            head = f"{head}\r\n{''.join(lines.values())}".removesuffix("\r\n")
        parts.append((head, content.read() if hasattr(content, "read") else content))
    body = b"".join(
        b"%b%b\r\n" % (f"--{boundary}\r\n{head}\r\n\r\n".encode(), _as_bytes(content))
        for head, content in parts
    )
    return body + f"--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"


def _disposition(name: str) -> str:
    return f'Content-Disposition: form-data; name="{name.translate(_FIELD_NAME_ESCAPES)}"'
