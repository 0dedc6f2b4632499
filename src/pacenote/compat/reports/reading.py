"""Reads exported JSON, Rally's or ours, as runs: to report on, to compare or to store."""

import functools
import hashlib
import json
import re
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from pacenote._core import masking
from pacenote._core.records import results, task
from pacenote._core.records.results import Criterion, LoadStep, Status, TaskResult, WorkloadResult
from pacenote._core.records.schedule import Schedule
from pacenote._core.records.stories import Story, of_entry
from pacenote._core.samples import Samples, summarize
from pacenote._core.samples.statistics import summarize_entries
from pacenote._core.store import Store
from pacenote._core.store.redaction import (
    masked_entry,
    masked_story,
    masked_task,
    masked_workload,
    with_masked_entry_names,
)
from pacenote.compat.reports import records
from pacenote.compat.reports.iterations import (
    ImportedSamples,
    failure,
    has_bare_actions,
    names_entries,
)
from pacenote.compat.reports.shapes import MIX_SCENARIO, OWN_TASK_FIELDS, OWN_WORKLOAD_FIELDS
from pacenote.errors import PacenoteError

MAX_BYTES = 2 * 2**30
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HINT = "It should be what 'task report --json' or 'task results' wrote."
# Any other status is that of a task that never ended, and in a file it never will.
_ENDED: dict[str, Status] = {"finished": "finished", "sla_failed": "finished", "aborted": "aborted"}

R = TypeVar("R", bound=msgspec.Struct)


class FileRun:
    """A run that was read from a file. Its secrets are masked."""

    def __init__(self, given: records.RallyTask, info: records.RallyInfo) -> None:
        self._given, self._own_fields = given, info.pacenote
        self._samples: dict[str, ImportedSamples] = {}
        self._stories: dict[str, list[Story]] = {}
        self.workloads = [
            self._workload(each, number, position)
            for number, subtask in enumerate(given.subtasks)
            for position, each in enumerate(subtask.workloads)
        ]
        id_ = given.uuid if _UUID.fullmatch(given.uuid) else self.content_id
        own = self._with_own_fields(_task(id_, given, self.workloads), given.uuid, OWN_TASK_FIELDS)
        self.task = masked_task(own, {each.workload.scenario for each in self.workloads})

    def samples(self, workload: WorkloadResult, *, everything: bool = False) -> Samples:
        samples = self._samples[workload.uuid].samples()
        return samples.of_entries([workload.entry]) if workload.entry else samples

    def stories(self, workload: WorkloadResult) -> list[Story]:
        return of_entry(self._stories[workload.uuid], workload.entry)

    @functools.cached_property
    def content_id(self) -> str:
        """An id that is the same whenever this run is read."""
        digest = hashlib.sha256()
        for workload in (each for subtask in self._given.subtasks for each in subtask.workloads):
            digest.update(msgspec.json.encode(replace(workload, data=[])))
            for iteration in workload.data:
                digest.update(bytes(iteration).translate(None, b" \t\r\n"))  # however indented
        digest.update(msgspec.json.encode(replace(self._given, subtasks=[], tags=())))
        return str(uuid.UUID(bytes=digest.digest()[:16], version=4))

    def save(self, store: Store, record: TaskResult) -> TaskResult:
        """Store its workloads and iterations under that task."""
        stored = [replace(each, uuid=_uuid()) for each in self.workloads]
        with ExitStack() as undo, store.running(record.uuid):
            # If this process is killed, what it has stored reads as crashed.
            store.add_task(replace(record, status="running", passed=False), stored)
            undo.callback(store.delete, record.uuid)
            for read, written in zip(self.workloads, stored, strict=True):
                samples = self._samples[read.uuid]
                for place, batch in enumerate(samples.batches):
                    store.add_batch(
                        written.uuid, batch, () if place else enumerate(samples.tracebacks)
                    )
                store.stories.save(written.uuid, self._stories[read.uuid])
            store.save_task(record)
            undo.pop_all()
        return record

    def _workload(
        self, given: records.RallyWorkload, subtask: int, position: int
    ) -> WorkloadResult:
        written = _workload_input(given)
        names = {old.name: new.name for old, new in zip(_mix(given), written.mix, strict=True)}
        result = WorkloadResult(
            uuid=_uuid("" if given.uuid in self._samples else given.uuid),
            subtask=subtask,
            position=position,
            workload=written,
            contexts=tuple(map(_context, given.contexts_results)),
            hooks=tuple(
                results.HookResult(hook=hook, runs=tuple(map(_hook_run, each.results)))
                for hook, each in zip(written.hooks, given.hooks, strict=True)
            ),
        )
        try:
            own = self._with_own_fields(result, given.uuid, OWN_WORKLOAD_FIELDS)
            if (given.total_iteration_count or 0) > len(given.data):
                raise msgspec.ValidationError(
                    f"it has {len(given.data)} of its {given.total_iteration_count} iterations"
                )
            step = next((n for n, step in enumerate(own.steps) if step.counted), len(own.steps))
            entries = names if names and names_entries(given.data) else {}
            self._samples[result.uuid] = ImportedSamples(given.data, step, entries)
            told = msgspec.convert(
                self._own_fields.get(given.uuid, {}).get("stories", []), list[Story]
            )
            self._stories[result.uuid] = list(map(masked_story, told))
        except msgspec.ValidationError as error:
            raise msgspec.ValidationError(f"in {written.scenario}, {error}") from None

        summary = summarize(self.samples(result))
        criteria = tuple(_with_its_entry(each, names) for each in _criteria(given))
        if entries:
            own = replace(
                own, entry_summaries=summarize_entries(self.samples(result), summary, written)
            )
        if given.uuid not in self._own_fields:
            started_at = _epoch(given.created_at) or summary.started_at
            aborted = any(each.name.startswith("aborted_") for each in criteria)
            own = replace(
                own,
                status="aborted" if aborted else "finished",
                bare_actions=has_bare_actions(given.data),
                started_at=started_at,
                finished_at=started_at + (given.full_duration or summary.seconds),
            )
        elif own.status != "init":
            own = replace(own, status=_ENDED.get(own.status, "crashed"))
        if given.data and step == len(own.steps):
            only = LoadStep(
                schedule=Schedule(),
                started_at=summary.started_at,
                finished_at=summary.started_at + summary.seconds,
                started=summary.iterations,
                finished=summary.iterations,
                failed=summary.failed,
            )
            own = replace(own, steps=(*own.steps, only))
        return _masked(replace(own, summary=summary, criteria=criteria))

    def _with_own_fields(self, record: R, id_: str, names: tuple[str, ...]) -> R:
        """The record, with the fields that only our own exports have."""
        given = self._own_fields.get(id_, {})
        fields = {name: given[name] for name in names if name in given}
        return msgspec.convert({**msgspec.structs.asdict(record), **fields}, type(record))


def read_runs(name: str) -> list[FileRun]:
    path = Path(name).expanduser()
    try:
        if not path.is_file():
            raise PacenoteError(f"There is no file {name}.", hint=_HINT)
        if path.stat().st_size > MAX_BYTES:
            raise PacenoteError(f"{name} is over the limit of {MAX_BYTES // 2**30} GiB.")
        report = _report(path.read_bytes())
        tasks = report.tasks
        for workload in (w for each in tasks for sub in each.subtasks for w in sub.workloads):
            configs = [each.plugin_cfg for each in workload.contexts_results]
            hooks = [each.config for each in workload.hooks]
            # These are keyed by plugins' names, and a plugin may be called "get_token".
            named = [workload.runner, workload.contexts, workload.sla]
            own = [part for it in _mix(workload) for part in ({it.scenario: it.args}, it.sla)]
            named += own or [workload.scenario]
            named += [part for hook in hooks for part in (hook.action, hook.trigger)]
            masking.collect([configs, [list(each.values()) for each in named]])
        runs = [FileRun(each, report.info) for each in tasks]
    except OSError as error:
        raise PacenoteError(f"Cannot read {name}: {error.strerror}.") from error
    except RecursionError:
        raise PacenoteError(f"{name} is nested too deeply.", hint=_HINT) from None
    except msgspec.ValidationError as error:
        raise PacenoteError(f"{name} does not hold results: {error}.", hint=_HINT) from None
    except ValueError as error:
        raise PacenoteError(f"{name} is not JSON: {error}.", hint=_HINT) from None
    if not runs:
        raise PacenoteError(f"{name} holds no task.", hint=_HINT)
    return runs


def _report(data: bytes) -> records.RallyReport:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except msgspec.DecodeError:
        # Rally can write a bare Infinity. The slower parser reads that, and locates any mistake.
        data = json.dumps(json.loads(data, parse_constant=lambda name: None)).encode()
    found: Any = msgspec.json.decode(data, type=records.RallyReport | list[records.OldWorkload])
    if isinstance(found, records.RallyReport):
        return found
    subtasks = [each.as_subtask() for each in found]
    tasks = [records.RallyTask(subtasks=subtasks, status="finished")] if subtasks else []
    return records.RallyReport(tasks=tasks)


def _task(id_: str, given: records.RallyTask, workloads: list[WorkloadResult]) -> TaskResult:
    status = _ENDED.get(given.status, "crashed")
    starts = [each.started_at for each in workloads if each.started_at]
    ends = [each.finished_at for each in workloads]
    return TaskResult(
        uuid=id_,
        title=given.title or "",
        description=given.description or "",
        tags=given.tags,
        status=status,
        passed=status == "finished"
        and given.pass_sla is not False
        and all(each.passed for each in workloads),
        env_uuid=given.env_uuid or "",
        env_name=given.env_name or "",
        created_at=_epoch(given.created_at) or min(starts, default=0.0),
        updated_at=_epoch(given.updated_at) or max(ends, default=0.0),
        load_seconds=sum(each.summary.seconds for each in workloads if each.summary),
        subtasks=tuple(
            results.SubtaskInfo(
                uuid=_uuid(each.uuid),
                title=each.title or "",
                description=each.description or "",
            )
            for each in given.subtasks
        ),
    )


def _workload_input(given: records.RallyWorkload) -> task.Workload:
    ((scenario, args),) = given.scenario.items()
    ((runner, config),) = given.runner.items()
    mix = _mix(given)
    written = task.Workload(
        scenario=task.MIX if mix else scenario,
        args={} if mix else args or {},
        mix=mix,
        description=given.description or "",
        runner=runner,
        runner_config=config or {},
        contexts=given.contexts,
        sla=given.sla,
        hooks=tuple(
            task.Hook(
                action=action,
                action_config=action_config,
                trigger=trigger,
                trigger_config=trigger_config,
                description=each.config.description or "",
                required=each.config.required,
            )
            for each in given.hooks
            for action, action_config in each.config.action.items()
            for trigger, trigger_config in each.config.trigger.items()
        ),
    )
    return masked_workload(with_masked_entry_names(written))


def _mix(given: records.RallyWorkload) -> tuple[task.MixEntry, ...]:
    if MIX_SCENARIO not in given.scenario:
        return ()
    entries = msgspec.convert(given.scenario[MIX_SCENARIO], records.ExportedMix).entries
    if len({each.name for each in entries}) < len(entries):
        raise msgspec.ValidationError("two entries of a mix have one name")
    return tuple(
        task.MixEntry(name=it.name, weight=it.weight, scenario=name, args=args or {}, sla=it.sla)
        for it in entries
        for name, args in it.scenario.items()
    )


def _with_its_entry(criterion: Criterion, names: dict[str, str]) -> Criterion:
    """:param names: for each entry, its name in the file and its masked name"""
    plugin, _, rest = criterion.name.partition(" (")
    if entry := names.get(rest.removesuffix(")")):
        return replace(criterion, name=f"{plugin} ({entry})", entry=entry)
    return criterion


def _criteria(given: records.RallyWorkload) -> tuple[Criterion, ...]:
    criteria = [
        Criterion(name=each.criterion, success=each.success, detail=each.detail)
        for each in given.sla_results.get("sla", ())
    ]
    if all(each.success for each in criteria):
        if not given.data:  # which Rally counts as a pass
            criteria.append(Criterion(name="iterations", success=False, detail="No iteration ran."))
        elif given.pass_sla is False:
            detail = "The file says that it did not pass."
            criteria.append(Criterion(name="pass_sla", success=False, detail=detail))
    return tuple(criteria)


def _context(given: records.RallyContext) -> results.ContextResult:
    def phase(each: records.RallyPhase) -> results.Phase:
        return results.Phase(
            started_at=each.started_at or 0.0,
            finished_at=each.finished_at or each.started_at or 0.0,
            actions=masking.mask_data(msgspec.to_builtins(each.atomic_actions or [])),
            error=failure(each.error) if each.error else None,
        )

    return results.ContextResult(
        name=given.plugin_name,
        config=masking.mask_data(given.plugin_cfg),
        setup=phase(given.setup),
        cleanup=phase(given.cleanup) if given.cleanup.started_at else None,
    )


def _hook_run(given: records.RallyHookRun) -> results.HookRun:
    error = given.error
    return results.HookRun(
        status=given.status,
        started_at=given.started_at,
        finished_at=given.finished_at,
        event_type=str(given.triggered_by.get("event_type", "")),
        value=given.triggered_by.get("value"),
        error=failure([error.get(key) for key in ("etype", "msg", "details")]) if error else None,
        output=masking.mask_data(msgspec.to_builtins(given.output)),
    )


def _masked(result: WorkloadResult) -> WorkloadResult:
    """With the rest of its free text masked. Names, ids and figures stay as they are."""
    mask, mask_data = masking.mask, masking.mask_data

    def criteria(given: tuple[Criterion, ...]) -> tuple[Criterion, ...]:
        return tuple(replace(each, detail=mask(each.detail)) for each in given)

    return replace(
        result,
        criteria=criteria(result.criteria),
        conclusion=mask(result.conclusion),
        error=result.error and failure(msgspec.structs.astuple(result.error)),
        resolutions=tuple(
            replace(each, spec=mask_data(each.spec), note=mask(each.note))
            for each in result.resolutions
        ),
        steps=tuple(
            replace(
                step,
                criteria=criteria(step.criteria),
                summary=step.summary and replace(step.summary, errors=()),
            )
            for step in result.steps
        ),
        leftovers=tuple(
            replace(
                each, entry=masked_entry(replace(each.entry, data={})), reason=mask(each.reason)
            )
            for each in result.leftovers
        ),
    )


def _uuid(given: str = "") -> str:
    """The given id if it is well formed, since ids become file names; else a new one."""
    return given if _UUID.fullmatch(given) else str(uuid.uuid4())


def _epoch(moment: datetime | None) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else 0.0
