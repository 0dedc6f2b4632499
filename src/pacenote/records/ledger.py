"""What the ledger holds."""

from typing import Any

import msgspec


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """One resource that a run made, or was about to make."""

    key: str
    task: str
    kind: str
    workload: str = ""
    made_by: str = ""
    """The full name of a context, or "" for the scenario."""
    name: str = ""
    id: str = ""
    """Empty until the create request has answered."""
    place: str = ""
    data: dict[str, Any] = {}
    created_at: float = 0.0
    unreadable: str = ""
    """Why its stored record cannot be read, in which case only its kind is known."""


class Leftover(msgspec.Struct, frozen=True):
    entry: Entry
    reason: str
