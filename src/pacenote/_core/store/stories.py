"""The stories of each workload, apart from its record, which listings and trends read often."""

import zlib
from collections.abc import Sequence

import msgspec

from pacenote._core.records.stories import Story
from pacenote._core.store.database import Database
from pacenote._core.store.encoding import UNREADABLE
from pacenote.errors import StoreError

_WORKLOAD_ID = "(SELECT id FROM workloads WHERE uuid = ?)"


class StoredStories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, workload: str, stories: Sequence[Story]) -> None:
        """In place of those that it had."""
        sql = f"INSERT OR REPLACE INTO stories VALUES ({_WORKLOAD_ID}, ?)"
        if stories:
            self._database.write((sql, (workload, zlib.compress(msgspec.json.encode(stories), 1))))

    def of(self, workload: str) -> list[Story]:
        # A store gets the table with the first task that is added to it.
        if not self._database.query("SELECT 1 FROM sqlite_master WHERE name = 'stories'"):
            return []
        sql = f"SELECT data FROM stories WHERE workload = {_WORKLOAD_ID}"
        for (data,) in self._database.query(sql, workload):
            try:
                return msgspec.json.decode(zlib.decompress(data), type=list[Story])
            except (*UNREADABLE, zlib.error) as error:
                raise StoreError(f"The stories of {workload} cannot be read: {error}.") from error
        return []
