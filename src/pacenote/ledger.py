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
from typing import Any, ClassVar, Protocol, TypeVar, runtime_checkable

from msgspec.structs import replace

from pacenote import plugin
from pacenote._core import masking
from pacenote._core.branches import Pause
from pacenote._core.naming import owner_id
from pacenote._core.records.ledger import Deleted, Entry, as_id, as_text
from pacenote._core.records.plain import plain
from pacenote.errors import PacenoteError

__all__ = ["Entry", "Ledger", "LedgerStorage", "ResourceKind", "configure"]

K = TypeVar("K", bound="type[ResourceKind]")


@plugin.base()
class ResourceKind(plugin.Plugin):
    """Knows how to find and delete one kind of thing, from a ledger entry and the env alone.

    One instance serves a whole cleanup, from several threads at once. Any method may be
    ``async def``. One that raises, or passes its deadline, leaves the entry in the ledger.
    """

    KIND = "resource kind"

    CONCURRENCY: ClassVar[int] = 20
    """How many entries of this kind are deleted at once."""

    SETTLE_SECONDS: ClassVar[float] = 5.0
    """How long a request that was given up on might still take to create the resource."""

    LENGTHY: ClassVar[bool] = False
    """Gives ``delete`` the deadline ``context_timeout``, in place of ``plugin_timeout``."""

    def __init__(self, env: Mapping[str, Any], storage: "LedgerStorage") -> None:
        self.env = env
        self.storage = storage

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
        """The ids of what was created for an entry that was not confirmed with an id.

        Return none only if the service says that there are none, and raise if it cannot be asked.
        """
        raise NotImplementedError

    def delete(self, entry: Entry) -> None:
        """Delete ``entry.id``, and return once it is gone. It may be gone already.

        Returning drops the entry for good. So raise if the service refuses or cannot be reached.
        """
        raise NotImplementedError

    def waits_for(self, entry: Entry, leftover: Entry) -> bool:
        """Whether ``entry`` must stay for as long as ``leftover`` could not be deleted."""
        return False


def configure(
    name: str, order: int = 0, platform: str = "default", hidden: bool = False
) -> Callable[[K], K]:
    """Register a resource kind. Kinds are deleted in ascending ``order``."""

    def decorate(cls: K) -> K:
        plugin.configure(name, platform, hidden)(cls)._meta_set("order", order)
        return cls

    return decorate


class LedgerWriter(Protocol):
    """The part of a ledger's storage that a worker can reach."""

    def write(self, entry: Entry, *, durable: bool) -> None:
        """Add or replace an entry. If ``durable``, return only when it would survive a crash."""

    def erase(self, kind: str, which: str | Deleted) -> None:
        """Drop the entry with that key, or the one that is certainly a deleted resource's."""


@runtime_checkable
class LedgerStorage(LedgerWriter, Protocol):
    """A ledger's storage, as the coordinator sees it."""

    def entries(self, kind: str) -> list[Entry]:
        """The open entries of one kind, of every run in the store, oldest first."""

    def exclusive(self) -> AbstractContextManager[None]:
        """Keeps other runs out, while state that they share is read and then changed."""


_writers: dict[str, LedgerWriter] = {}


@contextmanager
def opened(workload: str, writer: LedgerWriter) -> Iterator[None]:
    """Let this process write to the ledger of a workload."""
    outer = _writers.get(workload)  # a test may run an iteration within its contexts
    _writers[workload] = writer
    try:
        yield
    finally:
        del _writers[workload]
        if outer:
            _writers[workload] = outer


class Ledger:
    """The ledger as one scenario or context sees it: ``self.ledger``.

    The time that its methods take is left out of the iteration and its actions.
    """

    def __init__(self, context: Mapping[str, Any], made_by: str = "") -> None:
        self._context = context
        self._made_by = made_by

    def intend(
        self,
        kind: str,
        name: Any = "",
        *,
        id: Any = "",
        place: str = "",
        private_data: Mapping[str, Any] | None = None,
        **data: Any,
    ) -> Entry:
        """Record durably that a resource is about to be created.

        All of it is stored as given, so what holds a secret or is not plain JSON is refused.

        :param kind: the name of a :class:`ResourceKind`
        :param id: the resource's id, where the caller chooses it or already has it
        :param place: the kind's :meth:`~ResourceKind.place`
        :param private_data: plain data that may hold secrets, for a kind whose credentials are in
            no env. It is kept in a private file for as long as the task has entries
        :param data: what else the kind needs to find and delete it
        """
        with Pause(untimed=True):
            entry = Entry(
                key=os.urandom(12).hex(),
                task=self._context["task"]["uuid"],
                workload=owner_id(self._context),
                made_by=self._made_by,
                iteration=self._iteration(),
                kind=_text(kind, "kind"),
                name=_text(name, "name"),
                id=_id(id),
                confirmed=False,
                place=_text(place, "place"),
                data=_data(data),
                private_data=_private(private_data),
                created_at=time.time(),
            )
            self._writer().write(entry, durable=True)
        return entry

    async def intend_async(self, kind: str, name: Any = "", **more: Any) -> Entry:
        """:meth:`intend`, without holding up the other iterations on the event loop."""
        import asyncio

        # The hand-over to the thread is bookkeeping too, so the clock stops out here.
        with Pause(untimed=True):
            return await asyncio.get_running_loop().run_in_executor(
                None, lambda: self.intend(kind, name, **more)
            )

    def confirm(
        self,
        entry: Entry,
        id: Any = None,
        *,
        private_data: Mapping[str, Any] | None = None,
        **data: Any,
    ) -> Entry:
        """Record that the create request has answered, with the id and any more data.

        Without an id the entry keeps the one that it had, or else its kind must ``find`` it.
        """
        with Pause(untimed=True):
            entry = replace(entry, id=_id(id) or entry.id, confirmed=True)
            try:
                private = entry.private_data | _private(private_data)
                entry = replace(entry, data=entry.data | _data(data), private_data=private)
            finally:  # the resource exists, so its id is kept even if the data is refused
                self._writer().write(entry, durable=False)
        return entry

    def forget(self, entry: Entry) -> None:
        """Drop an entry whose resource is gone, or was certainly never created."""
        with Pause(untimed=True):
            self._writer().erase(entry.kind, entry.key)

    def forget_id(self, kind: str, id: Any, **data: Any) -> None:
        """Drop the entry of a resource that is gone, if it is certain which entry that is.

        An id may repeat under different parents. If in doubt the entry stays, and the cleanup
        deletes the resource once more.

        :param data: some of the entry's data, to tell it from others with that id. An entry that
            has data and was made by another iteration or context is dropped only if this is given.
        """
        with Pause(untimed=True):
            deleted = Deleted(
                id=as_id(id, "The id"),
                data=plain(data, "The data"),
                made_by=self._made_by,
                iteration=self._iteration(),
            )
            self._writer().erase(kind, deleted)

    @property
    def storage(self) -> LedgerStorage:
        """The storage behind the ledger. Only contexts can reach it."""
        if not isinstance(storage := self._writer(), LedgerStorage):
            raise PacenoteError("Only a context can read the ledger.")
        return storage

    def _iteration(self) -> int:
        number = self._context.get("iteration")
        return number if type(number) is int else 0

    def _writer(self) -> LedgerWriter:
        try:
            return _writers[owner_id(self._context)]
        except KeyError:
            raise PacenoteError("The ledger is open only while its workload runs.") from None


def _text(value: Any, field: str) -> str:
    text = as_text(value, f"The ledger entry's {field}")
    _refuse_secret(field, text)
    return text


def _id(value: Any) -> str:
    return _text(as_id(value, "The ledger entry's id"), "id")


def _data(given: dict[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = plain(given, "The ledger entry's data")
    for key, value in data.items():
        _refuse_secret(key, value)
    return data


def _private(given: Mapping[str, Any] | None) -> dict[str, Any]:
    return plain(given, "The ledger entry's private data") if given else {}


def _refuse_secret(key: str, value: Any) -> None:
    if reason := masking.holds_secret({key: value}):
        raise PacenoteError(
            f"The ledger entry's {key!r} holds a secret: {reason}. The ledger stores none.",
            hint="Record whose it is or where it is kept, and let the resource kind take its "
            "credentials from self.env. If no env has them, give them as private_data.",
        )
