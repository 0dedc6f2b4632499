"""Tells what the runs in one home folder have left on a lab that others use too."""

import json
import sqlite3
from contextlib import closing

from pacenote._core.store import Store

# The ledger forgets what is deleted, so a trigger keeps the ids of all that it ever held.
_TRIGGERS = "CREATE TABLE IF NOT EXISTS seen (record);" + "".join(
    f"CREATE TRIGGER IF NOT EXISTS seen_{event} AFTER {event} ON ledger"
    " BEGIN INSERT INTO seen VALUES (NEW.record); END;"
    for event in ("INSERT", "UPDATE")
)


class Footprint:
    """Make one before the runs start."""

    def __init__(self, home, cloud):
        self.cloud = cloud
        with Store(home) as store:
            self._path = store.database.path
        with closing(sqlite3.connect(self._path)) as database:
            database.executescript(_TRIGGERS)

    def entries(self, kind=None):
        """Each version of each entry that the ledger has held, as a dict."""
        found = (json.loads(record) for record in self._column("SELECT record FROM seen"))
        return [entry for entry in found if kind in (None, entry["kind"])]

    def ids(self, kind=None):
        return {entry["id"] for entry in self.entries(kind)} - {""}

    def leftovers(self, inventory=None):
        """What bears a workload's mark, was in its ledger, or belongs to its projects or users."""
        marks = [uuid[:8] for uuid in self._column("SELECT uuid FROM workloads")]
        identities = self.ids("keystone.project") | self.ids("keystone.user")
        # A short id, such as an aggregate's, proves nothing; and quotas have their project's.
        made = {
            entry["id"]
            for entry in self.entries()
            if len(entry["id"]) >= 32 and entry["id"] != entry["data"].get("project")
            if "mark" in entry["data"]
        }
        return sorted(
            item
            for item in inventory or self.cloud.inventory()
            if item.id in made or item.owner in identities or any(m in item.name for m in marks)
        )

    def _column(self, sql):
        with closing(sqlite3.connect(self._path, timeout=30)) as database:
            return [row[0] for row in database.execute(sql)]
