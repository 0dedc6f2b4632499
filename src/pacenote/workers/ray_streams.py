"""Many byte streams as one series of batches, so that a node's workers share each Ray call."""

import os
import selectors
from typing import Protocol

Batch = list[tuple[int, bytes]]
"""Each stream's key with its next bytes. No bytes means that the stream has ended."""

OUTPUT_KEYS = (1, 2)
"""What a node's workers print, by its descriptor. Workers have the keys above these."""

_BATCH_BYTES = 4 << 20
_READ_BYTES = 256 << 10


class Readable(Protocol):
    def fileno(self) -> int: ...


class Streams:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()

    def add(self, key: int, stream: Readable) -> None:
        """Any thread may call this, even while another gathers."""
        self._selector.register(stream, selectors.EVENT_READ, key)

    def gather(self, seconds: float) -> Batch:
        """What can be read now, after waiting that long for there to be anything."""
        batch: Batch = []
        size = 0
        while size < _BATCH_BYTES and (ready := self._selector.select(0 if batch else seconds)):
            for stream, _ in ready:
                try:
                    data = os.read(stream.fd, _READ_BYTES)
                except ConnectionError:
                    data = b""
                if not data:
                    self._selector.unregister(stream.fileobj)
                batch.append((stream.data, data))
                size += len(data)
        # What a worker printed goes first: its last message may lead to the end of the run.
        return sorted(batch, key=lambda item: item[0])
