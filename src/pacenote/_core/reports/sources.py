"""Finds the run that a word on the command line stands for."""

import logging
import os
from collections.abc import Iterable

from pacenote._core.records.results import TaskResult
from pacenote._core.store import Run, Store
from pacenote._core.store.results import Unreadable
from pacenote.errors import NotFound, suggest
from pacenote.exporter import Results

LOG = logging.getLogger(__name__)


def find_runs(store: Store, name: str) -> list[Results]:
    """The runs in a file; else the run with that id; else the latest with that tag.

    The start of an id comes last, so that a tag like ``1`` or ``base`` is never taken for one.
    """
    if os.path.isfile(os.path.expanduser(name)):
        from pacenote._core.reports.importing import read_runs

        return [*read_runs(name)]
    if store.status(name) is None and (tagged := _tagged(store, [name])):
        return [Run(store, tagged[-1])]
    try:
        return [store.run(name)]
    except NotFound as error:
        nearest = suggest(name, {tag for task in store.tasks() for tag in task.tags})
        raise NotFound(
            f"{error.message} It is no tag or file either.", hint=nearest or error.hint
        ) from None


def with_tags(store: Store, tags: Iterable[str], env: str | None = None) -> list[Results]:
    """The stored runs that have all the tags, oldest first. One that cannot be read is left out.

    :param env: the id of the env that they ran on, if that matters
    """
    runs = [Run(store, task) for task in _tagged(store, tags) if env in (None, task.env_uuid)]
    return [run for run in runs if _is_readable(run)]


def _tagged(store: Store, tags: Iterable[str]) -> list[TaskResult]:
    wanted = set(tags)
    tasks = sorted(store.tasks(), key=lambda task: task.created_at)
    return [task for task in tasks if wanted <= set(task.tags) and not task.unreadable]


def _is_readable(run: Run) -> bool:
    try:
        _ = run.workloads
    except Unreadable as error:
        LOG.warning("%s It is left out.", error.message)
        return False
    return True
