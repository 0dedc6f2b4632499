"""Where an error is located for its reader. The line before its stored traceback says so.

A worker knows the plugin's lines, but of the task only a path. The coordinator finds its line.
"""

import json
import re
from collections.abc import Callable

from pacenote.errors import KeyPath

_PLACE = re.compile(r"At (.*)\n")
_FRAME = re.compile(r'^ *File "(?:.*/)?(.*)", line (\d+)', re.MULTILINE)

Locate = Callable[[int, KeyPath], str]
"""From the position of an entry, and a path within that, to words."""


def with_place(traceback: str, place: str | tuple[int, KeyPath]) -> str:
    """:param place: a file and a line, or what ``Locate`` takes"""
    return f"At {place if isinstance(place, str) else json.dumps(place)}\n{traceback}"


def place_in(traceback: str) -> str:
    """For one that names no place, as Rally's do not, its innermost frame."""
    if found := _PLACE.match(traceback):
        return found[1]
    return "".join(":".join(frame) for frame in _FRAME.findall(traceback)[-1:])


def located(place: str, locate: Locate) -> str:
    """The place in words, if a worker has given it as a path."""
    if not place.endswith("]"):
        return place
    entry, path = json.loads(place)
    return locate(entry, tuple(path))


def with_place_located(traceback: str, locate: Locate) -> str:
    if not (found := _PLACE.match(traceback)):
        return traceback
    return with_place(traceback[found.end() :], located(found[1], locate))
