"""Sees to it that no command answers for an earlier run, once a later one has been asked for."""

import itertools
import sys
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from pacenote._core.records.results import TaskResult
from pacenote.errors import StoreError


class Attempt:
    """What is known so far of the run that this command line asks for, if it asks for one."""

    tags: Iterable[str] = ()
    source = ""
    env: str | None = None
    restart_of = ""
    stored = False


attempt = Attempt()


def store(error: BaseException) -> None:
    """For a command that failed before it came to the API, which stores its own refusals."""
    pairs = set(itertools.pairwise(sys.argv[1:]))
    if attempt.stored or pairs.isdisjoint({("task", "start"), ("task", "restart")}):
        return
    from pacenote import api

    use = "--no-use" not in sys.argv
    if use:
        forget_current()
    task = api.store_refusal(error, source=attempt.source, tags=attempt.tags, env=attempt.env)
    if task:
        note(task, use=use)


def note(task: TaskResult, *, use: bool) -> None:
    """The refusal has been stored as that task."""
    from pacenote._core.store import Envs, Store

    attempt.stored = True
    with suppress(StoreError):
        if use:
            Envs().set_default("task", task.uuid)
        if attempt.restart_of:
            with Store() as stored:
                stored.save_task(replace(task, restart_of=attempt.restart_of))


def forget_current() -> None:
    """So that not even a run that is killed before it is stored leaves an earlier one current."""
    from pacenote._core.store import Envs

    with suppress(OSError):
        Envs().forget_default("task")
