"""One run's open ledger entries, and the deletion of what they name."""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from msgspec.structs import replace

from pacenote._core import masking
from pacenote._core.calling import DeadlinePassed
from pacenote._core.engine.control import Control
from pacenote._core.engine.deleting import Deleter
from pacenote._core.parallel import map_parallel
from pacenote._core.records.ledger import Deleted, Entry, Leftover
from pacenote._core.store.ledger import StoredLedger
from pacenote._core.store.redaction import masked_entry
from pacenote.context import Context
from pacenote.errors import Interrupted, PacenoteError, PluginError, StoreError, describe
from pacenote.ledger import ResourceKind
from pacenote.plugin import Plugin
from pacenote.validation import platforms_of

_Author = tuple[str, int]
"""An entry's ``made_by`` and ``iteration``."""


class OpenLedger:
    """Entries are held in memory too, so that a full disk cannot stop the cleanup."""

    def __init__(
        self,
        stored: StoredLedger,
        env: dict[str, Any],
        control: Control,
        progress: Callable[[str, int, int], None],
        entries: Iterable[Entry] = (),
        scenario_of: Callable[[int], type[Plugin] | None] = lambda iteration: None,
    ) -> None:
        """:param scenario_of: gives an iteration's scenario, or for 0 the workload's"""
        self._scenario_of = scenario_of
        self._kinds: dict[tuple[str, str, str, type[Plugin] | None], type[ResourceKind]] = {}
        self._stored = stored
        self._env = env
        self._control = control
        self._progress = progress
        self._lock = threading.RLock()
        self._open = {entry.key: entry for entry in entries}
        self._by_id: dict[tuple[str, str, str], dict[_Author, set[str]]] = {}
        self._unerased: dict[str, Entry] = {}
        self._reasons: dict[str, str] = {}
        self._hung: set[str] = set()
        self._deleters: dict[type[ResourceKind], Deleter] = {}
        self._closed_to: set[str] = set()
        self._ended_well: set[str] = set()
        self._quiet_since = dict.fromkeys(self._open, time.time())

    def write(self, entry: Entry, *, durable: bool) -> None:
        with self._lock:
            if durable and entry.made_by in self._closed_to:
                raise Interrupted  # code that was given up on must not create any more
            kind = self._kind(entry.kind, entry.platform, entry.made_by, entry.iteration)
            entry = replace(entry, kind=kind.get_name(), platform=kind.get_platform())
            # The caller may be interrupted anywhere, and the cleanup works from memory. So an entry
            # gets there before it is stored, and leaves it last.
            if earlier := self._open.get(entry.key):
                if earlier.confirmed and earlier.id and entry.id not in ("", earlier.id):
                    # A create that was repeated has made two, and the first must not be lost.
                    self.write(replace(earlier, key=f"{earlier.key}/{earlier.id}"), durable=False)
                self._unindex(earlier)
                entry = replace(entry, id=entry.id or earlier.id)
            self._open[entry.key] = entry
            if entry.id:
                authors = self._by_id.setdefault((entry.kind, entry.platform, entry.id), {})
                authors.setdefault((entry.made_by, entry.iteration), set()).add(entry.key)
            try:
                self._stored.write(entry, durable=durable)
            except StoreError as error:
                self._control.store_failed(error)
                if durable:
                    self._drop(entry)
                    raise

    def erase(self, kind: str, which: str | Deleted) -> None:
        with self._lock:
            entry = self._open.get(which) if isinstance(which, str) else self._entry_of(kind, which)
            if entry:
                try:
                    self._stored.erase(entry.key)
                except StoreError as error:
                    self._control.store_failed(error)
                    self._unerased[entry.key] = entry
                self._drop(entry)

    def _entry_of(self, kind: str, deleted: Deleted) -> Entry | None:
        """The entry that is certainly the deleted resource's. Other parents may repeat its id."""
        try:
            cls = self._kind(kind, "", deleted.made_by, deleted.iteration)
        except PluginError:
            return None
        authors = self._by_id.get((cls.get_name(), cls.get_platform(), deleted.id), {})
        own = authors.get((deleted.made_by, deleted.iteration))
        if not (own or deleted.data or len(authors) == 1):
            return None
        entries = [self._open[key] for key in own or itertools.chain(*authors.values())]
        fitting = [entry for entry in entries if deleted.data.items() <= entry.data.items()]
        if len(fitting) == 1 and (own or deleted.data or not fitting[0].data):
            return fitting[0]
        return None

    def _drop(self, entry: Entry) -> None:
        self._unindex(entry)
        del self._open[entry.key]

    def _unindex(self, entry: Entry) -> None:
        authors = self._by_id.get(where := (entry.kind, entry.platform, entry.id), {})
        keys = authors.get(author := (entry.made_by, entry.iteration), set())
        keys.discard(entry.key)
        if not keys:
            authors.pop(author, None)
        if not authors:
            self._by_id.pop(where, None)

    def entries(self, kind: str) -> list[Entry]:
        name, _, platform = kind.partition("@")
        found = self._stored.of_kind(name)
        return [each for each in found if not platform or each.platform in ("", platform)]

    def _kind(
        self, name: str, platform: str, made_by: str, iteration: int = 0
    ) -> type[ResourceKind]:
        """The kind that a maker means by a name: on its platforms, or else its scenario's."""
        scenario = self._scenario_of(iteration)
        key = name, platform, made_by, scenario
        if key not in self._kinds:
            # Only an entry from an earlier release is read back without its platform.
            prefer = [["default"], list(self._env["platforms"])]
            if scenario:
                # A subclass on another platform may be running its parent's code, and the wrong
                # kind would delete the wrong thing. So the plugin's own platform is not first.
                maker = Context.get(made_by, allow_hidden=True) if made_by else None
                prefer = [platforms_of(maker), platforms_of(scenario)]
            self._kinds[key] = ResourceKind.get(name, platform or None, True, prefer=prefer)
        return self._kinds[key]

    def exclusive(self) -> AbstractContextManager[None]:
        return self._stored.exclusive()

    def close_to(self, made_by: str) -> None:
        with self._lock:  # an intent that is being written is then in the cleanup
            self._closed_to.add(made_by)

    def ended_well(self, made_by: str) -> None:
        """None of this maker's work failed or was cut short, so its requests had their answers."""
        self._ended_well.add(made_by)

    def leftovers(self) -> list[Leftover]:
        entries = self._open.copy().values()
        return [Leftover(masked_entry(each), self._reasons.get(each.key, "")) for each in entries]

    def unerased(self) -> list[Leftover]:
        """What is gone, but which the store could not be made to forget."""
        reason = f"It is deleted, but stays in the ledger. {self._control.store_error}"
        return [Leftover(masked_entry(each), reason) for each in self._unerased.values()]

    def delete_resources(self, made_by: str | None = None) -> None:
        """Delete what one maker made, or all that is left. Failures stay in the ledger."""
        chosen = [
            entry
            for entry in self._open.copy().values()
            if made_by in (None, entry.made_by) and entry.key not in self._hung
        ]
        for entry in chosen:
            self._quiet_since.setdefault(entry.key, time.time())
        # Later resources tend to depend on earlier ones.
        by_kind: dict[type[ResourceKind], list[Entry]] = {}
        for entry in reversed(chosen):
            if self._attempt(self._check, entry):
                kind = self._kind(entry.kind, entry.platform, entry.made_by)
                by_kind.setdefault(kind, []).append(entry)
        for kind in sorted(by_kind, key=lambda kind: (kind.get_order(), kind.get_fullname())):
            self._delete_kind(self._deleters[kind], by_kind[kind])
        if self._unerased:
            with self._lock, self._control.storing():
                self._stored.erase_all(self._unerased)
                self._unerased.clear()

    def _check(self, entry: Entry) -> None:
        if entry.unreadable:
            raise PacenoteError(f"Its entry in the ledger cannot be read: {entry.unreadable}.")
        kind = self._kind(entry.kind, entry.platform, entry.made_by)
        if kind not in self._deleters:
            self._deleters[kind] = Deleter(kind, self._env, self)
        self._deleters[kind].check_place(entry)

    def _delete_kind(self, deleter: Deleter, entries: list[Entry]) -> None:
        stuck = [entry for entry in self._open.copy().values() if entry.key in self._reasons]
        names = Counter(
            each.name for each in self._open.copy().values() if each.kind == entries[0].kind
        )

        def delete(entry: Entry) -> None:
            deleter.check_unblocked(entry, (each for each in stuck if each.key in self._open))
            if entry.key in self._open:
                deleter.delete(
                    entry,
                    self._quiet_since[entry.key],
                    ended_well=entry.made_by in self._ended_well,
                    name_is_shared=names[entry.name] > 1,
                )
                self.erase(entry.kind, entry.key)

        map_parallel(
            lambda entry: self._attempt(delete, entry),
            entries,
            deleter.kind.CONCURRENCY,
            lambda done, total: self._progress(f"deleting {deleter.kind.get_name()}", done, total),
        )

    def _attempt(self, action: Callable[[Entry], None], entry: Entry) -> bool:
        try:
            action(entry)
        except (Exception, SystemExit) as error:
            if isinstance(error, DeadlinePassed):
                self._hung.add(entry.key)  # a second try would take as long again
            # The first failure says the most: by a second try its service may be gone.
            self._reasons.setdefault(entry.key, masking.mask(describe(error)))
            return False
        return True
