"""A database that lasts for one workload."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import TypedDict

from pacenote import context, ledger


class DatabaseConfig(TypedDict):
    """The contents of the database.

    :param notebooks: the names of the notebooks to create
    """

    notebooks: list[str]


@context.configure(name="notes_database", order=100)
class NotesDatabase(context.Context):
    """Create a database of empty notebooks."""

    config: DatabaseConfig

    def setup(self) -> None:
        folder = Path(tempfile.gettempdir(), self.generate_random_name())
        self.ledger.intend("notes_folder", id=str(folder))
        folder.mkdir(mode=0o700)
        path = self.context["notes_database"] = str(folder / "notes.sqlite")
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE notebooks (id INTEGER PRIMARY KEY, name TEXT)")
            database.execute("CREATE TABLE notes (notebook INTEGER, text TEXT)")
            for name in self.config["notebooks"]:
                database.execute("INSERT INTO notebooks (name) VALUES (?)", [name])


@ledger.configure(name="notes_folder")
class NotesFolder(ledger.ResourceKind):
    """The folder of a notes database."""

    def delete(self, entry: ledger.Entry) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(entry.id)
