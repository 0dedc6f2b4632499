"""Many byte streams as one series of chunks, so that a node's workers share each Ray call."""

import os
import selectors
import socket
import threading
from collections import deque
from typing import BinaryIO

Chunks = list[tuple[int, bytes]]
"""Each stream's key with its next bytes. No bytes means that the stream has ended."""

OUTPUT_KEYS = (1, 2)
"""What a node's workers print, by its descriptor. Workers have the keys above these."""

PIECE_BYTES = 90_000
"""Ray puts larger values in its object store, which is slower and may be written to disk."""
MOST_PIECES = 48

_GATHERED_BYTES = 1 << 20
_ITEM_OVERHEAD = 32


class Streams:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()

    def add(self, key: int, stream: socket.socket | BinaryIO) -> None:
        """Any thread may call this, even while another gathers."""
        self._selector.register(stream, selectors.EVENT_READ, key)

    def gather(self, seconds: float) -> Chunks:
        """What can be read now, after waiting that long for there to be anything."""
        chunks: Chunks = []
        size = 0
        while size < _GATHERED_BYTES and (ready := self._selector.select(0 if chunks else seconds)):
            for stream, _ in ready:
                try:
                    data = os.read(stream.fd, PIECE_BYTES - _ITEM_OVERHEAD)
                except ConnectionError:
                    data = b""
                if not data:
                    self._selector.unregister(stream.fileobj)
                chunks.append((stream.data, data))
                size += len(data)
        # What a worker printed goes first: its last message may lead to the end of the run.
        return sorted(chunks, key=lambda item: item[0])


class Outbox:
    """Holds what workers have sent between two calls, so that they need not wait for the next."""

    def __init__(self) -> None:
        self._pieces: deque[Chunks] = deque()
        self._space_left = 0
        """The bytes that the last piece can still take."""
        self._changed = threading.Condition()

    def put(self, chunks: Chunks) -> None:
        """Waits while it is full, which holds the workers back rather than letting memory grow."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._pieces) < 2 * MOST_PIECES)
            for item in chunks:
                size = len(item[1]) + _ITEM_OVERHEAD
                if not self._pieces or size > self._space_left:
                    self._pieces.append([])
                    self._space_left = PIECE_BYTES
                self._pieces[-1].append(item)
                self._space_left -= size
            self._changed.notify_all()

    def take(self, count: int, seconds: float) -> list[tuple[Chunks, int]]:
        """Exactly that many pieces, empty if need be, each with the number that still wait."""
        with self._changed:
            self._changed.wait_for(lambda: self._pieces, seconds)
            taken = [self._pieces.popleft() if self._pieces else [] for _ in range(count)]
            self._changed.notify_all()
            return [(piece, len(self._pieces)) for piece in taken]
