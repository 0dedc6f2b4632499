"""From a notebook's name, as a task writes it, to its id."""

import sqlite3
from contextlib import closing
from typing import Any, TypedDict

from pacenote import plugin, types
from pacenote.errors import ResourceError, suggest


class NotebookSpec(TypedDict):
    """One notebook.

    :param name: its exact name
    """

    name: str


@plugin.configure(name="notebook")
class Notebook(types.ResourceType):
    """Find a notebook's id by its name."""

    def pre_process(
        self, *, resource_spec: NotebookSpec, config: types.ConvertConfig, output_type: Any
    ) -> int:
        with closing(sqlite3.connect(self._context["notes_database"])) as database:
            ids: dict[str, int] = dict(database.execute("SELECT name, id FROM notebooks"))
        name = resource_spec["name"]
        if name not in ids:
            raise ResourceError(f"There is no notebook named {name!r}.", hint=suggest(name, ids))
        return ids[name]
