"""Finds the files that a task names."""

import os
from collections.abc import Mapping
from typing import Any

from pacenote._core.resources.base import Missing
from pacenote.errors import ResourceError, suggest


class LocalPath(str):
    """The path of a file on the coordinator, which workers on other machines need a copy of."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """Scenarios get a plain string, since encoders such as msgspec refuse a subclass."""
        return str, (str(self),)

    def __copy__(self) -> "LocalPath":
        return self

    def __deepcopy__(self, memo: object) -> "LocalPath":
        return self


def find_file(written: str, context: Mapping[str, Any]) -> LocalPath:
    """The absolute path of a file: in the working directory, or else beside the task file."""
    path = os.path.expanduser(written)
    folders = (os.getcwd(), context.get("task_folder") or os.getcwd())
    places = list(dict.fromkeys(os.path.abspath(os.path.join(each, path)) for each in folders))
    for place in places:
        if os.path.exists(place) and not os.path.isdir(place):
            return LocalPath(place)
    if any(map(os.path.isdir, places)):
        raise ResourceError(f"{written!r} is a folder, not a file.")
    folders_tried = [os.path.dirname(place) for place in places]
    readable = [each for each in folders_tried if os.path.isdir(each) and os.access(each, os.R_OK)]
    neighbours = [name for each in readable for name in os.listdir(each)[:5000]]
    name = os.path.basename(path)
    raise Missing(
        f"There is no file {name!r} in {' or in '.join(folders_tried)}.",
        hint=suggest(name, neighbours),
    )
