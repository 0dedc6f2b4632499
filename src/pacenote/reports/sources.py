"""Finds the run that a word on the command line stands for."""

import os
from collections.abc import Iterable

from pacenote.errors import NotFound, suggest
from pacenote.exporter import Results
from pacenote.store import Run, Store


def find_runs(store: Store, name: str) -> list[Results]:
    """The runs in a file; else the run with that id; else the latest with that tag.

    The start of an id comes last, so that a tag like ``1`` or ``base`` is never taken for one.
    """
    if os.path.isfile(os.path.expanduser(name)):
        from pacenote.reports.importing import read_runs

        return [*read_runs(name)]
    if store.status(name) is None and (tagged := with_tags(store, [name])):
        return tagged[-1:]
    try:
        return [store.run(name)]
    except NotFound as error:
        nearest = suggest(name, {tag for task in store.tasks() for tag in task.tags})
        raise NotFound(
            f"{error.message} It is no tag or file either.", hint=nearest or error.hint
        ) from None


def with_tags(store: Store, tags: Iterable[str], env: str | None = None) -> list[Results]:
    """The stored runs that have all the tags, oldest first.

    :param env: the id of the env that they ran on, if that matters
    """
    wanted = set(tags)
    tasks = sorted(store.tasks(), key=lambda task: task.created_at)
    return [
        Run(store, task)
        for task in tasks
        if wanted <= set(task.tags) and env in (None, task.env_uuid)
    ]
