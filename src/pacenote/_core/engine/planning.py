"""The checks that need only the task and the plugins. They turn workloads into plans."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from pacenote._core import masking, resources, schema
from pacenote._core.engine.plan import Plan, PluginUse, new_uuid
from pacenote._core.engine.scheduling import Schedules
from pacenote._core.engine.validating import run_validators
from pacenote._core.records.task import Hook, Origin, Task, Workload
from pacenote.context import Context
from pacenote.errors import (
    InvalidTask,
    InvalidWorkload,
    KeyPath,
    PacenoteError,
    PluginError,
    Problem,
    describe,
)
from pacenote.hook import HookAction, HookTrigger
from pacenote.plugin import Plugin
from pacenote.runner import ScenarioRunner
from pacenote.scenario import Scenario
from pacenote.sla import SLA

LOG = logging.getLogger(__name__)

P = TypeVar("P", bound=Plugin)


def plan_task(task: Task) -> tuple[list[Plan], list[Problem]]:
    """A plan for each sound workload, and the located problems of the others."""
    plans, problems = [], []
    for workload in (each for subtask in task.subtasks for each in subtask.workloads):
        _collect_secrets(workload)
    for index, subtask in enumerate(task.subtasks):
        pairs = zip(subtask.workloads, subtask.origins, strict=True)
        for position, (workload, origin) in enumerate(pairs):
            planner = _Planner(workload, origin)
            if plan := planner.plan(index, position):
                plans.append(plan)
            else:
                planner.look_for_files(task.folder)
            problems += [problem.at(origin.locate(problem.path)) for problem in planner.problems]
    if not task.subtasks and not task.problems:
        problems.append(Problem("The task has no workloads.", where=task.source))
    return plans, problems


def refuse(task: Task, problems: list[Problem]) -> None:
    """Raise every problem of the task at once, if it has any."""
    masked = [
        replace(problem, message=masking.mask(problem.message))
        for problem in dict.fromkeys([*task.problems, *problems])
    ]
    if masked:
        raise (InvalidTask if task.problems or not task.subtasks else InvalidWorkload)(masked)


class _Planner:
    def __init__(self, workload: Workload, origin: Origin) -> None:
        self.workload = workload
        self.origin = origin
        self.problems: list[Problem] = []
        self.uses: list[PluginUse] = []
        self._checked: list[tuple[Any, resources.Checked, KeyPath]] = []

    def plan(self, subtask: int, position: int) -> Plan | None:
        written = self.workload
        scenario = self._find(Scenario, written.scenario, ("scenario",))
        if scenario and not callable(getattr(scenario, "run", None)):
            self.problems.append(Problem("The scenario has no run() method.", ("scenario",)))
            scenario = None
        args = self._bound(scenario, written.args, ("args",)) if scenario else {}
        contexts = self._contexts(scenario)
        runner, runner_config = self._configured(
            ScenarioRunner, written.runner, written.runner_config, ("runner",)
        )
        load = self._load(runner, runner_config) if runner else None
        sla = written.sla
        if not any(name.partition("@")[0] == "failure_rate" for name in sla):
            sla = {**sla, "failure_rate": {"max": 0}}
        slas = {name: self._configured(SLA, name, sla[name], ("sla", name)) for name in sla}
        hooks = [self._hook(hook, index) for index, hook in enumerate(written.hooks)]
        workload = replace(
            written,
            args=args,
            description=written.description or (scenario.get_info()["title"] if scenario else ""),
            runner_config=runner_config,
            sla={name: config for name, (_, config) in slas.items()},
            hooks=tuple(hook for hook, _, _ in hooks),
        )
        _collect_secrets(workload)  # a password of digits has become text by now
        self.problems += run_validators("syntax", self.uses, workload, contexts, {})
        if self.problems or not (scenario and runner and load):
            return None
        return Plan(
            uuid=new_uuid(),
            subtask=subtask,
            position=position,
            workload=workload,
            origin=self.origin,
            scenario=scenario,
            contexts=contexts,
            runner=runner,
            schedule=load[0],
            planned_iterations=load[1],
            slas=tuple((cls, config) for cls, config in slas.values() if cls),
            hooks=tuple((action, trigger) for _, action, trigger in hooks if action and trigger),
            uses=tuple(self.uses),
        )

    def look_for_files(self, folder: str) -> None:
        """A refused workload gets no preview, but a missing file belongs in the same report."""
        context = {"task_folder": folder, "config": self.workload.contexts}
        resolver = resources.Resolver(context, None)
        for cls, checked, path in self._checked:
            self.problems += [each.under(*path) for each in resolver.local_problems(cls, checked)]

    def _find(
        self, base: type[P], name: str, path: KeyPath, *, hidden: bool = False
    ) -> type[P] | None:
        try:
            found = base.get(name, allow_hidden=hidden)
        except PluginError as error:
            self.problems.append(Problem(error.message, path, error.hint))
            return None
        _warn_if_deprecated(found)
        return found

    def _spelling(self, path: KeyPath) -> Callable[[KeyPath], str | None]:
        return lambda inner: self.origin.spelling((*path, *inner))

    def _bound(self, cls: Any, written: Any, path: KeyPath) -> Any:
        """Check a scenario's arguments or a context's config, which may name resources."""
        try:
            checked = resources.check(cls, written, self._spelling(path))
        except PluginError as error:
            self.problems.append(Problem(error.message, path, error.hint))
            return written
        self.problems += [problem.under(*path) for problem in checked.problems]
        self._checked.append((cls, checked, path))
        if not checked.problems:  # validators take the schema for granted
            self.uses.append(PluginUse(cls, checked.value, path))
        for resource_type in checked.types:
            _warn_if_deprecated(resource_type)
            self.uses.append(PluginUse(resource_type, None, path))
        return checked.value

    def _configured(
        self, base: type[P], name: str, config: Any, path: KeyPath
    ) -> tuple[type[P] | None, Any]:
        cls: Any = self._find(base, name, path)
        if cls is None:
            return None, config
        expected = cls.config_schema() if base is ScenarioRunner else cls.CONFIG_SCHEMA
        try:
            config, problems = schema.conform(config, expected, self._spelling(path))
        except PluginError as error:
            problems = [Problem(error.message, hint=error.hint)]
        self.problems += [problem.under(*path) for problem in problems]
        if problems:
            return None, config
        self.uses.append(PluginUse(cls, config, path))
        return cls, config

    def _contexts(
        self, scenario: type[Scenario] | None
    ) -> tuple[tuple[type[Context], Any, KeyPath], ...]:
        chosen: dict[type[Context], tuple[Any, KeyPath]] = {}
        for name, config in self.workload.contexts.items():
            path: KeyPath = ("contexts", name)
            cls = self._find(Context, name, path)
            if cls in chosen:
                message = f"This is the same context as {chosen[cls][1][-1]!r}."
                self.problems.append(Problem(message, path, "Keep one of them."))
            elif cls:
                chosen[cls] = config, path
        named = {cls.get_name() for cls in chosen}
        for name, config in (scenario.get_default_context() if scenario else {}).items():
            # A task's "users" stands for the scenario's "users@platform", whoever provides it.
            if name.partition("@")[0] not in named:
                cls = self._find(Context, name, ("scenario",), hidden=True)
                if cls:
                    chosen[cls] = config, ("contexts", name)
        ordered = sorted(chosen.items(), key=lambda item: (item[0].get_order(), item[0].get_name()))
        return tuple(
            (cls, self._bound(cls, cls.with_defaults(config), path), path)
            for cls, (config, path) in ordered
        )

    def _load(self, cls: type[ScenarioRunner], config: Any) -> tuple[Any, int | None] | None:
        """The first schedule, and how many iterations there will be in all."""
        try:
            schedules = Schedules(cls, None, config)
        except (Exception, SystemExit) as error:
            message = error.message if isinstance(error, PacenoteError) else describe(error)
            self.problems.append(Problem(message, ("runner",), getattr(error, "hint", "")))
            return None
        schedule, warmup = schedules.first, schedules.warmup
        counts = [schedule.planned, warmup.planned if warmup else 0]
        known = cls.schedules is ScenarioRunner.schedules and None not in counts
        return schedule, sum(count or 0 for count in counts) if known else None

    def _hook(
        self, hook: Hook, index: int
    ) -> tuple[Hook, type[HookAction] | None, type[HookTrigger] | None]:
        action, action_config = self._configured(
            HookAction, hook.action, hook.action_config, ("hooks", index, "action")
        )
        trigger, trigger_config = self._configured(
            HookTrigger, hook.trigger, hook.trigger_config, ("hooks", index, "trigger")
        )
        hook = replace(hook, action_config=action_config, trigger_config=trigger_config)
        return hook, action, trigger


def _collect_secrets(workload: Workload) -> None:
    hooks = [(hook.action_config, hook.trigger_config) for hook in workload.hooks]
    # The keys of contexts and SLAs are plugins' names, and a plugin may be called "token".
    configs = [*workload.contexts.values(), *workload.sla.values(), workload.runner_config]
    masking.collect([workload.args, configs, hooks])


_warned: set[type[Plugin]] = set()


def _warn_if_deprecated(cls: type[Plugin]) -> None:
    if cls not in _warned and (found := cls.is_deprecated()):
        _warned.add(cls)
        LOG.warning("The %s %r is deprecated: %s", cls.KIND, cls.get_name(), found["reason"])
