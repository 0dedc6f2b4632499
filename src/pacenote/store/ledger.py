"""The ledger's rows."""

from contextlib import AbstractContextManager

import msgspec

from pacenote.records.ledger import Entry
from pacenote.store.database import Database, locked


class StoredLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, entry: Entry, *, durable: bool) -> None:
        sql = (
            "INSERT INTO ledger VALUES (?, ?, ?, ?) "
            "ON CONFLICT (key) DO UPDATE SET record = excluded.record"
        )
        values = (entry.key, entry.task, entry.kind, msgspec.json.encode(entry))
        self._database.write((sql, values), durable=durable)

    def erase(self, key: str) -> None:
        self._database.write(("DELETE FROM ledger WHERE key = ?", (key,)))

    def of_task(self, uuid: str) -> list[Entry]:
        return self._entries("task", uuid)

    def of_kind(self, kind: str) -> list[Entry]:
        return self._entries("kind", kind)

    def counts(self) -> dict[str, int]:
        """How many open entries each task has, for those that have any."""
        return dict(self._database.query("SELECT task, count(*) FROM ledger GROUP BY task"))

    def exclusive(self) -> AbstractContextManager[None]:
        return locked(self._database.path.with_name("ledger.lock"))

    def _entries(self, column: str, value: str) -> list[Entry]:
        sql = f"SELECT record FROM ledger WHERE {column} = ? ORDER BY rowid"
        return [msgspec.json.decode(row[0], type=Entry) for row in self._database.query(sql, value)]
