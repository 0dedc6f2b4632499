"""Results as the dicts that Rally's scripts and exporters read."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from pacenote._core.records.results import (
    HookResult,
    HookRun,
    Phase,
    Stats,
    Summary,
    WorkloadResult,
)
from pacenote._core.records.task import MIX
from pacenote._core.reports.figures import moment
from pacenote._core.reports.workload_facts import full_duration, task_input
from pacenote.exporter import Results

Shape = dict[str, Any]
DataOf = Callable[[Results, WorkloadResult], Any]
"""Gives what stands in a shape for a workload's iterations."""

# What format 1.2 has no place for.
OWN_TASK_FIELDS = (
    *("error", "source", "platforms", "targets", "labels", "skipped"),
    *("seed", "version", "created_at", "updated_at"),
)
OWN_WORKLOAD_FIELDS = (
    *("status", "started_at", "finished_at", "resolutions", "resolution_seconds", "steps"),
    *("conclusion", "cleanup_seconds", "leftovers", "error", "summary", "bare_actions", "number"),
)
MIX_SCENARIO = "Pacenote.mix"
"""What a mix passes for. Rally's reports split a scenario's name at its dot."""
_OLD_TIME_FORMAT = "%Y-%d-%mT%H:%M:%S"
"""The day comes before the month, as Rally writes it in this shape."""


def task_shape(run: Results, data_of: DataOf) -> Shape:
    task = run.task
    members: list[list[WorkloadResult]] = [[] for _ in task.subtasks]
    for result in run.workloads:
        members[result.subtask].append(result)
    return {
        "uuid": task.uuid,
        "title": task.title,
        "description": task.description,
        "status": task.status,
        "tags": list(task.tags),
        "env_uuid": task.env_uuid,
        "env_name": task.env_name,
        **_times(task.created_at, task.updated_at),
        "pass_sla": task.passed,
        "subtasks": [
            {
                "uuid": subtask.uuid,
                "title": subtask.title,
                "description": subtask.description,
                "status": next((r.status for r in results if r.status != "finished"), "finished"),
                **_times(
                    min((r.started_at for r in results if r.started_at), default=task.created_at),
                    max((r.finished_at for r in results), default=0),
                ),
                "sla": {},
                "workloads": [_workload(run, result, data_of) for result in results],
            }
            for subtask, results in zip(task.subtasks, members, strict=True)
        ],
    }


def own_fields(run: Results) -> Iterator[tuple[str, Shape]]:
    """The id of the task and of each workload, with the fields that its shape leaves out."""
    yield run.task.uuid, {name: getattr(run.task, name) for name in OWN_TASK_FIELDS}
    for result in run.workloads:
        fields = {name: getattr(result, name) for name in OWN_WORKLOAD_FIELDS}
        yield result.uuid, {**fields, "stories": run.stories(result)}


def old_shape(run: Results, result: WorkloadResult, data: Any) -> Shape:
    """One entry of ``task results``."""
    written, started = result.workload, time.gmtime(result.started_at or run.task.created_at)
    ((scenario, args),) = _input(result)["scenario"].items()
    hooks = [
        {
            "name": each.action,
            "args": each.action_config,
            "description": each.description,
            "trigger": {"name": each.trigger, "args": each.trigger_config},
        }
        for each in written.hooks
    ]
    return {
        "key": {
            "name": scenario,
            "description": written.description,
            "pos": result.position,
            "kw": {
                "args": args,
                "runner": {**written.runner_config, "type": written.runner},
                "context": written.contexts,
                "sla": written.sla,
                "hooks": hooks,
            },
        },
        "result": data,
        "sla": _criteria(result),
        "hooks": [
            {**shape, "config": config} for shape, config in zip(_hooks(result), hooks, strict=True)
        ],
        "load_duration": (result.summary or Summary()).seconds,
        "full_duration": full_duration(result),
        "created_at": time.strftime(_OLD_TIME_FORMAT, started),
    }


def old_iteration(iteration: Shape) -> Shape:
    seen: dict[str, int] = {}
    seconds = {}
    for action in iteration["atomic_actions"]:
        name = action["name"]
        count = seen[name] = seen.get(name, 0) + 1
        key = name if count == 1 else f"{name} ({count})"
        seconds[key] = action["finished_at"] - action["started_at"]
    # Readers of this shape check it against a schema that allows no other keys.
    del iteration["iteration"], iteration["latency"], iteration["requests"]
    iteration.pop("entry", None)
    iteration.pop("resolve_duration", None)
    iteration["atomic_actions"] = seconds
    return iteration


def for_exporters(run: Results) -> Shape:
    """What ``TaskExporter.tasks_results`` holds for one task."""

    def iterations(run: Results, result: WorkloadResult) -> list[Shape]:
        return sorted(run.samples(result).iterations(), key=lambda each: each["timestamp"])

    task = task_shape(run, iterations)
    task.update(
        id=1,
        task_duration=run.task.load_seconds,
        validation_result={},
        deployment_name=task["env_name"],
        deployment_uuid=task["env_uuid"],
    )
    for number, subtask in enumerate(task["subtasks"], 1):
        workloads = subtask["workloads"]
        subtask.update(
            id=number,
            task_uuid=task["uuid"],
            duration=sum(each["load_duration"] for each in workloads),
            pass_sla=all(each["pass_sla"] for each in workloads),
        )
        for place, each in enumerate(workloads, 1):
            each.update(id=place, task_uuid=task["uuid"], subtask_uuid=subtask["uuid"])
            each["name"], each["args"] = each.pop("scenario").popitem()
            each["runner_type"], each["runner"] = each["runner"].popitem()
            for hook in each["hooks"]:
                for key in ("action", "trigger"):
                    hook["config"][key] = list(hook["config"][key].popitem())
    return task


def _input(result: WorkloadResult) -> Shape:
    """Rally's shapes need a scenario, so a mix passes for one whose argument is its entries."""
    written = task_input(result)
    if MIX in written:
        written["scenario"] = {MIX_SCENARIO: {"entries": written.pop(MIX)}}
    return written


def _workload(run: Results, result: WorkloadResult, data_of: DataOf) -> Shape:
    summary = result.summary or Summary()
    return {
        "uuid": result.uuid,
        "position": result.position,
        **_input(result),
        "hooks": list(_hooks(result)),
        "contexts_results": [
            {
                "plugin_name": each.name,
                "plugin_cfg": each.config,
                "setup": _phase(each.setup),
                "cleanup": _phase(each.cleanup),
            }
            for each in result.contexts
        ],
        "sla_results": {"sla": _criteria(result)},
        "pass_sla": result.passed,
        "min_duration": summary.duration and summary.duration.min,
        "max_duration": summary.duration and summary.duration.max,
        "start_time": summary.started_at or None,
        "load_duration": summary.seconds,
        "full_duration": full_duration(result),
        "total_iteration_count": summary.iterations,
        "failed_iteration_count": summary.failed,
        **_times(result.started_at or run.task.created_at, result.finished_at),
        "statistics": {"durations": _statistics(summary)},
        "data": data_of(run, result),
    }


def _times(created_at: float, updated_at: float) -> Shape:
    updated_at = updated_at or created_at
    return {"created_at": moment(created_at, "T"), "updated_at": moment(updated_at, "T")}


def _criteria(result: WorkloadResult) -> list[Shape]:
    return [
        {"criterion": each.name, "success": each.success, "detail": each.detail}
        for each in result.criteria
    ]


def _phase(phase: Phase | None) -> Shape:
    if phase is None:
        return {"started_at": None, "finished_at": None, "atomic_actions": [], "error": None}
    return {
        "started_at": phase.started_at,
        "finished_at": phase.finished_at,
        "atomic_actions": phase.actions,
        "error": phase.error and list(msgspec.structs.astuple(phase.error)),
    }


def _hooks(result: WorkloadResult) -> Iterator[Shape]:
    """One for each hook that was written, whether or not the load came to it."""
    ran = result.hooks or [HookResult(hook=hook) for hook in result.workload.hooks]
    for config, each in zip(task_input(result)["hooks"], ran, strict=True):
        yield {
            "config": config,
            "results": [_hook_run(run) for run in each.runs],
            "summary": dict(Counter(run.status for run in each.runs)),
        }


def _hook_run(run: HookRun) -> Shape:
    shape: Shape = {
        "status": run.status,
        "started_at": run.started_at,
        "finished_at": run.finished_at,
        "triggered_by": {"event_type": run.event_type, "value": run.value},
    }
    if error := run.error:
        shape["error"] = {"etype": error.type, "msg": error.message, "details": error.traceback}
    if run.output:
        shape["output"] = run.output
    return shape


def _statistics(summary: Summary) -> Shape:
    total = _row("total", summary.with_idle or summary.duration)
    idle = summary.idle
    if summary.duration and not idle:
        times = dict.fromkeys(("min", "median", "p90", "p95", "p99", "max", "mean"), 0.0)
        idle = msgspec.structs.replace(summary.duration, **times)
    if summary.duration:
        total["children"] = [_row("duration", summary.duration), _row("idle_duration", idle)]
    rows: dict[tuple[str, ...], Shape] = {(): {"children": []}}
    for action in summary.actions:
        row = _row(action.path[-1], action.stats, round(action.calls / action.stats.count))
        rows[action.path] = row
        rows[action.path[:-1]]["children"].append(row)
    return {"total": total, "atomics": rows[()]["children"]}


def _row(name: str, stats: Stats | None, calls: int = 1) -> Shape:
    keys = {"min": "min", "median": "median", "90%ile": "p90", "95%ile": "p95", "max": "max"}
    keys["avg"] = "mean"
    return {
        "name": name,
        "display_name": name if calls == 1 else f"{name} (x{calls})",
        "count_per_iteration": calls,
        "data": {
            "iteration_count": stats.count if stats else 0,
            **{key: round(getattr(stats, own), 3) if stats else "n/a" for key, own in keys.items()},
            "success": _success(stats) if stats else "n/a",
        },
        "children": [],
    }


def _success(stats: Stats) -> str:
    # Scripts test for "100.0%", which one failure in a million must not round to.
    return f"{min(100 - 100 * stats.failed / stats.count, 99.9) if stats.failed else 100:.1f}%"
