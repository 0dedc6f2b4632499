"""What is read of Rally's two JSON shapes. Keys that are not listed here are ignored."""

from datetime import datetime
from typing import Annotated, Any

import msgspec

from pacenote._core.records.results import Record
from pacenote._core.taskfile.limits import MIX_ENTRIES

Seconds = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
"""Rally reads the wall clock, so a span can be negative."""
Moment = Annotated[float, msgspec.Meta(ge=0, le=1e11)]
Named = Annotated[dict[str, Any], msgspec.Meta(min_length=1, max_length=1)]
"""A plugin's name and its config."""
NamedConfig = Annotated[dict[str, dict[str, Any] | None], msgspec.Meta(min_length=1, max_length=1)]


class RallyAction(msgspec.Struct, frozen=True):
    name: str
    started_at: Moment
    finished_at: Moment | None = None
    failed: bool = False
    children: list["RallyAction"] = []


class RallyOutput(msgspec.Struct, frozen=True):
    additive: list[dict[str, Any]] = []
    complete: list[dict[str, Any]] = []


class ExportedRequest(msgspec.Struct, frozen=True):
    """Only our own exports have these."""

    name: Annotated[str, msgspec.Meta(min_length=1)]
    started_at: Moment
    duration: Annotated[float, msgspec.Meta(ge=0, le=1e9)]
    status: Annotated[int, msgspec.Meta(ge=0, le=999)]
    failed: bool
    first_byte: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = None
    size: Annotated[int, msgspec.Meta(ge=0, le=2**45)] = 0
    connected: bool = False


class RallyIteration(msgspec.Struct, frozen=True):
    timestamp: Moment
    duration: Seconds
    error: list[str | None] | None
    idle_duration: Seconds = 0.0
    latency: Seconds = 0.0
    resolve_duration: Annotated[float, msgspec.Meta(ge=0, le=1e9)] = 0.0
    iteration: Annotated[int, msgspec.Meta(ge=0, le=2**50)] = 0
    output: RallyOutput | None = None
    atomic_actions: list[RallyAction] | dict[str, Seconds | None] = []
    """The old shape has only the seconds of each."""
    requests: list[ExportedRequest] = []
    entry: str = ""


class ExportedEntry(Record, frozen=True, kw_only=True):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    weight: Annotated[float, msgspec.Meta(gt=0, le=1e12)]
    scenario: NamedConfig
    sla: dict[str, Any] = {}


class ExportedMix(Record, frozen=True, kw_only=True):
    """The arguments of the scenario that stands for a mix in our own exports."""

    entries: Annotated[list[ExportedEntry], msgspec.Meta(min_length=1, max_length=MIX_ENTRIES)]


class RallyCriterion(Record, frozen=True, kw_only=True):
    criterion: str
    success: bool
    detail: str = ""


class RallyPhase(Record, frozen=True, kw_only=True):
    started_at: Moment | None = None
    finished_at: Moment | None = None
    atomic_actions: list[RallyAction] | None = None
    error: list[str | None] | None = None


class RallyContext(Record, frozen=True, kw_only=True):
    plugin_name: str
    plugin_cfg: Any = None
    setup: RallyPhase = RallyPhase()
    cleanup: RallyPhase = RallyPhase()


class RallyHookRun(Record, frozen=True, kw_only=True):
    status: str
    started_at: Moment
    finished_at: Moment
    triggered_by: dict[str, Any] = {}
    error: dict[str, str | None] | None = None
    output: RallyOutput | None = None


class RallyHookConfig(Record, frozen=True, kw_only=True):
    action: Named
    trigger: Named
    description: str | None = None
    required: bool = True


class RallyHook(Record, frozen=True, kw_only=True):
    config: RallyHookConfig
    results: list[RallyHookRun] = []


class RallyWorkload(Record, frozen=True, kw_only=True):
    scenario: NamedConfig
    runner: NamedConfig
    data: list[msgspec.Raw]
    """Decoded a batch at a time."""
    uuid: str = ""
    description: str | None = None
    contexts: dict[str, Any] = {}
    contexts_results: list[RallyContext] = []
    hooks: list[RallyHook] = []
    sla: dict[str, Any] = {}
    sla_results: dict[str, list[RallyCriterion]]
    pass_sla: bool | None = None
    total_iteration_count: int | None = None
    full_duration: Seconds | None = None
    created_at: datetime | None = None


class RallySubtask(Record, frozen=True, kw_only=True):
    workloads: list[RallyWorkload]
    uuid: str = ""
    title: str | None = None
    description: str | None = None


class RallyTask(Record, frozen=True, kw_only=True):
    subtasks: list[RallySubtask]
    status: str
    uuid: str = ""
    title: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    env_uuid: str | None = None
    env_name: str | None = None
    pass_sla: bool | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None


class RallyInfo(Record, frozen=True, kw_only=True):
    pacenote: dict[str, dict[str, Any]] = {}
    """More fields of tasks and workloads, by id, which only our own exports have."""


class RallyReport(Record, frozen=True, kw_only=True):
    tasks: list[RallyTask]
    info: RallyInfo = RallyInfo()


class OldTrigger(Record, frozen=True, kw_only=True):
    name: str
    args: Any = None


class OldHookConfig(OldTrigger, frozen=True, kw_only=True):
    trigger: OldTrigger
    description: str | None = None


class OldHook(Record, frozen=True, kw_only=True):
    config: OldHookConfig
    results: list[RallyHookRun] = []


class OldInput(Record, frozen=True, kw_only=True):
    args: dict[str, Any] | None = None
    runner: dict[str, Any] = {}
    context: dict[str, Any] = {}
    sla: dict[str, Any] = {}


class OldKey(Record, frozen=True, kw_only=True):
    name: str
    kw: OldInput
    description: str | None = None


class OldWorkload(Record, frozen=True, kw_only=True):
    key: OldKey
    result: list[msgspec.Raw]
    sla: list[RallyCriterion]
    hooks: list[OldHook] = []
    full_duration: Seconds | None = None

    def as_subtask(self) -> RallySubtask:
        written = self.key.kw
        runner = dict(written.runner)
        hooks = [
            RallyHook(
                config=RallyHookConfig(
                    action={each.config.name: each.config.args},
                    trigger={each.config.trigger.name: each.config.trigger.args},
                    description=each.config.description,
                ),
                results=each.results,
            )
            for each in self.hooks
        ]
        workload = RallyWorkload(
            scenario={self.key.name: written.args},
            runner={str(runner.pop("type", "serial")): runner},
            data=self.result,
            description=self.key.description,
            contexts=written.context,
            hooks=hooks,
            sla=written.sla,
            sla_results={"sla": self.sla},
            full_duration=self.full_duration,
        )
        return RallySubtask(workloads=[workload], title=self.key.name)
