"""The stamp that tells, from the cloud alone, which task made a resource and when.

It reads ``pacenote:<task's id>:<seconds since 1970>``. It stands only where no service copies it
to what others make from the resource, as Nova does with an image's properties.
"""

import re
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

KEY = "pacenote"
"""The field that holds nothing else, at the top of a record or within its metadata."""

# A random name may stand before it. Prose that merely quotes one is no stamp.
_FORM = re.compile(r"(?:\S+ )?pacenote:([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}):([0-9]{10})")


class Stamp(NamedTuple):
    task: str
    created_at: float


def new(context: Mapping[str, Any]) -> str:
    return f"{KEY}:{context['task']['uuid']}:{int(time.time())}"


def put(body: dict[str, Any], field: str, stamp: str) -> None:
    """Add it to ``tags``, to a mapping such as ``metadata``, or as the field of its own."""
    if field == KEY:
        body[KEY] = stamp
    elif field == "tags":
        body[field] = [*(body.get(field) or ()), stamp]
    else:
        body[field] = {**(body.get(field) or {}), KEY: stamp}


def read(value: object) -> Stamp | None:
    """The stamp in a field's value, which may be text, tags or a mapping."""
    if isinstance(value, dict):
        return read(value.get(KEY))
    if isinstance(value, list):
        return next(filter(None, map(read, value)), None)
    found = _FORM.fullmatch(value) if isinstance(value, str) else None
    return Stamp(found[1], float(found[2])) if found else None


def hidden(value: Any) -> Any:
    """Tags or a mapping as the task gave them."""
    if isinstance(value, dict) and KEY in value:
        return {key: item for key, item in value.items() if key != KEY}
    return [each for each in value if not read(each)] if isinstance(value, list) else value


def without(text: str) -> str:
    """The random name that stands before one."""
    return text.partition(f" {KEY}:")[0]
