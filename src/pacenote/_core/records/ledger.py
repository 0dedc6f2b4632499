"""What the ledger holds."""

from typing import Any

import msgspec

from pacenote._core.records.plain import plain
from pacenote.errors import PacenoteError


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """One resource that a run made, or was about to make."""

    key: str
    task: str
    kind: str
    platform: str = ""
    """That of its kind. Empty until it is stored, and from a release that did not record it."""
    workload: str = ""
    made_by: str = ""
    """The full name of a context, or "" for the scenario."""
    iteration: int = 0
    """The number of the iteration that made it, or 0 for a context."""
    name: str = ""
    id: str = ""
    """Empty until the create request has answered, unless the caller chose it."""
    confirmed: bool | None = None
    """Whether the create request has answered. None from a release that did not record it, and
    that masked ``data`` which looked like a secret."""
    place: str = ""
    data: dict[str, Any] = {}
    private_data: dict[str, Any] = {}
    """Data that may hold secrets. It is kept apart from the store, and is never shown."""
    created_at: float = 0.0
    unreadable: str = ""
    """Why its stored record cannot be read, in which case only its kind is known."""


class Leftover(msgspec.Struct, frozen=True):
    entry: Entry
    reason: str


class Deleted(msgspec.Struct, frozen=True, kw_only=True):
    """What a plugin says of a resource that it has deleted, and who says it."""

    id: str
    data: dict[str, Any]
    made_by: str
    iteration: int


def as_text(value: Any, what: str) -> str:
    """A name or a place. None and blanks give empty text."""
    spells_itself = any("__str__" in vars(cls) for cls in type(value).__mro__[:-1])  # as a UUID
    if spells_itself and not isinstance(value, str | bytes | bytearray):
        value = value.item() if hasattr(value, "dtype") else str(value)
    simple = plain(value, what)
    if simple is None or type(simple) in (str, int):
        return "" if simple is None or not str(simple).strip() else str(simple)
    raise PacenoteError(f"{what} must be text or a whole number, not a {type(value).__name__}.")


def as_id(value: Any, what: str) -> str:
    """Empty if there is none, even if ``str()`` has made a word of that."""
    return "" if (text := as_text(value, what)) == "None" else text
