"""The ledger's rows."""

import functools
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress

from msgspec.structs import replace

from pacenote._core.records.ledger import Entry, as_id
from pacenote._core.store.database import Database
from pacenote._core.store.encoding import UNREADABLE, decode, encode
from pacenote._core.store.private_data import PrivateData
from pacenote.errors import StoreError

_ERASE = "DELETE FROM ledger WHERE key = ?"


class StoredLedger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._private = PrivateData(database.folder / "private")

    def write(self, entry: Entry, *, durable: bool) -> None:
        if entry.private_data:
            with self._database.errors():
                labels = self._private.put(entry.task, entry.private_data)
            entry = replace(entry, private_data=labels)
        sql = (
            "INSERT INTO ledger VALUES (?, ?, ?, ?) "
            "ON CONFLICT (key) DO UPDATE SET record = excluded.record"
        )
        values = (entry.key, entry.task, entry.kind, encode(entry))
        self._database.write((sql, values), durable=durable)

    def erase(self, key: str) -> None:
        self._database.write((_ERASE, (key,)))

    def erase_all(self, keys: Iterable[str]) -> None:
        """Erase these or none. It takes less room than one by one, and works on a full disk."""
        self._database.remove(*((_ERASE, (key,)) for key in keys))

    def of_task(self, uuid: str) -> list[Entry]:
        """Its open entries, oldest first, even those that are ``unreadable``."""
        return self._entries("task", uuid)

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self._entries("kind", kind) if not entry.unreadable]

    def counts(self) -> dict[str, int]:
        """How many open entries each task has, for those that have any."""
        return dict(self._database.query("SELECT task, count(*) FROM ledger GROUP BY task"))

    def drop_private_data(self, is_live: Callable[[str], bool]) -> None:
        """Of each task that has ended and has no entries. What fails is left for the next time."""
        with suppress(OSError, StoreError):
            for task in self._private.tasks():
                sql = "SELECT 1 FROM ledger WHERE task = ? LIMIT 1"
                if not is_live(task) and not self._database.query(sql, task):
                    self._private.remove(task)

    def exclusive(self) -> AbstractContextManager[None]:
        return self._database.exclusive("ledger")

    def _entries(self, column: str, value: str) -> list[Entry]:
        sql = f"SELECT key, task, kind, record FROM ledger WHERE {column} = ? ORDER BY rowid"
        entries = [_entry(*row) for row in self._database.query(sql, value)]
        values_of = functools.cache(self._private.of_task)
        for entry in entries:
            for key, label in entry.private_data.items():
                entry.private_data[key] = label and values_of(entry.task).get(label)
        return entries


def _entry(key: str, task: str, kind: str, record: bytes) -> Entry:
    try:
        entry = decode(record, Entry)
    except UNREADABLE as error:
        return Entry(key=key, task=task, kind=kind, unreadable=str(error))
    return replace(entry, id=as_id(entry.id, "Its id"))  # format 1 may have "None" for an id
