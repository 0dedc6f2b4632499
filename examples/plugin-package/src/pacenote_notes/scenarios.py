"""What one iteration does."""

import sqlite3
from contextlib import closing
from typing import Annotated

from pacenote import atomic, scenario, types, validation
from pacenote.typeutils import Field


@validation.add("required_contexts", contexts=["notes_database"])
@scenario.configure(name="Notes.add_and_read")
class AddAndRead(scenario.Scenario):
    def run(
        self,
        notebook: Annotated[int, types.Convert("notebook")],
        size: Annotated[int, Field(ge=1, le=1_000_000)] = 100,
    ) -> None:
        """Add a note and read it back.

        :param notebook: where to put it
        :param size: its length in characters
        """
        text = "x" * size
        with closing(sqlite3.connect(self.context["notes_database"], timeout=60)) as database:
            with atomic.ActionTimer(self, "notes.add"), database:
                added = database.execute("INSERT INTO notes VALUES (?, ?)", [notebook, text])
            with atomic.ActionTimer(self, "notes.read"):
                found = database.execute("SELECT * FROM notes WHERE rowid = ?", [added.lastrowid])
                self.assertEqual(found.fetchone(), (notebook, text))
