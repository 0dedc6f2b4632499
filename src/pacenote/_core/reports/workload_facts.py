"""What several formats say of a workload, beyond the fields of its record."""

from typing import Any

from pacenote._core.records.results import Summary, WorkloadResult
from pacenote._core.records.task import MIX


def full_duration(result: WorkloadResult) -> float:
    """From the first context to the end of the cleanup, or to the last sample of a crash."""
    summary = result.summary or Summary()
    end = result.finished_at or summary.started_at + summary.seconds
    return max(end - result.started_at, 0.0)


def task_input(result: WorkloadResult) -> dict[str, Any]:
    """The workload as a task file of format 2 states it."""
    written = result.workload
    mix = [
        {"name": it.name, "weight": it.weight, "scenario": {it.scenario: it.args}, "sla": it.sla}
        for it in written.mix
    ]
    return {
        "description": written.description,
        **({MIX: mix} if mix else {"scenario": {written.scenario: written.args}}),
        "runner": {written.runner: written.runner_config},
        "contexts": written.contexts,
        "sla": written.sla,
        "hooks": [
            {
                "action": {hook.action: hook.action_config},
                "trigger": {hook.trigger: hook.trigger_config},
                "description": hook.description,
                **({} if hook.required else {"required": False}),
            }
            for hook in written.hooks
        ],
    }
