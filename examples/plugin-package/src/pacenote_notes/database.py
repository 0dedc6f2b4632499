"""A database that lasts for one workload."""

import os
import shutil
import socket
import sqlite3
import tempfile
from contextlib import closing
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
        entry = self.ledger.intend("notes_folder", id=folder, place=socket.gethostname())
        folder.mkdir(mode=0o700)
        self.ledger.confirm(entry)
        path = self.context["notes_database"] = str(folder / "notes.sqlite")
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE notebooks (id INTEGER PRIMARY KEY, name TEXT)")
            database.execute("CREATE TABLE notes (notebook INTEGER, text TEXT)")
            for name in self.config["notebooks"]:
                database.execute("INSERT INTO notebooks (name) VALUES (?)", [name])


@ledger.configure(name="notes_folder")
class NotesFolder(ledger.ResourceKind):
    """The folder of a notes database."""

    def place(self) -> str:
        return socket.gethostname()  # that another machine lacks the folder proves nothing

    def delete(self, entry: ledger.Entry) -> None:
        folder = Path(entry.id)
        # It is gone only if its parent can be read and lacks it. Any error keeps the entry.
        if folder.name in os.listdir(folder.parent):
            shutil.rmtree(folder)
