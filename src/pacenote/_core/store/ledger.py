"""The ledger's rows."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from msgspec.structs import replace

from pacenote._core.records.ledger import Entry, as_id
from pacenote._core.store.database import Database
from pacenote._core.store.encoding import UNREADABLE, decode, encode

_ERASE = "DELETE FROM ledger WHERE key = ?"


class StoredLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, entry: Entry, *, durable: bool) -> None:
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

    def exclusive(self) -> AbstractContextManager[None]:
        return self._database.exclusive("ledger")

    def _entries(self, column: str, value: str) -> list[Entry]:
        sql = f"SELECT key, task, kind, record FROM ledger WHERE {column} = ? ORDER BY rowid"
        return [_entry(*row) for row in self._database.query(sql, value)]


def _entry(key: str, task: str, kind: str, record: bytes) -> Entry:
    try:
        entry = decode(record, Entry)
    except UNREADABLE as error:
        return Entry(key=key, task=task, kind=kind, unreadable=str(error))
    return replace(entry, id=as_id(entry.id, "Its id"))  # format 1 may have "None" for an id
