"""One run's open ledger entries, and the sweep that deletes what they name."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from msgspec.structs import replace

from pacenote import masking
from pacenote.calling import finish
from pacenote.engine.control import Control
from pacenote.errors import Interrupted, PacenoteError, StoreError, describe
from pacenote.ledger import ResourceKind
from pacenote.parallel import map_parallel
from pacenote.records.ledger import Entry, Leftover
from pacenote.store.ledger import StoredLedger
from pacenote.store.redaction import masked_entry

_LONGEST_REQUEST = 900.0
"""Seconds after which no service is still working on a create request."""


class Book:
    """Entries are held in memory too, so that a full disk cannot stop the cleanup."""

    def __init__(
        self,
        stored: StoredLedger,
        env: dict[str, Any],
        control: Control,
        progress: Callable[[str, int, int], None],
        entries: Iterable[Entry] = (),
    ) -> None:
        self._stored = stored
        self._env = env
        self._control = control
        self._progress = progress
        self._lock = threading.RLock()
        self._open = {entry.key: entry for entry in entries}
        self._keys = {(entry.kind, entry.id): entry.key for entry in self._open.values()}
        self._reasons: dict[str, str] = {}
        self._kinds: dict[str, ResourceKind] = {}
        self._closed_to: set[str] = set()
        self._quiet_since: dict[str, float] = {}

    def write(self, entry: Entry, *, durable: bool) -> None:
        with self._lock:
            if durable:
                if entry.made_by in self._closed_to:
                    raise Interrupted  # code that was given up on must not create any more
                ResourceKind.get(entry.kind, allow_hidden=True)
            # The caller may be interrupted anywhere, and the sweep works from memory. So an entry
            # gets there before it is stored, and leaves it last.
            self._open[entry.key] = entry
            if entry.id:
                self._keys[entry.kind, entry.id] = entry.key
            try:
                self._stored.write(entry, durable=durable)
            except StoreError as error:
                self._control.store_failed(error)
                if durable:
                    self._drop(entry)
                    raise

    def erase(self, kind: str, key_or_id: str) -> None:
        with self._lock:
            if entry := self._open.get(self._keys.get((kind, key_or_id), key_or_id)):
                with self._control.storing():
                    self._stored.erase(entry.key)
                self._drop(entry)

    def _drop(self, entry: Entry) -> None:
        del self._open[entry.key]
        self._keys.pop((entry.kind, entry.id), None)

    def entries(self, kind: str) -> list[Entry]:
        return self._stored.of_kind(kind)

    def exclusive(self) -> AbstractContextManager[None]:
        return self._stored.exclusive()

    def close_to(self, made_by: str) -> None:
        with self._lock:  # an intent that is being written is then in the sweep
            self._closed_to.add(made_by)

    def leftovers(self) -> list[Leftover]:
        entries = self._open.copy().values()
        return [Leftover(masked_entry(each), self._reasons.get(each.key, "")) for each in entries]

    def sweep(self, made_by: str | None = None) -> None:
        """Delete what one maker made, or all that is left. Failures stay in the ledger."""
        chosen = [entry for entry in self._open.copy().values() if made_by in (None, entry.made_by)]
        for entry in chosen:
            self._quiet_since.setdefault(entry.made_by, time.time())
        # Later resources tend to depend on earlier ones.
        usable = [entry for entry in reversed(chosen) if self._attempt(self._check_place, entry)]
        usable.sort(key=lambda entry: (self._kinds[entry.kind].get_order(), entry.kind))
        for name, entries in itertools.groupby(usable, key=lambda entry: entry.kind):
            self._sweep_kind(self._kinds[name], list(entries))

    def _sweep_kind(self, kind: ResourceKind, entries: list[Entry]) -> None:
        stuck = [entry for entry in self._open.copy().values() if entry.key in self._reasons]

        def delete(entry: Entry) -> None:
            for other in stuck:
                if (
                    other.key != entry.key
                    and other.key in self._open
                    and kind.waits_for(entry, other)
                ):
                    raise PacenoteError(
                        f"Kept until the {other.kind} {other.name or other.id} is gone."
                    )
            if entry.key in self._open:
                for id_ in [entry.id] if entry.id else self._find(kind, entry):
                    finish(kind.delete(replace(entry, id=id_)))  # type: ignore[func-returns-value]
                self.erase(entry.kind, entry.key)

        map_parallel(
            lambda entry: self._attempt(delete, entry),
            entries,
            kind.CONCURRENCY,
            lambda done, total: self._progress(f"deleting {kind.get_name()}", done, total),
        )

    def _find(self, kind: ResourceKind, entry: Entry) -> list[str]:
        """A request that was given up on may still be at work, so "none" needs time to be sure."""
        given_up_at = min(self._quiet_since[entry.made_by], entry.created_at + _LONGEST_REQUEST)
        rest = 0.25
        while True:
            unsettled = given_up_at + kind.settle_seconds(entry) - time.time()
            found = list(finish(kind.find(entry)))
            if found or unsettled <= 0:
                return found
            time.sleep(min(rest := rest * 2, unsettled))

    def _attempt(self, action: Callable[[Entry], None], entry: Entry) -> bool:
        try:
            action(entry)
        except (Exception, SystemExit) as error:
            # The first failure is the telling one: by a second try its service may be gone.
            self._reasons.setdefault(entry.key, masking.mask(describe(error)))
            return False
        return True

    def _check_place(self, entry: Entry) -> None:
        if entry.unreadable:
            raise PacenoteError(f"Its entry in the ledger cannot be read: {entry.unreadable}.")
        if entry.kind not in self._kinds:
            cls = ResourceKind.get(entry.kind, allow_hidden=True)
            self._kinds[entry.kind] = cls(self._env, self)
        if entry.place and entry.place != (place := self._kinds[entry.kind].place()):
            raise PacenoteError(
                f"It was made on {entry.place}, but the env leads to {place or 'nothing'}.",
                hint="Clean up with the env or credentials that the task ran with.",
            )
