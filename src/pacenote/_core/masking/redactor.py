"""What one run knows of its secrets, and which run a thread works for."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import NamedTuple, TypeVar

from pacenote._core.masking.index import SecretIndex
from pacenote._core.masking.recent import Notes, RecentSecrets, ThreadNotes

T = TypeVar("T", bound=Hashable)

REGISTERED_IN_A_LOAD = 10_000
"""This many values that iterations register last for the run. Further ones become notes."""


class WorkerSecrets(NamedTuple):
    """What a worker is told."""

    secrets: tuple[str, ...]
    declared: tuple[tuple[str, str], ...]
    not_secret: tuple[tuple[str, str], ...]


class Redactor:
    def __init__(self) -> None:
        self.lasting = SecretIndex()
        self.recent = RecentSecrets()
        self.declared: set[tuple[str, str]] = set()
        """The keys and values that a schema has declared to be secrets."""
        self.not_secret: set[tuple[str, str]] = set()
        """The keys and values that a schema has declared to be no secrets."""
        self.names: set[str] = set()
        """Some names that were masked before, and so cannot hold a secret that is newer."""
        self.places_left = math.inf
        """How many more registered values may last for the run."""
        self.ended = False


Redactors = tuple[Redactor, ...]

PROCESS = Redactor()
"""For what is outside any run, and for a command or a worker, which serves only one."""
_PROCESS_ALONE = (PROCESS,)

_own: ContextVar[Redactors] = ContextVar("the run's redactor", default=())
_thread_notes: ContextVar[tuple[Redactors, list[ThreadNotes]]] = ContextVar(
    "notes", default=((), [])
)
_running: Redactors = ()
_running_lock = Lock()


def current() -> Redactors:
    """The redactors that a new secret goes to.

    A thread that a plugin started has no context, and may work for any run that is under way.
    """
    own = _own.get()
    return own if own and not own[0].ended else _running or _PROCESS_ALONE


def for_masking() -> Redactors:
    """The redactors whose secrets a text may hold. A thread may outlive its run, and print."""
    if (own := current()) is _PROCESS_ALONE and not _own.get():
        return own
    return tuple(dict.fromkeys((*own, *_own.get(), PROCESS)))


def note(read: Callable[[T], Iterable[str]], source: T) -> None:
    """Mask the secrets that ``read(source)`` gives, in what this iteration reports.

    It is cheap, because ``read`` is called only once there is text to mask.
    """
    redactors, all_notes = _thread_notes.get()
    if redactors is not current():
        redactors = current()
        all_notes = [ThreadNotes(each.recent) for each in redactors]
        _thread_notes.set((redactors, all_notes))
    for notes in all_notes:
        notes.add((read, source))


def latest_notes() -> tuple[Notes, ...]:
    """Those of this thread or async task, for ``Masker.knowing`` to read after they are dropped."""
    _, all_notes = _thread_notes.get()
    return all_notes[0].latest if all_notes else ()


@contextmanager
def new_run() -> Iterator[None]:
    """Give the block a redactor of its own, unless it is part of a run that has one."""
    global _running
    if (own := _own.get()) and not own[0].ended:
        yield
        return
    redactor = Redactor()
    with _running_lock:
        _running = (*_running, redactor)
    own_token, notes_token = _own.set((redactor,)), _thread_notes.set(((), []))
    try:
        yield
    finally:
        _own.reset(own_token)
        _thread_notes.reset(notes_token)
        redactor.ended = True
        with _running_lock:
            _running = tuple(each for each in _running if each is not redactor)


@contextmanager
def whole_process() -> Iterator[None]:
    """What the block registers, also through a run, stays a secret until the process ends."""
    token = _own.set(_PROCESS_ALONE)
    try:
        yield
    finally:
        _own.reset(token)
