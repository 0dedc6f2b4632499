"""A context's timed actions as they are stored. Plugins written for Rally may make them by hand."""

from typing import Any

from pacenote._core.records.fitting import fitted
from pacenote._core.records.plain import Loss, plain

_LATEST = 1e10
"""No date is this many seconds after the epoch."""


def checked_actions(given: Any) -> list[dict[str, Any]]:
    """Each with text for a name and dates for times. What has no start is no action."""
    return _checked(plain(given, "The list of actions", Loss.ANY))


def _checked(given: Any) -> list[dict[str, Any]]:
    actions = []
    for action in given if isinstance(given, list) else ():
        if isinstance(action, dict) and _is_date(action.get("started_at")):
            action["name"] = fitted(action.get("name"), str)
            action["children"] = _checked(action.get("children"))
            if not _is_date(action.get("finished_at")):
                action.pop("finished_at", None)
            if action.pop("failed", False):
                action["failed"] = True
            actions.append(action)
    return actions


def _is_date(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < _LATEST
