"""A workload that has passed its checks, with every name replaced by its plugin."""

import os
from typing import Any

import msgspec

from pacenote._core.records.env import Env
from pacenote._core.records.schedule import Schedule
from pacenote._core.records.task import Origin, Workload
from pacenote.context import Context
from pacenote.errors import KeyPath
from pacenote.hook import HookAction, HookTrigger
from pacenote.plugin import Plugin
from pacenote.runner import ScenarioRunner
from pacenote.scenario import Scenario
from pacenote.sla import SLA


class PluginUse(msgspec.Struct, frozen=True):
    """One plugin that a workload uses."""

    plugin: type[Plugin]
    config: Any
    path: KeyPath
    """Of the config, within the workload."""


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    uuid: str
    subtask: int
    position: int
    workload: Workload
    origin: Origin
    scenario: type[Scenario]
    contexts: tuple[tuple[type[Context], Any, KeyPath], ...]
    """In order of set-up, each with its config and where that was written."""
    runner: type[ScenarioRunner]
    schedule: Schedule
    """The first, and mostly the only one."""
    planned_iterations: int | None
    slas: tuple[tuple[type[SLA], Any], ...]
    hooks: tuple[tuple[type[HookAction], type[HookTrigger]], ...]
    uses: tuple[PluginUse, ...]
    """All of the above, and the resource types."""

    def new_context(self, task: str, folder: str, env: Env, seed: int) -> dict[str, Any]:
        return {
            "task": {"uuid": task},
            "owner_id": self.uuid,
            "scenario_name": self.workload.scenario,
            "config": {cls.get_fullname(): config for cls, config, _ in self.contexts},
            "env": env.as_context(),
            "seed": seed,
            "task_folder": folder,
            "planned_iterations": self.planned_iterations,
        }


def new_uuid() -> str:
    """A random UUID. The uuid module takes longer to import than a small task does to check."""
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"
