"""The ledger's rows."""

import functools
import logging
from contextlib import AbstractContextManager

import msgspec

from pacenote import masking
from pacenote.records.ledger import Entry
from pacenote.store.database import Database, locked
from pacenote.store.encoding import UNREADABLE, decode, encode
from pacenote.store.redaction import masked_facts

LOG = logging.getLogger(__name__)


class StoredLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, entry: Entry, *, durable: bool) -> None:
        sql = (
            "INSERT INTO ledger VALUES (?, ?, ?, ?) "
            "ON CONFLICT (key) DO UPDATE SET record = excluded.record"
        )
        stored = msgspec.structs.replace(entry, data=masked_facts(entry.data))
        if msgspec.json.encode(stored.data) != msgspec.json.encode(entry.data):
            masking.collect(entry.data)  # the cleanup's errors may repeat it
            _warn_of_secret(entry.kind)
        values = (entry.key, entry.task, entry.kind, encode(stored))
        self._database.write((sql, values), durable=durable)

    def erase(self, key: str) -> None:
        self._database.write(("DELETE FROM ledger WHERE key = ?", (key,)))

    def of_task(self, uuid: str) -> list[Entry]:
        """Its open entries, oldest first, even those that are ``unreadable``."""
        return self._entries("task", uuid)

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self._entries("kind", kind) if not entry.unreadable]

    def counts(self) -> dict[str, int]:
        """How many open entries each task has, for those that have any."""
        return dict(self._database.query("SELECT task, count(*) FROM ledger GROUP BY task"))

    def exclusive(self) -> AbstractContextManager[None]:
        return locked(self._database.path.with_name("ledger.lock"))

    def _entries(self, column: str, value: str) -> list[Entry]:
        sql = f"SELECT key, task, kind, record FROM ledger WHERE {column} = ? ORDER BY rowid"
        return [_entry(*row) for row in self._database.query(sql, value)]


def _entry(key: str, task: str, kind: str, record: bytes) -> Entry:
    try:
        return decode(record, Entry)
    except UNREADABLE as error:
        return Entry(key=key, task=task, kind=kind, unreadable=str(error))


@functools.cache
def _warn_of_secret(kind: str) -> None:
    LOG.warning(
        "A ledger entry of the kind %r holds a secret, which is not stored. After a crash its "
        "cleanup will lack it, so let the kind take its credentials from the env.",
        kind,
    )
