"""The checks before a run, in one pass: plan, choose the env, check it, validate, preview."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from pacenote._core import masking, schema
from pacenote._core.calling import call
from pacenote._core.engine.context_stack import Caches, new_instance, set_up
from pacenote._core.engine.environment import choose_env, health, targets_from_environ, targets_of
from pacenote._core.engine.mixes import Resolvers
from pacenote._core.engine.plan import Plan, PluginUse
from pacenote._core.engine.planning import Planner, collect_secrets
from pacenote._core.engine.scheduling import Schedules
from pacenote._core.engine.skipping import OFFER, Skips
from pacenote._core.engine.validating import Validators
from pacenote._core.load.leases import held_by_all, leases_in
from pacenote._core.parallel import map_parallel
from pacenote._core.records.env import Env
from pacenote._core.records.results import Resolution, Skipped
from pacenote._core.records.task import Task, is_reference, paths_where
from pacenote._core.resources.deferred import DeferredResource
from pacenote._core.resources.resolver import Outcome, masked_problems
from pacenote._core.store import Envs
from pacenote.context import Context
from pacenote.errors import InvalidTask, InvalidWorkload, PacenoteError, Problem
from pacenote.plugin import Plugin
from pacenote.runner import ScenarioRunner
from pacenote.scenario import Scenario
from pacenote.validation import platforms_of

LOG = logging.getLogger(__name__)

_CONCURRENCY = 8


class CheckedTask(msgspec.Struct, frozen=True):
    task: Task
    env: Env
    plans: list[Plan]
    previews: list[list[Resolution]]
    """For each plan, what its resources would resolve to."""
    targets: dict[str, dict[str, str]]
    """Where the env's platforms lead."""
    skipped: tuple[Skipped, ...] = ()


class _Preview(NamedTuple):
    plan: Plan
    shown: list[Resolution]
    problems: list[Problem]
    args: Sequence[Any] = (None,)
    """Each scenario's, with the values that are known."""


def check_task(
    task: Task,
    envs: Envs,
    env: str | Mapping[str, Any] | None,
    seed: int,
    undo: ExitStack | None,
    targets: dict[str, dict[str, str]],
    skip_unavailable: bool = False,
) -> CheckedTask:
    """Raises all of the task's problems at once.

    :param undo: gets the destruction of the platforms of an env that is made for this task. With
        None, nothing is created
    :param targets: gets where the env's platforms lead, also if the task is refused
    """
    skips = Skips(task, allowed=skip_unavailable)
    plans, problems = _plan(task, skips)
    needed = _platforms_needed(use for plan in plans for use in plan.uses)
    try:
        # A task that is refused anyway is not worth a platform.
        chosen = choose_env(envs, env, needed, None if problems or task.problems else undo)
        targets |= targets_of(chosen)
        _require_health(chosen, needed)
    except PacenoteError:
        if not (targets or env or envs.default("env")):
            targets |= targets_from_environ(needed)
        _refuse(task, problems)  # mistakes in the file come first, and need no platform
        raise

    def preview(plan: Plan) -> _Preview:
        with ExitStack() as contexts:
            return _preview(plan, task, chosen, seed, contexts)

    found = map_parallel(preview, plans, _CONCURRENCY if needed else 1)
    found = [
        it for it in found if not skips.excuses(it.plan.subtask, it.plan.position, it.problems)
    ]
    problems += [problem for each in found for problem in each.problems] + skips.problems()
    _refuse(task, problems + _too_few_to_lease(task, found))
    for name in needed.intersection(chosen.uncreated):
        LOG.warning(
            "The task was not checked against the platform %r, since a check creates nothing. "
            "Make an env with 'env create' to check it there.",
            name,
        )
    previews = [each.shown for each in found]
    plans = [each.plan for each in found]
    return CheckedTask(task, chosen, plans, previews, targets, skips.records())


def _plan(task: Task, skips: Skips) -> tuple[list[Plan], list[Problem]]:
    """The checks that need no env. Gives the valid workloads' plans, and all problems."""
    plans, problems = [], []
    caches: Caches = {}
    for workload in (each for subtask in task.subtasks for each in subtask.workloads):
        collect_secrets(workload)
    numbering = task.numbering()
    for index, subtask in enumerate(task.subtasks):
        pairs = zip(subtask.workloads, subtask.origins, strict=True)
        for position, (workload, origin) in enumerate(pairs):
            planner, number = Planner(workload, origin), next(numbering)
            plan = planner.plan(index, position)
            found = planner.problems
            # A resource type in the runner's config has this path too, and puts the schedule off.
            runner = [use for use in planner.valid if use.path == ("runner",)]
            if len(runner) == 1 and issubclass(runner[0].plugin, ScenarioRunner):
                plan = _scheduled(plan, runner[0].plugin, runner[0].config, found)
            validators = Validators(
                planner.workload, planner.scenarios, planner.valid, planner.found
            )
            found += validators.run("syntax", {})
            if plan and not found:
                waiting = tuple(validators.waiting)
                plans.append(
                    replace(plan, number=number, waiting_validators=waiting, context_caches=caches)
                )
                continue
            if skips.excuses(index, position, origin.located(found)):
                continue
            # A refused workload gets no preview, but a missing file belongs in the same report.
            context = {"task_folder": task.folder, "config": workload.contexts}
            resolvers = Resolvers(context, planner.workload, planner.scenarios)
            found += _local_problems(resolvers, planner.found)
            problems += origin.located(found)
    if not task.subtasks and not task.problems:
        problems.append(Problem("The task has no workloads.", where=task.source))
    return plans, problems


def _require_health(env: Env, needed: Iterable[str]) -> None:
    if env.status != "READY":
        raise PacenoteError(f"The env {env.name!r} is {env.status.lower()}.", hint="Use another.")
    for name in env.platforms.keys() & needed:
        found = health(env, name)
        if not found["available"]:
            raise PacenoteError(f"The platform {name!r} is not available: {found['message']}")


def _preview(plan: Plan, task: Task, env: Env, seed: int, undo: ExitStack) -> _Preview:
    """The checks against the env. The plan gains its schedule, if that waited for a resource.

    :param undo: gets the cleanup of the contexts that create nothing, which are set up here
    """
    context = plan.new_context("", task.folder, env, seed)
    resolvers = Resolvers(context, plan.workload, plan.classes, plan.picker(seed))
    hooks = (use for pair in plan.hooks for use in pair)
    contexts = sorted(plan.contexts, key=lambda use: not use.plugin.RESOLVED_FIRST)
    uses: list[PluginUse[Plugin]] = [*contexts, plan.runner, *plan.scenarios, *plan.slas, *hooks]
    if not _platforms_needed(plan.uses).isdisjoint(env.uncreated):
        return _Preview(plan, [], plan.origin.located(_local_problems(resolvers, uses)))
    previews: list[Resolution] = []
    validators = Validators(
        plan.workload, plan.classes, plan.uses, plan.contexts, plan.waiting_validators
    )
    if problems := validators.run("env", context):
        problems += _local_problems(resolvers, uses)
        return _Preview(plan, [], plan.origin.located(problems))
    plan = replace(plan, waiting_validators=tuple(validators.waiting))
    args: list[Any] = [None] * len(plan.scenarios)
    harmless = list(itertools.takewhile(lambda use: use.plugin.CREATES_NOTHING, plan.contexts))
    for use in uses:
        with resolvers.of(use) as resolver:
            outcome = resolver.preview(use.plugin, use.config)
        validators.learn(use, outcome)
        previews += use.labelled(outcome.resolutions, plan.workload)
        problems += [problem.under(*use.path) for problem in outcome.problems]
        if issubclass(use.plugin, Context):
            config = use.plugin.with_defaults(_with_known_values(use.config, outcome))
            context["config"][use.plugin.get_fullname()] = config
            if use.plugin.RESOLVED_FIRST and list(paths_where(is_reference, config)):
                # The other previews may read this config, and would take a spec for a value.
                problems += _local_problems(resolvers, uses)
                break
            if harmless and use is harmless[0] and outcome.complete:
                context["config"][use.plugin.get_fullname()] = use.plugin.with_defaults(
                    outcome.value
                )
                if found := _set_up(harmless.pop(0), context, plan.context_caches, undo):
                    problems += found + _local_problems(resolvers, uses)
                    break
        if issubclass(use.plugin, Scenario):
            args[use.entry or 0] = outcome.value
        if use is plan.runner and outcome.complete and not plan.schedule:
            plan = _scheduled(plan, plan.runner.plugin, outcome.value, problems) or plan
            context["planned_iterations"] = plan.planned_iterations
            context["planned_concurrency"] = plan.schedule.at_once if plan.schedule else 0
    problems += validators.run_waiting(context)
    return _Preview(plan, previews, plan.origin.located(problems), args)


def _set_up(
    use: PluginUse[Context], context: dict[str, Any], caches: Caches, undo: ExitStack
) -> list[Problem]:
    try:
        instance = new_instance(use, context, caches)
        undo.callback(call, instance.cleanup)
        set_up(instance, context)
    except (Exception, SystemExit) as error:
        LOG.debug("The context failed here:", exc_info=True)
        return [problem.under(*use.path) for problem in masked_problems(error)]
    return []


def _too_few_to_lease(task: Task, previews: list[_Preview]) -> list[Problem]:
    problems, needed = [], Counter[tuple[int, str]]()
    for plan, _, _, args in previews:
        at_once = plan.schedule.at_once if plan.schedule else 0
        leases = {key: leases_in({}, args)[key][0] for key in sorted(held_by_all({}, args))}
        try:
            for key, lease in leases.items():
                lease._require(at_once)
                if task.subtasks[plan.subtask].run_in_parallel:
                    needed[plan.subtask, key] += at_once
                    lease._require(needed[plan.subtask, key], " in parallel workloads")
        except PacenoteError as error:
            problems += plan.origin.located([Problem.of(error).under("runner")])
    return problems


def _with_known_values(written: Any, outcome: Outcome) -> Any:
    values = {
        path: outcome.given[path]
        for path in paths_where(is_reference, written)
        if path in outcome.given and not isinstance(outcome.given[path], DeferredResource)
    }
    return schema.replaced(written, values) if values else written


def _scheduled(
    plan: Plan | None, runner: type[ScenarioRunner], config: Any, problems: list[Problem]
) -> Plan | None:
    """The plan with its first schedule. A refusal by the runner joins ``problems``."""
    try:
        schedules = Schedules(runner, None, config)
    except (Exception, SystemExit) as error:
        problems.append(Problem.of(error).under("runner"))
        return None
    count = schedules.planned_iterations
    return plan and replace(plan, schedule=schedules.first, planned_iterations=count)


def _local_problems(resolvers: Resolvers, uses: Iterable[PluginUse[Plugin]]) -> list[Problem]:
    problems = []
    for use in uses:
        with resolvers.of(use) as resolver:
            found = resolver.local_problems(use.plugin, use.config)
        problems += [problem.under(*use.path) for problem in found]
    return problems


def _platforms_needed(uses: Iterable[PluginUse[Plugin]]) -> set[str]:
    return {name for use in uses for name in platforms_of(use.plugin)}


def _refuse(task: Task, problems: list[Problem]) -> None:
    masked = [
        replace(problem, message=masking.mask(problem.message))
        for problem in dict.fromkeys([*task.problems, *problems])
    ]
    if masked:
        error = (InvalidTask if task.problems or not task.subtasks else InvalidWorkload)(masked)
        error.hint = OFFER if any(each.unavailable for each in masked) else ""
        raise error
