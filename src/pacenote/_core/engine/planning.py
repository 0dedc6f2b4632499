"""Finds the plugins that a workload names, and checks what the task wrote for each."""

import logging
import uuid
from typing import Any, TypeVar

from msgspec.structs import replace

from pacenote._core import masking, resources, worker_files
from pacenote._core.engine.mixes import joined_default, stand_in
from pacenote._core.engine.plan import Plan, PluginUse
from pacenote._core.records.task import MIX, Origin, Workload, sets_failure_rate
from pacenote._core.store.redaction import with_masked_entry_names
from pacenote.context import Context
from pacenote.errors import KeyPath, PacenoteError, PluginError, Problem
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
        self.scenarios: list[type[Scenario] | None] = []
        """For each of the workload's entries, its scenario if that was found."""

    def plan(self, subtask: int, position: int) -> Plan | None:
        written = self.workload
        if written.mix:
            collect_secrets(written)
            written = with_masked_entry_names(written)
        scenarios = [self._scenario(at) for at in range(len(written.entries))]
        contexts = self.contexts()
        runner = self._use(ScenarioRunner, written.runner, written.runner_config, ("runner",))
        sla, default_sla = dict(written.sla), None
        if not sets_failure_rate(sla):
            found = SLA.get("failure_rate", prefer=lookup_order(self._owner(()))).get_platform()
            name = "failure_rate" if found == "default" else "failure_rate@default"
            if any(sets_failure_rate(each.sla) for each in written.mix):
                default_sla = self._use(SLA, name, {"max": 0}, ("sla", name))
            else:
                sla[name] = {"max": 0}
        slas = [self._use(SLA, name, sla[name], ("sla", name)) for name in sla]
        slas += [
            self._use(SLA, name, config, (MIX, at, "sla", name))
            for at, entry in enumerate(written.mix)
            for name, config in entry.sla.items()
        ]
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
        if self.problems or not runner:
            return None
        return Plan(
            uuid=str(uuid.uuid4()),
            subtask=subtask,
            position=position,
            workload=self.workload,
            origin=self.origin,
            scenarios=tuple(filter(None, scenarios)),
            contexts=contexts,
            runner=runner,
            slas=tuple(filter(None, slas)),
            default_sla=default_sla,
            hooks=tuple((action, trigger) for action, trigger in hooks if action and trigger),
            uses=tuple(self.valid),
        )

    def contexts(self) -> tuple[PluginUse[Context], ...]:
        """Those that the task names, and the scenarios' own, in order of set-up."""
        chosen: dict[type[Context], tuple[Any, KeyPath]] = {}
        for name, config in self.workload.contexts.items():
            path: KeyPath = ("contexts", name)
            cls = self._find(Context, name, path)
            if cls in chosen:
                message = f"This is the same context as {chosen[cls][1][-1]!r}."
                self.problems.append(Problem(message, path, "Keep one of them."))
            elif cls:
                chosen[cls] = config, path
        for cls, default in self._default_contexts().items():
            chosen.setdefault(cls, default)
        ordered = sorted(chosen.items(), key=lambda item: (item[0].get_order(), item[0].get_name()))
        return tuple(
            self._checked(cls, cls.with_defaults(config), path) for cls, (config, path) in ordered
        )

    def _default_contexts(self) -> dict[type[Context], tuple[Any, KeyPath]]:
        found: dict[type[Context], tuple[Any, KeyPath]] = {}
        for at, scenario in enumerate(self.scenarios):
            path = (*self.workload.path_of(at), "scenario")
            for name, config in (scenario.get_default_context() if scenario else {}).items():
                # A task's bare "users" stands for the scenario's "users@platform".
                if self.workload.contexts.keys() & {name, name.partition("@")[0]}:
                    continue
                if cls := self._find(Context, name, path, hidden=True):
                    try:
                        joined = (
                            joined_default(cls, found[cls][0], config) if cls in found else config
                        )
                        found[cls] = joined, ("contexts", name)
                    except PacenoteError as error:
                        self.problems.append(Problem.of(error).under(*path))
        return found

    def _scenario(self, at: int) -> PluginUse[Scenario] | None:
        entry, here = self.workload.entries[at], self.workload.path_of(at)
        self.scenarios.append(None)
        cls = self._find(Scenario, entry.scenario, (*here, "scenario"))
        if cls and not callable(getattr(cls, "run", None)):
            self.problems.append(Problem("The scenario has no run() method.", (*here, "scenario")))
            return None
        self.scenarios[at] = cls
        return self._checked(cls, entry.args, (*here, "args")) if cls else None

    def _owner(self, path: KeyPath) -> type[Scenario] | None:
        """The scenario by whose platforms the names at that place are looked up."""
        if path[:1] == (MIX,):
            return self.scenarios[int(path[1])]
        return stand_in(*filter(None, self.scenarios))

    def _use(self, base: type[P], name: str, config: Any, path: KeyPath) -> PluginUse[P] | None:
        cls = self._find(base, name, path)
        for earlier in self.found:
            if earlier.plugin is cls and base is SLA and earlier.path[:-1] == path[:-1]:
                message = f"This is the same SLA as {earlier.path[-1]!r}."
                self.problems.append(Problem(message, path, "Keep one of them."))
        return self._checked(cls, config, path) if cls else None

    def _find(
        self, base: type[P], name: str, path: KeyPath, *, hidden: bool = False
    ) -> type[P] | None:
        try:
            found = base.get(name, allow_hidden=hidden, prefer=lookup_order(self._owner(path)))
        except PluginError as error:
            self.problems.append(Problem.of(error).under(*path))
            return None
        _warn_if_deprecated(found)
        return found

    def _checked(self, cls: type[P], written: Any, path: KeyPath) -> PluginUse[P]:
        try:
            checked = resources.check(
                cls, written, lambda inner: self.origin.spelling((*path, *inner)), self._owner(path)
            )
        except PluginError as error:
            checked = resources.Checked(written, [Problem.of(error)], [])
        use = PluginUse(cls, checked.value, path, self.origin)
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
        scenario = None if written.mix else self.scenarios[0]
        title = scenario.get_info()["title"] if scenario else ""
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
            mix=tuple(
                replace(
                    entry,
                    args=config((MIX, at, "args"), {}),
                    sla={key: config((MIX, at, "sla", key), it) for key, it in entry.sla.items()},
                )
                for at, entry in enumerate(written.mix)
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
    configs += [config for entry in workload.mix for config in entry.sla.values()]
    masking.collect([[entry.args for entry in workload.entries], configs, hooks])


_warned: set[type[Plugin]] = set()


def _warn_if_deprecated(cls: type[Plugin]) -> None:
    if cls not in _warned and (found := cls.is_deprecated()):
        _warned.add(cls)
        LOG.warning("The %s %r is deprecated: %s", cls.KIND, cls.get_name(), found["reason"])
