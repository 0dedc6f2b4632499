"""A durable list of what a run has made, so that all of it can be deleted even after a crash.

Write the intent before the request that creates something, and the id after it::

    entry = self.ledger.intend("document", name, tenant=tenant_id)
    document = create(name)
    self.ledger.confirm(entry, document["id"])

Whatever is not forgotten by the end of the workload is deleted by its :class:`ResourceKind`.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec

from pacenote import atomic, plugin
from pacenote.errors import PacenoteError
from pacenote.naming import owner_id
from pacenote.records.ledger import Entry

__all__ = ["Entry", "Ledger", "ResourceKind", "configure"]

K = TypeVar("K", bound="type[ResourceKind]")


@plugin.base()
class ResourceKind(plugin.Plugin):
    """Knows how to find and delete one kind of thing, from a ledger entry and the env alone.

    One instance serves a whole sweep, from several threads at once.
    """

    KIND = "resource kind"

    CONCURRENCY: ClassVar[int] = 20
    """How many entries of this kind are deleted at once."""

    SETTLE_SECONDS: ClassVar[float] = 5.0
    """How long a request that was given up on might still take to create the resource."""

    def __init__(self, env: Mapping[str, Any], book: "Book") -> None:
        self.env = env
        self.book = book

    @classmethod
    def get_order(cls) -> int:
        return int(cls._meta_get("order", 0))

    def place(self) -> str:
        """What identifies the system that the env leads to.

        An entry made for another place is refused, since "not found" there would prove nothing.
        """
        return ""

    def settle_seconds(self, entry: Entry) -> float:
        """``SETTLE_SECONDS``, where that depends on the entry or on a setting."""
        return self.SETTLE_SECONDS

    def find(self, entry: Entry) -> Iterable[str]:
        """The ids of what was created for an entry that never got its id."""
        raise NotImplementedError

    def delete(self, entry: Entry) -> None:
        """Delete ``entry.id``, and return once it is gone. It may be gone already."""
        raise NotImplementedError

    def waits_for(self, entry: Entry, leftover: Entry) -> bool:
        """Whether ``entry`` must stay for as long as ``leftover`` could not be deleted."""
        return False


def configure(
    name: str, order: int = 0, platform: str = "default", hidden: bool = False
) -> Callable[[K], K]:
    """Register a resource kind. Kinds are swept in ascending ``order``."""

    def decorate(cls: K) -> K:
        plugin.configure(name, platform, hidden)(cls)._meta_set("order", order)
        return cls

    return decorate


class Pen(Protocol):
    """The part of a ledger's storage that a worker can reach."""

    def write(self, entry: Entry, *, durable: bool) -> None:
        """Add or replace an entry. If ``durable``, return only when it would survive a crash."""

    def erase(self, kind: str, key_or_id: str) -> None: ...


class Book(Pen, Protocol):
    """A ledger's storage, as the coordinator sees it."""

    def entries(self, kind: str) -> list[Entry]:
        """The open entries of one kind, of every run in the store, oldest first."""

    def exclusive(self) -> AbstractContextManager[None]:
        """Keeps other runs out, while state that they share is read and then changed."""

    def sweep(self, made_by: str) -> None: ...


_pens: dict[str, Pen] = {}


@contextmanager
def opened(workload: str, pen: Pen) -> Iterator[None]:
    """Let this process write to the ledger of a workload."""
    _pens[workload] = pen
    try:
        yield
    finally:
        del _pens[workload]


class Ledger:
    """The ledger as one scenario or context sees it: ``self.ledger``.

    The time that its methods take is left out of the iteration and its actions.
    """

    def __init__(
        self, context: Mapping[str, Any], timed: atomic.ActionTimerMixin, made_by: str = ""
    ) -> None:
        self._context = context
        self._timed = timed
        self._made_by = made_by

    def intend(
        self, kind: str, name: str = "", *, id: str = "", place: str = "", **data: Any
    ) -> Entry:
        """Record durably that a resource is about to be created.

        :param kind: the name of a :class:`ResourceKind`
        :param id: the resource's id, where the caller chooses it or already has it
        :param place: the kind's :meth:`~ResourceKind.place`
        :param data: what else the kind needs to find and delete it: plain JSON, never a secret
        """
        with atomic.untimed(self._timed):
            entry = Entry(
                key=os.urandom(12).hex(),
                task=self._context["task"]["uuid"],
                workload=owner_id(self._context),
                made_by=self._made_by,
                kind=kind,
                name=name,
                id=str(id),
                place=place,
                data=msgspec.to_builtins(data),
                created_at=time.time(),
            )
            self._pen().write(entry, durable=True)
        return entry

    async def intend_async(self, kind: str, name: str = "", **more: Any) -> Entry:
        """:meth:`intend`, without holding up the other iterations on the event loop."""
        import asyncio

        # The hand-over to the thread is bookkeeping too, so the clock stops out here.
        aside = Ledger(self._context, atomic.ActionTimerMixin(), self._made_by)
        with atomic.untimed(self._timed):
            return await asyncio.get_running_loop().run_in_executor(
                None, lambda: aside.intend(kind, name, **more)
            )

    def confirm(self, entry: Entry, id: str, **data: Any) -> Entry:
        """Add the id, and any more data, to an entry."""
        with atomic.untimed(self._timed):
            data = {**entry.data, **msgspec.to_builtins(data)}
            entry = msgspec.structs.replace(entry, id=str(id), data=data)
            self._pen().write(entry, durable=False)
        return entry

    def forget(self, entry: Entry) -> None:
        """Drop an entry whose resource is gone, or was certainly never created."""
        self.forget_id(entry.kind, entry.key)

    def forget_id(self, kind: str, id: str) -> None:
        """Drop this workload's entry for the resource with that id, if it has one."""
        with atomic.untimed(self._timed):
            self._pen().erase(kind, str(id))

    @property
    def book(self) -> Book:
        """The storage behind the ledger. Only contexts can reach it."""
        pen: Any = self._pen()
        if not hasattr(pen, "sweep"):
            raise PacenoteError("Only a context can read or sweep the ledger.")
        book: Book = pen
        return book

    def sweep(self) -> None:
        """Delete what this context has made now, rather than after its ``cleanup()``."""
        self.book.sweep(self._made_by)

    def _pen(self) -> Pen:
        try:
            return _pens[owner_id(self._context)]
        except KeyError:
            raise PacenoteError("The ledger is open only while its workload runs.") from None
