"""Calls a resource kind, and decides when a resource is proved to be gone."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from pacenote._core import calling
from pacenote._core.masking import MASK
from pacenote._core.records.ledger import Entry, as_id, as_text
from pacenote.errors import PacenoteError, PluginError
from pacenote.ledger import LedgerStorage, ResourceKind

_LONGEST_REQUEST = 900.0
"""Seconds after which no service is still working on a create request."""


class Deleter:
    """Each method raises with the reason for which the entry must stay in the ledger."""

    def __init__(
        self, kind: type[ResourceKind], env: dict[str, Any], storage: LedgerStorage
    ) -> None:
        self.kind = kind
        self._env, self._storage = env, storage
        self._instance: ResourceKind | None = None
        self._place: str | None = None
        self._timed_out: calling.DeadlinePassed | None = None

    def check_place(self, entry: Entry) -> None:
        """Call this first, from one thread."""
        if self._timed_out:
            raise self._timed_out.with_traceback(None)  # rather than wait as long for each entry
        try:
            if self._instance is None:
                self._instance = self._call("__init__", self.kind, self._env, self._storage)
            if entry.place and self._place is None:
                self._place = as_text(self._call("place", self._instance.place), "Its place")
        except calling.DeadlinePassed as error:
            self._timed_out = error
            raise
        if entry.place and entry.place != self._place:
            raise PacenoteError(
                f"It was made on {entry.place}, but the env leads to {self._place or 'nothing'}.",
                hint="Clean up with the env or credentials that the task ran with.",
            )

    def check_unblocked(self, entry: Entry, stuck: Iterable[Entry]) -> None:
        def check() -> None:
            for other in stuck:
                if other.key != entry.key and calling.finish(self._plugin.waits_for(entry, other)):
                    raise PacenoteError(
                        f"Kept until the {other.kind} {other.name or other.id} is gone."
                    )

        if self._defines("waits_for"):
            self._call("waits_for", check)

    def delete(
        self, entry: Entry, quiet_since: float, *, ended_well: bool, name_is_shared: bool
    ) -> None:
        """Return once the resource is gone, and no request can still create it.

        :param quiet_since: when the code that made the entry had stopped
        :param ended_well: none of that code failed or was cut short
        :param name_is_shared: other entries have its name, so what is found first may be theirs
        """
        given_up_at = min(quiet_since, entry.created_at + _LONGEST_REQUEST)
        if entry.id and not entry.confirmed:
            self._wait_for_create(entry, given_up_at, ended_well)
        ids = [entry.id]
        if not entry.id:
            ids = self._poll_find(
                entry, self._settled(entry, given_up_at), to_the_end=name_is_shared
            )
        for id_ in ids:
            self._call("delete", self._plugin.delete, replace(entry, id=id_))
        if entry.confirmed is None and MASK in str(entry.data):
            raise PacenoteError(
                f"Part of its data was stored as {MASK}, so the delete may have missed it.",
                hint="See whether it is gone, then use 'task cleanup --forget'.",
            )

    def _wait_for_create(self, entry: Entry, given_up_at: float, ended_well: bool) -> None:
        """Its id was chosen in advance, so a delete could overtake the create."""
        # Even code that ended well may have caught a timeout, so find() is asked. Without find(),
        # the only safeguard is to sleep, which would delay the end of every good run.
        if ended_well and not self._defines("find"):
            return
        since = min(entry.created_at, given_up_at) if ended_well else given_up_at
        settled = self._settled(entry, since)
        if settled > time.time():
            try:
                self._poll_find(entry, settled)
            except Exception:  # a kind whose entries all have ids need not be able to find them
                time.sleep(0 if ended_well else max(settled - time.time(), 0))

    def _settled(self, entry: Entry, given_up_at: float) -> float:
        seconds = float(self._call("settle_seconds", self._plugin.settle_seconds, entry))
        if not math.isfinite(seconds):
            raise PluginError(f"The kind's settle time is {seconds}, which no cleanup can wait.")
        return given_up_at + seconds

    def _poll_find(self, entry: Entry, settled: float, *, to_the_end: bool = False) -> list[str]:
        """The ids that are found, as soon as there are any; none only after ``settled``."""
        if not self._defines("find"):
            raise PacenoteError("It never got an id, and its kind has no find() to look for it.")
        rest = 0.25
        while True:
            unsettled = settled - time.time()
            found: list[str] = self._call("find", self._find, entry)
            if unsettled <= 0 or (not to_the_end and (entry.id in found if entry.id else found)):
                return found
            time.sleep(min(rest := rest * 2, unsettled))

    def _find(self, entry: Entry) -> list[str]:
        found = calling.finish(self._plugin.find(entry))
        if found is None or isinstance(found, str | bytes):
            raise PluginError(f"find() must return a list of ids, not {found!r:.60}.")
        ids = [as_id(each, "An id that find() returned") for each in calling.iterate(found)]
        if not all(ids):  # a DELETE without an id may take the whole collection
            raise PluginError("find() returned an empty id.")
        return ids

    @property
    def _plugin(self) -> ResourceKind:
        assert self._instance is not None
        return self._instance

    def _defines(self, method: str) -> bool:
        return getattr(self.kind, method) is not getattr(ResourceKind, method)

    def _call(self, name: str, function: Callable[..., Any], *args: Any) -> Any:
        deadline = calling.LENGTHY if self.kind.LENGTHY and name == "delete" else calling.QUICK
        try:
            return calling.call(function, *args, deadline=deadline, grace=math.inf)
        except calling.DeadlinePassed as error:
            message = f"The kind's {name}() was given up on. {error.message}"
            raise calling.DeadlinePassed(message, hint=error.hint) from error
