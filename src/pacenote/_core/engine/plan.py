"""A workload that has passed its checks, with every name replaced by its plugin."""

import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from pacenote._core import masking
from pacenote._core.mixing import Picker
from pacenote._core.records.env import Env
from pacenote._core.records.results import Resolution
from pacenote._core.records.schedule import Schedule
from pacenote._core.records.task import MIX, Origin, Workload
from pacenote.context import Context
from pacenote.errors import KeyPath, format_path
from pacenote.hook import HookAction, HookTrigger
from pacenote.plugin import Plugin
from pacenote.runner import ScenarioRunner
from pacenote.scenario import Scenario
from pacenote.sla import SLA
from pacenote.validation import Validator

P = TypeVar("P", bound=Plugin, covariant=True)


class PluginUse(msgspec.Struct, Generic[P], frozen=True):
    """One plugin that a workload uses."""

    plugin: type[P]
    config: Any
    path: KeyPath
    """Of the config, within the workload."""
    origin: Origin = Origin()

    def line_of(self, inner: KeyPath) -> str:
        return self.origin.line_of((*self.path, *inner))

    @property
    def entry(self) -> int | None:
        """The position of the entry of a mix that it belongs to, if it is not the workload's."""
        return int(self.path[1]) if self.path[:1] == (MIX,) else None

    def labelled(self, resolutions: list[Resolution], workload: Workload) -> list[Resolution]:
        """Those of a runner, an SLA or a hook go by their path within the workload or entry."""
        path = self.path
        if self.entry is not None:
            name, path = workload.mix[self.entry].name, path[2:]
            resolutions = [replace(each, entry=name) for each in resolutions]
        if issubclass(self.plugin, Scenario | Context):
            return resolutions
        return [
            replace(each, argument=f"{format_path(path)}.{each.argument}".rstrip("."))
            for each in resolutions
        ]


class ValidatorUse(msgspec.Struct, frozen=True):
    """One validator that a plugin of the workload carries."""

    name: str
    build: Callable[[], Validator]
    use: PluginUse[Plugin]
    entry: int
    """The position of the entry whose scenario and arguments it is shown."""


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    uuid: str
    subtask: int
    position: int
    number: int = 0
    """Its place in the task's file, from 1."""
    workload: Workload
    origin: Origin
    scenarios: tuple[PluginUse[Scenario], ...]
    """One for each of the workload's ``entries``."""
    contexts: tuple[PluginUse[Context], ...]
    """In order of set-up."""
    runner: PluginUse[ScenarioRunner]
    slas: tuple[PluginUse[SLA], ...]
    """The workload's, and then those of the entries of its mix."""
    default_sla: PluginUse[SLA] | None = None
    """Where only some entries set their own ``failure_rate``: the default one, for the others."""
    hooks: tuple[tuple[PluginUse[HookAction], PluginUse[HookTrigger]], ...]
    uses: tuple[PluginUse[Plugin], ...]
    """All of the above, and the resource types."""
    schedule: Schedule | None = None
    """The first, and mostly the only one. None while it depends on a resource."""
    planned_iterations: int | None = None
    waiting_validators: tuple[ValidatorUse, ...] = ()
    """Those that read a ``$resource``. They run again when it is resolved."""
    context_caches: dict[type[Context], dict[Any, Any]] = {}
    """The same for all plans of a task."""

    @property
    def classes(self) -> list[type[Scenario]]:
        return [use.plugin for use in self.scenarios]

    def locate(self, entry: int, path: KeyPath) -> str:
        """The task's line, if it has lines, for a path within one of the workload's entries."""
        place = self.origin.locate((*self.workload.path_of(entry), *path))
        line, _, _ = place.partition(": ")
        return masking.mask_name(os.path.basename(line) if ":" in line else place)

    def picker(self, seed: int) -> Picker:
        return Picker([entry.weight for entry in self.workload.entries], seed)

    def new_context(self, task: str, folder: str, env: Env, seed: int) -> dict[str, Any]:
        return {
            "task": {"uuid": task},
            "owner_id": self.uuid,
            "scenario_name": self.workload.entries[0].scenario,
            "scenario_names": tuple(dict.fromkeys(it.scenario for it in self.workload.entries)),
            "workload_position": (self.subtask, self.position),
            "config": {use.plugin.get_fullname(): use.config for use in self.contexts},
            "env": env.as_context(),
            "seed": seed,
            "task_folder": folder,
            "planned_iterations": self.planned_iterations,
            "planned_concurrency": self.schedule.at_once if self.schedule else 0,
        }
