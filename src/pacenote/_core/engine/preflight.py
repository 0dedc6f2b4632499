"""Everything that can be checked before anything is created."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import msgspec

from pacenote._core import resources
from pacenote._core.engine.environment import choose_env, health
from pacenote._core.engine.plan import Plan
from pacenote._core.engine.planning import plan_task, refuse
from pacenote._core.engine.validating import platforms_needed, run_validators
from pacenote._core.parallel import map_parallel
from pacenote._core.records.env import Env
from pacenote._core.records.results import Resolution
from pacenote._core.records.task import Task
from pacenote._core.store import Envs
from pacenote.errors import PacenoteError, Problem

LOG = logging.getLogger(__name__)

_CONCURRENCY = 8


class CheckedTask(msgspec.Struct, frozen=True):
    task: Task
    env: Env
    plans: list[Plan]
    previews: list[list[Resolution]]
    """For each plan, what its resources would resolve to."""


def check_task(
    task: Task, envs: Envs, env: str | Mapping[str, Any] | None, seed: int, undo: ExitStack | None
) -> CheckedTask:
    """Raises all of the task's problems at once.

    :param undo: gets the destruction of the platforms of an env that is made for this task. With
        None, nothing is created
    """
    plans, problems = plan_task(task)
    needed = platforms_needed(use for plan in plans for use in plan.uses)
    try:
        # A task that is refused anyway is not worth a platform.
        chosen = choose_env(envs, env, needed, None if problems or task.problems else undo)
        _require_health(chosen, needed)
    except PacenoteError:
        refuse(task, problems)  # mistakes in the file come first, and need no platform
        raise

    def look_ahead(plan: Plan) -> tuple[list[Resolution], list[Problem]]:
        return _look_ahead(plan, task, chosen, seed)

    found = map_parallel(look_ahead, plans, _CONCURRENCY if needed else 1)
    refuse(task, [*problems, *(problem for _, more in found for problem in more)])
    for name in needed.intersection(chosen.uncreated):
        LOG.warning(
            "The task was not checked against the platform %r, since a check creates nothing. "
            "Make an env with 'env create' to check it there.",
            name,
        )
    return CheckedTask(task, chosen, plans, [previews for previews, _ in found])


def _require_health(env: Env, needed: Iterable[str]) -> None:
    if env.status != "READY":
        raise PacenoteError(f"The env {env.name!r} is {env.status.lower()}.", hint="Use another.")
    for name in env.platforms.keys() & needed:
        found = health(env, name)
        if not found["available"]:
            raise PacenoteError(f"The platform {name!r} is not available: {found['message']}")


def _look_ahead(
    plan: Plan, task: Task, env: Env, seed: int
) -> tuple[list[Resolution], list[Problem]]:
    context = plan.new_context("", task.folder, env, seed)
    unreachable = not platforms_needed(plan.uses).isdisjoint(env.uncreated)
    problems = []
    if not unreachable:
        problems = run_validators("env", plan.uses, plan.workload, plan.contexts, context)
    previews: list[Resolution] = []
    if not problems:
        resolver = resources.Resolver(context, plan.scenario)
        for cls, value, path in (*plan.contexts, (plan.scenario, plan.workload.args, ("args",))):
            if unreachable:
                found = resolver.local_problems(cls, resources.check(cls, value))
            else:
                shown, found = resolver.preview(cls, value)
                previews += shown
            problems += [problem.under(*path) for problem in found]
    return previews, [problem.at(plan.origin.locate(problem.path)) for problem in problems]
