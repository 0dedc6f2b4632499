"""Finds the plugins that a workload names, and checks what the task wrote for each."""

import logging
import uuid
from typing import Any, TypeVar

from msgspec.structs import replace

from pacenote._core import masking, resources, worker_files
from pacenote._core.engine.plan import Plan, PluginUse
from pacenote._core.records.task import Origin, Workload
from pacenote.context import Context
from pacenote.errors import KeyPath, PluginError, Problem
from pacenote.hook import HookAction, HookTrigger
from pacenote.plugin import Plugin
from pacenote.runner import ScenarioRunner
from pacenote.scenario import Scenario
from pacenote.sla import SLA
from pacenote.validation import lookup_order

LOG = logging.getLogger(__name__)

P = TypeVar("P", bound=Plugin)


class Planner:
    """Goes on after a mistake, so that all of a workload's problems are reported at once."""

    def __init__(self, workload: Workload, origin: Origin) -> None:
        self.workload = workload
        self.origin = origin
        self.problems: list[Problem] = []
        self.found: list[PluginUse[Plugin]] = []
        """Each plugin that was found, even if its config is wrong."""
        self.valid: list[PluginUse[Plugin]] = []
        """Those whose config is right, and the resource types."""
        self.scenario: type[Scenario] | None = None

    def plan(self, subtask: int, position: int) -> Plan | None:
        written = self.workload
        self.scenario = self._find(Scenario, written.scenario, ("scenario",))
        if self.scenario and not callable(getattr(self.scenario, "run", None)):
            self.problems.append(Problem("The scenario has no run() method.", ("scenario",)))
            self.scenario = None
        scenario = self._checked(self.scenario, written.args, ("args",)) if self.scenario else None
        contexts = self.contexts()
        runner = self._use(ScenarioRunner, written.runner, written.runner_config, ("runner",))
        sla = dict(written.sla)
        if not any(name.partition("@")[0] == "failure_rate" for name in sla):
            found = SLA.get("failure_rate", prefer=lookup_order(self.scenario)).get_platform()
            sla["failure_rate" if found == "default" else "failure_rate@default"] = {"max": 0}
        slas = [self._use(SLA, name, sla[name], ("sla", name)) for name in sla]
        hooks = [
            (
                self._use(HookAction, hook.action, hook.action_config, ("hooks", at, "action")),
                self._use(HookTrigger, hook.trigger, hook.trigger_config, ("hooks", at, "trigger")),
            )
            for at, hook in enumerate(written.hooks)
        ]
        self.workload = self._as_checked(replace(written, sla=sla))
        collect_secrets(self.workload)  # a password of digits has become text by now
        for use in self.valid:
            try:
                worker_files.declared_by(use.plugin)
            except PluginError as error:
                self.problems.append(Problem.of(error).under(*use.path))
        if self.problems or not (scenario and runner):
            return None
        return Plan(
            uuid=str(uuid.uuid4()),
            subtask=subtask,
            position=position,
            workload=self.workload,
            origin=self.origin,
            scenario=scenario,
            contexts=contexts,
            runner=runner,
            slas=tuple(filter(None, slas)),
            hooks=tuple((action, trigger) for action, trigger in hooks if action and trigger),
            uses=tuple(self.valid),
        )

    def contexts(self) -> tuple[PluginUse[Context], ...]:
        """Those that the task names, and the scenario's own, in order of set-up."""
        chosen: dict[type[Context], tuple[Any, KeyPath]] = {}
        for name, config in self.workload.contexts.items():
            path: KeyPath = ("contexts", name)
            cls = self._find(Context, name, path)
            if cls in chosen:
                message = f"This is the same context as {chosen[cls][1][-1]!r}."
                self.problems.append(Problem(message, path, "Keep one of them."))
            elif cls:
                chosen[cls] = config, path
        for name, config in (self.scenario.get_default_context() if self.scenario else {}).items():
            # A task's bare "users" stands for the scenario's "users@platform".
            if name.partition("@")[0] not in self.workload.contexts and (
                cls := self._find(Context, name, ("scenario",), hidden=True)
            ):
                chosen.setdefault(cls, (config, ("contexts", name)))
        ordered = sorted(chosen.items(), key=lambda item: (item[0].get_order(), item[0].get_name()))
        return tuple(
            self._checked(cls, cls.with_defaults(config), path) for cls, (config, path) in ordered
        )

    def _use(self, base: type[P], name: str, config: Any, path: KeyPath) -> PluginUse[P] | None:
        cls = self._find(base, name, path)
        for earlier in self.found:
            if earlier.plugin is cls and path[0] == "sla":
                message = f"This is the same SLA as {earlier.path[-1]!r}."
                self.problems.append(Problem(message, path, "Keep one of them."))
        return self._checked(cls, config, path) if cls else None

    def _find(
        self, base: type[P], name: str, path: KeyPath, *, hidden: bool = False
    ) -> type[P] | None:
        try:
            found = base.get(name, allow_hidden=hidden, prefer=lookup_order(self.scenario))
        except PluginError as error:
            self.problems.append(Problem.of(error).under(*path))
            return None
        _warn_if_deprecated(found)
        return found

    def _checked(self, cls: type[P], written: Any, path: KeyPath) -> PluginUse[P]:
        try:
            checked = resources.check(
                cls, written, lambda inner: self.origin.spelling((*path, *inner)), self.scenario
            )
        except PluginError as error:
            checked = resources.Checked(written, [Problem.of(error)], [])
        use = PluginUse(cls, checked.value, path)
        self.found.append(use)
        self.problems += [problem.under(*path) for problem in checked.problems]
        if not checked.problems:  # validators take the schema for granted
            self.valid.append(use)
        for resource_type in checked.types:
            _warn_if_deprecated(resource_type)
            self.valid.append(PluginUse(resource_type, None, path))
        return use

    def _as_checked(self, written: Workload) -> Workload:
        """With its text given back to each scalar that YAML took for another type."""
        config = {use.path: use.config for use in self.found}.get
        title = self.scenario.get_info()["title"] if self.scenario else ""
        return replace(
            written,
            args=config(("args",), {}),
            description=written.description or title,
            contexts={
                name: _without_defaults(config(("contexts", name), value), value)
                for name, value in written.contexts.items()
            },
            runner_config=config(("runner",), written.runner_config),
            sla={name: config(("sla", name), value) for name, value in written.sla.items()},
            hooks=tuple(
                replace(
                    hook,
                    action_config=config(("hooks", at, "action"), hook.action_config),
                    trigger_config=config(("hooks", at, "trigger"), hook.trigger_config),
                )
                for at, hook in enumerate(written.hooks)
            ),
        )


def _without_defaults(config: Any, written: Any) -> Any:
    if isinstance(written, dict):
        return {key: config[key] for key in written}
    return None if written is None else config


def collect_secrets(workload: Workload) -> None:
    hooks = [(hook.action_config, hook.trigger_config) for hook in workload.hooks]
    # The keys of contexts and SLAs are plugins' names, and a plugin may be called "token".
    configs = [*workload.contexts.values(), *workload.sla.values(), workload.runner_config]
    masking.collect([workload.args, configs, hooks])


_warned: set[type[Plugin]] = set()


def _warn_if_deprecated(cls: type[Plugin]) -> None:
    if cls not in _warned and (found := cls.is_deprecated()):
        _warned.add(cls)
        LOG.warning("The %s %r is deprecated: %s", cls.KIND, cls.get_name(), found["reason"])
