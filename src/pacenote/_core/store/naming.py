"""Which stored task a user means by an id, a tag, or the start of an id."""

import logging

from pacenote._core.records.results import TaskResult
from pacenote._core.store.env_files import Envs
from pacenote._core.store.results import Store
from pacenote.errors import NotFound, suggest

LOG = logging.getLogger(__name__)

_SHORTEST_STRICT_ID = 8


def named(
    store: Store, name: str, *, env: str | None = None, strict: bool = False, tried: str = "tag"
) -> TaskResult:
    """The task with that id, or else the one that ``tagged`` finds. It may be ``unreadable``.

    The start of an id comes last, so that a tag like ``1`` or ``base`` is never taken for one.

    :param strict: where the wrong task would do harm. It refuses another env's tag, and a start
        of an id so short that it may be a tag which no task has
    :param tried: what an error says that the name is not, besides an id
    """
    if task := tagged(store, name, env=env, strict=strict):
        return task
    try:
        task = store.task(name)
    except NotFound as error:
        hint = suggest(name, store.recent_tags()) or error.hint
        raise NotFound(f"{error.message} It is no {tried} either.", hint=hint) from None
    if strict and name != task.uuid and len(name.strip()) < _SHORTEST_STRICT_ID:
        raise NotFound(
            f"No task has the tag {name!r}, and here it is too short for the start of an id.",
            hint=f"If you mean task {task.uuid}, give at least its first eight characters.",
        )
    return task


def tagged(
    store: Store, tag: str, *, env: str | None = None, strict: bool = False
) -> TaskResult | None:
    """The latest task that ``task list --tag`` shows, unless the tag is some task's whole id.

    :param env: where to look, in place of the current env
    :param strict: if only other envs have the tag, refuse their latest task, and do not just warn
    """
    if store.status(tag) is not None or not (latest := store.newest(tag=tag)):
        return None
    envs = Envs(store.home)
    if not (name := env or envs.default("env")):
        return latest
    try:
        found = envs.get(name)
        name, key = found.name, found.uuid
    except NotFound:
        key = name  # the runs that were refused for want of this env have its name
    if own := store.newest(tag=tag, env=key):
        return own
    missing = f"No task of the env {name!r} has the tag {tag!r}."
    other = f"task {latest.uuid}, of " + (
        f"the env {latest.env_name!r}" if latest.env_name else "no env"
    )
    if strict:
        raise NotFound(missing, hint=f"If you mean {other}, give its id.")
    LOG.warning("%s It is taken for %s.", missing, other)
    return latest
