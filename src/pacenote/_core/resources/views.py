"""Who looks a record up, and for whom each outcome holds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from pacenote._core.resources.deferred import ByProject, ByUser
from pacenote.errors import PluginError, ResourceError

_MOST_NAMED = 10
_MOST_REASONS = 5


class View(msgspec.Struct, frozen=True, kw_only=True):
    """What one identity can see."""

    project_id: Any = ""
    """As the context gave it: text or a number. Empty if it serves no one project."""
    project_name: str = ""
    user_id: Any = None
    """None if this view serves a whole project, or the whole workload."""
    user_name: str = ""
    identity: Any = None
    """What ``listing`` needs in order to ask: by default, the user's entry in the context."""
    stand_in: bool = False
    """In a preview: it stands for identities that do not exist yet, and may see more than they."""


class Audience:
    """All views of one lookup."""

    def __init__(self, views: Iterable[View]) -> None:
        self._sizes = Counter(view.project_id for view in views)

    def names_of(self, views: list[View]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of their projects if they are whole projects, or else of their users."""
        sizes = Counter(view.project_id for view in views)
        whole = all(key != "" and self._sizes[key] == size for key, size in sizes.items())
        if whole or any(view.user_id is None for view in views):
            names = {view.project_id: str(view.project_name or view.project_id) for view in views}
            return tuple(filter(None, names.values())), ()
        return (), tuple(str(view.user_name or view.user_id) for view in views)

    def described(self, views: list[View]) -> str:
        projects, users = self.names_of(views)
        names, noun = (users, "user") if users else (projects, "project")
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        noun = f"{noun}s" if len(names) > 1 else noun
        return f"the {noun} {', '.join(names[:_MOST_NAMED])}{more}" if names else ""


def refuse_failures(outcomes: Sequence[tuple[View, object]]) -> None:
    """Raise one error that names those without a match, grouped by reason."""
    failures: dict[str, tuple[ResourceError, list[View]]] = {}
    for view, outcome in outcomes:
        if isinstance(outcome, ResourceError):
            failures.setdefault(outcome.message, (outcome, []))[1].append(view)
    if not failures:
        return
    everyone = Audience(view for view, _ in outcomes)
    lines = [
        f"For {whom}: {message}" if (whom := everyone.described(views)) else message
        for message, (_, views) in list(failures.items())[:_MOST_REASONS]
    ]
    if rest := [view for _, views in list(failures.values())[_MOST_REASONS:] for view in views]:
        lines.append(f"It fails for {everyone.described(rest)} too.")
    first = next(iter(failures.values()))[0]
    raise type(first)("\n".join(lines), hint=first.hint)


def narrowest(values: list[tuple[View, Any]]) -> Any:
    """One value, one for each project, or one for each user: the first that is right for all."""
    first = values[0][1]
    if all(_same(value, first) for _, value in values):
        return first
    by_project = {view.project_id: value for view, value in values}
    if all(view.project_id != "" and _same(by_project[view.project_id], it) for view, it in values):
        return ByProject(by_project)
    if any(view.user_id is None for view, _ in values):
        raise PluginError(
            "Views found different records, and cannot be told apart.",
            hint="Give each View a project_id of its own, or a user_id.",
        )
    counts = Counter(view.user_id for view, _ in values)
    return ByUser(
        {
            view.user_id if counts[view.user_id] == 1 else (view.user_id, _project(view)): value
            for view, value in values
        }
    )


def _same(one: Any, other: Any) -> bool:
    """Records may hold arrays, whose comparison has no truth value."""
    with suppress(ValueError):
        return one is other or bool(one == other)
    return False


def _project(view: View) -> Any:
    return None if view.project_id == "" else view.project_id
