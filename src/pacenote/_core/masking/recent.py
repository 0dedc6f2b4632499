"""The secrets that iterations handle: a row's password, or a token from a login.

An iteration only leaves a note of where they are, which is read if there is ever text to mask.
Notes are dropped once no iteration that left them can have anything more to say, so that memory
does not grow with the length of a run.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from pacenote._core.masking.index import SecretIndex

Note = tuple[Callable[[Any], Iterable[str]], Hashable]
"""A function, and the thing from which it reads secrets."""
Notes = dict[Note, None]

DROPPED: Note = tuple, ""
"""Marks a batch that the worker has let go of, for a story that still holds it."""

KEPT_BY_THREAD = 100
"""A thread or an async task keeps at least so many of its latest notes, however slow it is."""
KEPT_BY_PROCESS = 2000
"""So many more are kept for the whole process."""
_KEPT_OUTSIDE_A_LOAD = 20_000


class RecentSecrets:
    def __init__(self) -> None:
        self.in_a_load = False
        """A load says when notes may go. Otherwise they go by their number alone."""
        self._held: dict[int, list[Notes]] = {}
        self._released: deque[Notes] = deque()
        """The batches of notes that their threads no longer keep, oldest first."""
        self._droppable = 0
        self._unread: Notes = {}
        self._index = SecretIndex()
        self._count = 0
        self._limit = 2 * KEPT_BY_PROCESS

    def index(self, *, read_notes: bool = True) -> SecretIndex:
        """:param read_notes: False leaves out the notes that came since the last call"""
        if not self._count:
            return self._index
        with _lock:
            for read, source in list(self._unread) if read_notes else ():
                for secret in read(source):
                    self._index.add(secret)
                self._unread.pop((read, source), None)
            return self._index

    @property
    def unread(self) -> int:
        return len(self._unread)

    def drop_old_notes(self) -> None:
        """Only those released before the last call, whose iterations' results are masked by now."""
        if self._count > self._limit:
            self._drop(self._droppable, KEPT_BY_PROCESS)
        self._droppable = len(self._released)

    def _drop(self, batches: int, kept: int) -> None:
        with _lock:
            size = sum(map(len, list(self._released)))
            for _ in range(min(batches, len(self._released))):
                if (size := size - len(self._released[0])) < kept:
                    break
                self._released.popleft()[DROPPED] = None
            # ThreadNotes takes no lock. It writes a note to its batch before ``_unread``, and puts
            # a batch in ``_released`` before it drops it. Reading in this order misses no note.
            self._index = SecretIndex()
            self._unread.clear()
            living = [batch for held in list(self._held.values()) for batch in list(held)]
            living += list(self._released)
            for batch in living:
                self._unread.update(batch)
            self._count = sum(map(len, living))
            self._limit = 2 * self._count + KEPT_BY_PROCESS
            self._droppable = 0


class ThreadNotes:
    """The notes of one thread or async task."""

    __slots__ = ("_batches", "_recent", "latest")

    def __init__(self, recent: RecentSecrets) -> None:
        self._recent = recent
        self._batches = recent._held[id(self)] = [{}]
        self.latest: tuple[Notes, ...] = (*self._batches,)
        """The same, for a story to hold on to. Each request reads this."""

    def add(self, note: Note) -> None:
        batch, recent = self._batches[-1], self._recent
        if note in batch:
            return
        batch[note] = recent._unread[note] = None
        recent._count += 1
        if len(batch) >= KEPT_BY_THREAD:
            earlier = self._batches[:-1]
            recent._released.extend(earlier)
            self._batches[:] = self.latest = batch, {}
        if not recent.in_a_load and recent._count > recent._limit + _KEPT_OUTSIDE_A_LOAD:
            recent._drop(len(recent._released), _KEPT_OUTSIDE_A_LOAD)

    def __del__(self) -> None:
        self._recent._released.extend(self._batches)
        del self._recent._held[id(self)]


_lock = threading.RLock()


def _unlock() -> None:
    """A forked child lacks the thread that may have held the lock."""
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_unlock)
