"""How a call of ``run`` ends: what it returned, what is kept of it, and a child that it forked."""

import asyncio
import inspect
import os
import sys
from typing import Any, NoReturn

from pacenote._core import branches
from pacenote._core.calling import finish
from pacenote._core.load.async_tasks import BranchCoroutine
from pacenote._core.load.failures import Error
from pacenote._core.load.recorder import Details
from pacenote.errors import PluginError, describe
from pacenote.scenario import Scenario

NO_DETAILS: Details = [], None, None, None


def details_of(
    scenario: Scenario | None, iteration: branches.Iteration | None, error: Error | None
) -> Details:
    changes = iteration.changes if iteration else None
    if scenario is None:
        return [], changes, None, error
    return scenario._atomic_actions, changes, scenario._output, error


def leave_child(raised: BaseException | None) -> NoReturn:
    """End a forked child with the exit code that it would have in a script."""
    code = raised.code if isinstance(raised, SystemExit) else raised
    try:
        if not isinstance(code, int | None):
            print(describe(code) if isinstance(code, BaseException) else code, file=sys.stderr)
        sys.stdout.flush()
    finally:
        os._exit(code if isinstance(code, int) else int(code is not None))


def awaited(returned: Any, branch: branches.Branch) -> Any:
    """A decorator may have made an ``async def run`` look like a plain one."""
    if not inspect.iscoroutine(returned):
        return finish(returned)
    child = branch.start()

    async def run() -> Any:
        child.task = asyncio.current_task()
        return await BranchCoroutine(returned, child)

    with branches.Pause():
        return finish(run())


def refuse_lazy(returned: Any) -> None:
    """A ``run`` that only returns its work would otherwise pass without having done it."""
    if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        raise PluginError("run() contains 'yield' or returns a generator, whose body never ran.")
