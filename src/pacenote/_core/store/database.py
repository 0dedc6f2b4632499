"""The SQLite file: its tables, its format version, and errors that users can act on."""

import fcntl
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from pacenote._core.store.disk import Reserve, require_local
from pacenote._core.store.location import Location
from pacenote.errors import StoreError

FORMAT = 2
"""Format 2 lets a batch hold requests, and a column hold one value for all of its rows."""

Statement = tuple[str, Sequence[Any]]

_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
_TURN_SECONDS = 0.05
_PAUSE_SECONDS = 0.03
"""SQLite has no queue of writers. One that has waited for a turn's length tries every 25 ms."""
_ROOM_FOR_A_ROW = 2**17
"""More than deleting a small task adds to the log."""

# Records are JSON (see records/), with columns only for what is searched or changed alone.
_TABLES = (
    "CREATE TABLE tasks (uuid TEXT PRIMARY KEY, status TEXT NOT NULL, record BLOB NOT NULL)",
    """CREATE TABLE workloads (
        id INTEGER PRIMARY KEY, uuid TEXT UNIQUE NOT NULL, record BLOB NOT NULL,
        task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE)""",
    "CREATE INDEX workloads_by_task ON workloads (task)",
    """CREATE TABLE batches (
        id INTEGER PRIMARY KEY, workload INTEGER NOT NULL REFERENCES workloads ON DELETE CASCADE,
        step INTEGER NOT NULL, count INTEGER NOT NULL, data BLOB NOT NULL)""",
    "CREATE INDEX batches_by_workload ON batches (workload, step, count)",
    """CREATE TABLE tracebacks (
        workload INTEGER NOT NULL REFERENCES workloads ON DELETE CASCADE,
        number INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (workload, number))""",
    """CREATE TABLE ledger (
        key TEXT PRIMARY KEY, task TEXT NOT NULL REFERENCES tasks, kind TEXT NOT NULL,
        record BLOB NOT NULL)""",
    "CREATE INDEX ledger_by_task ON ledger (task)",
)

CREATED_AT = (
    "CASE WHEN json_valid(CAST(record AS TEXT)) "
    "THEN json_extract(CAST(record AS TEXT), '$.created_at') END"
)
"""A task's start, in SQL. It is NULL where the record is damaged."""
# Queries only get faster by it, and SQLite keeps it right whichever version of ours writes.
_TASKS_BY_TIME = f"CREATE INDEX IF NOT EXISTS tasks_by_time ON tasks ({CREATED_AT})"
_STORIES = """CREATE TABLE IF NOT EXISTS stories (
    workload INTEGER PRIMARY KEY REFERENCES workloads ON DELETE CASCADE, data BLOB NOT NULL)"""


class Database:
    """One connection, which any thread may use."""

    def __init__(self, location: Location) -> None:
        path = location.file
        self.path, self.folder, self._chosen_by = location
        self._lock = threading.RLock()
        self._durable: bool | None = None
        self.reserve = Reserve(self.folder / "reserve")
        require_local(path, self._chosen_by)
        with self.errors():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():  # closing any descriptor of an open database drops its locks
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path, timeout=60, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA foreign_keys = ON")
            # Some builds overwrite what is deleted, which takes as much room again in the log.
            self._connection.execute("PRAGMA secure_delete = FAST")
            self._even_if_full(self._open)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self._lock, self.errors():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def rows(self, sql: str, *values: Any) -> Iterator[Iterator[Any]]:
        """``query`` for a reader that may stop early."""
        with self._lock, self.errors(), closing(self._connection.execute(sql, values)) as cursor:
            yield cursor

    def write(self, *statements: Statement, durable: bool = False) -> None:
        """Commit all of the statements or none.

        Any commit survives the death of the process; a durable one survives a power cut too.
        """
        with self._lock, self.errors():
            self._commit(statements, durable)

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        """Take turns with the other processes that use this store and ask for this name."""
        return locked(self.folder / f"{name}.lock")

    def upgrade(self) -> None:
        """Call this before writing a batch. Until then, an older Pacenote can share the store.

        Whatever format 1 holds is valid in format 2, so this rewrites no record.
        """
        with self._lock, self.errors():
            if self._format() < FORMAT:
                self._commit([(f"PRAGMA user_version = {FORMAT}", ())], durable=True)
            self._commit([(_TASKS_BY_TIME, ()), (_STORIES, ())], durable=False)

    def remove(self, *statements: Statement) -> None:
        """``write`` for statements that delete, which may use the reserve on a full disk."""
        with self._lock, self.errors():
            self._even_if_full(lambda: self._commit(statements, durable=False))

    def remove_each(self, sql: str, keys: Sequence[str]) -> None:
        """``remove`` and ``shrink`` for any number of rows, in turns that let others write."""
        done = 0

        def take_turn() -> None:
            nonlocal done
            most = max(shutil.disk_usage(self.path).free // _ROOM_FOR_A_ROW, 1)
            with self._connection as connection:
                connection.execute("BEGIN IMMEDIATE")
                end = time.monotonic() + _TURN_SECONDS
                for position in range(done, min(done + most, len(keys))):
                    connection.execute(sql, (keys[position],))
                    if time.monotonic() > end:
                        break
            done = position + 1

        while done < len(keys):
            if done:
                time.sleep(_PAUSE_SECONDS)
            with self._lock, self.errors():
                self._even_if_full(take_turn)
            self.shrink()

    def size(self) -> int:
        """The bytes that the file takes once its log is emptied."""
        sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.query(sql)[0][0])

    def shrink(self) -> None:
        """Give the room of what was deleted back to the disk, as far as that can be done."""
        with self._lock, suppress(sqlite3.Error, OSError, StoreError):
            run = self._connection.executescript  # execute() would not run these pragmas to the end
            self._even_if_full(lambda: run("PRAGMA incremental_vacuum"))
            # Emptying the log may first grow the file. If that failed, the reserve would be spent.
            if self.size() - self.path.stat().st_size < self.reserve.size:
                self._even_if_full(lambda: run("PRAGMA wal_checkpoint(TRUNCATE)"))
                self.reserve.fill()

    def _commit(self, statements: Sequence[Statement], durable: bool) -> None:
        with self._connection as connection:
            if durable is not self._durable:
                self._durable = None  # an interruption may land between the next two lines
                connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            if len(statements) > 1:
                connection.execute("BEGIN IMMEDIATE")
            for sql, values in statements:
                connection.execute(sql, values)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if type(error) is sqlite3.DatabaseError:
                raise StoreError(
                    f"The store {self.path} is damaged: {error}.",
                    hint="Keep the file, since its ledger is the only list of what runs left "
                    "behind. Restore it from a copy, or mend it with the sqlite3 command's "
                    f".recover. To run tasks meanwhile, set {self._chosen_by} to another place.",
                ) from error
            raise StoreError(
                f"Cannot use the store {self.path}: {error}.",
                hint="Check that its disk has room and that it is yours to write, "
                f"or move its whole folder elsewhere and set {self._chosen_by} to that.",
            ) from error

    def _even_if_full(self, action: Callable[[], object]) -> None:
        try:
            action()
        except sqlite3.OperationalError as error:
            if not (error.sqlite_errorname.startswith(_NO_ROOM) and self.reserve.size):
                raise
            with self.reserve.lent():
                action()

    def _open(self) -> None:
        if not self._format():  # even this read needs room, for the log's index file
            self._create()

    def _format(self) -> int:
        found: int = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise StoreError(
                f"The store {self.path} has format {found}, and this version reads up to {FORMAT}.",
                hint="Upgrade Pacenote.",
            )
        return found

    def _create(self) -> None:
        # SQLite does not wait its turn to change the journal mode, so first runs take turns here.
        with self.exclusive("results"):
            if self._format():
                return
            self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            self._connection.execute("PRAGMA journal_mode = WAL")
            statements = (*_TABLES, f"PRAGMA user_version = {FORMAT}")
            self.write(*((statement, ()) for statement in statements))


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """Hold a lock on a file. The system releases it however the process ends."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
