"""What a run leaves in the store, apart from its samples.

These records are the store's format. A new field needs a default, so that older runs still open.
Times named ``*_at`` are seconds since the epoch; all others are seconds.
"""

from collections.abc import Iterable
from typing import Any, Literal, get_args

import msgspec

from pacenote._core.records.ledger import Leftover
from pacenote._core.records.places import place_in
from pacenote._core.records.schedule import Schedule
from pacenote._core.records.task import Hook, SubtaskHeading, Workload

Status = Literal["init", "running", "finished", "crashed", "aborting", "soft_aborting", "aborted"]
LIVE_STATUSES: tuple[Status, ...] = ("init", "running", "aborting", "soft_aborting")
STATUSES = (
    *get_args(Status),
    "validating",
    "validated",
    "validation_failed",
    "sla_failed",
    "paused",
)
"""Scripts ask for Rally's other statuses too, which no task here ever has."""


class Record(msgspec.Struct, frozen=True, kw_only=True):
    pass


class Criterion(Record, frozen=True, kw_only=True):
    name: str
    success: bool
    detail: str
    entry: str = ""
    """The entry of a mix whose own criterion it is. Its name then ends with that, in brackets."""
    lacks_data: bool = False
    """It failed only because something that it judges never ran."""


def failed_criterion(name: str, detail: str) -> Criterion:
    return Criterion(name=name, success=False, detail=detail)


class Failure(Record, frozen=True, kw_only=True):
    type: str
    message: str
    traceback: str = ""


class Match(Record, frozen=True, kw_only=True):
    """One thing that a resource spec resolved to."""

    id: str = ""
    name: str = ""
    checksum: str = ""
    how: str = "exact"
    """``exact``, or a few words on the inexact rule that matched."""
    projects: tuple[str, ...] = ()
    """The names of the projects that get this match. Empty if everyone does."""
    users: tuple[str, ...] = ()
    """In place of ``projects``, where only some of a project's users get it, or users have none."""


class Resolution(Record, frozen=True, kw_only=True):
    """What became of one bound argument."""

    argument: str
    """Its path, such as ``nics[0].net-id``."""
    context: str = ""
    """The context whose config holds it, or "" for the scenario's arguments."""
    entry: str = ""
    """The entry of a mix that it belongs to."""
    type: str
    spec: Any
    matches: tuple[Match, ...] = ()
    deferred: bool = False
    note: str = ""
    """Said in place of or beside the matches, such as "resolved at run time"."""
    seconds: float = 0.0

    @property
    def label(self) -> str:
        """The argument, and whose it is unless it is the workload's only scenario's."""
        owner = f" of the context {self.context}" if self.context else ""
        return self.argument + (f" of the entry {self.entry}" if self.entry else owner)


class Phase(Record, frozen=True, kw_only=True):
    """The set-up or the cleanup of one context."""

    started_at: float
    finished_at: float
    actions: list[dict[str, Any]] = []
    error: Failure | None = None


class ContextResult(Record, frozen=True, kw_only=True):
    name: str
    config: Any
    setup: Phase
    cleanup: Phase | None = None


class HookRun(Record, frozen=True, kw_only=True):
    status: str
    started_at: float
    finished_at: float
    event_type: str
    value: Any
    error: Failure | None = None
    output: dict[str, Any] | None = None


class HookResult(Record, frozen=True, kw_only=True):
    hook: Hook
    runs: tuple[HookRun, ...] = ()
    error: Failure | None = None
    """What stopped its trigger."""


class Stats(Record, frozen=True, kw_only=True):
    """Exact figures over every iteration that has the value, failed ones included."""

    count: int
    failed: int
    min: float
    median: float
    p90: float
    p95: float
    p99: float
    max: float
    mean: float


class ActionStats(Record, frozen=True, kw_only=True):
    path: tuple[str, ...]
    """The action's name, after those of the actions around it."""
    calls: int
    """How often it ran in all. Within one iteration, its calls are summed."""
    stats: Stats


class StatusCount(Record, frozen=True, kw_only=True):
    status: int
    """0 where no whole answer came."""
    count: int
    failed: int


class RequestStats(Record, frozen=True, kw_only=True):
    """The HTTP requests of one name. Each counts by itself, however many an iteration made."""

    name: str
    stats: Stats
    first_byte: Stats | None
    """Over those whose answer began to arrive."""
    statuses: tuple[StatusCount, ...]
    """The commonest first."""
    size: int
    """The bytes of all their answers' bodies."""
    connections: int
    """How many of them opened a connection."""


class ErrorGroup(Record, frozen=True, kw_only=True):
    """The iterations that failed with one type of error at one place in the code."""

    type: str
    count: int
    first_iteration: int
    messages: tuple[tuple[str, int], ...]
    """The commonest messages, with their counts."""
    traceback: str

    @property
    def where(self) -> str:
        """The line of the user's plugin or task, such as ``shop.py:31``; "" if there is none."""
        return place_in(self.traceback)


class Summary(Record, frozen=True, kw_only=True):
    iterations: int = 0
    failed: int = 0
    started_at: float = 0.0
    seconds: float = 0.0
    """From the first iteration's start to the last one's end."""
    duration: Stats | None = None
    """End minus start, less idle time and ledger writes."""
    idle: Stats | None = None
    with_idle: Stats | None = None
    """Duration plus idle time. This and the rest are None where they would add nothing."""
    latency: Stats | None = None
    """Duration plus lateness."""
    lateness: Stats | None = None
    """From when an iteration was due to when it started."""
    resolve: Stats | None = None
    """The part of the duration that went to deferred values."""
    actions: tuple[ActionStats, ...] = ()
    """Each parent comes before its children."""
    requests: tuple[RequestStats, ...] = ()
    """In order of first appearance."""
    errors: tuple[ErrorGroup, ...] = ()

    @property
    def throughput(self) -> float:
        """Successful iterations a second."""
        return (self.iterations - self.failed) / self.seconds if self.seconds else 0.0


class LoadStep(Record, frozen=True, kw_only=True):
    """One schedule as it ran. Most workloads have one; a warm-up or a search adds more."""

    schedule: Schedule
    started_at: float
    finished_at: float = 0.0
    workers: int = 0
    started: int = 0
    finished: int = 0
    """How many were recorded, those that were cut short or never started included."""
    failed: int = 0
    not_started: int = 0
    """Arrivals that could not start before its duration was over."""
    cut_short: int = 0
    """Iterations that were still running when it was stopped."""
    generator_errors: int = 0
    """Iterations that failed for want of an input, or of this machine's descriptors or ports."""
    repeated_requests: int = 0
    """HTTP look-ups that were sent again, because the server had closed an idle connection."""
    unrecorded_requests: int = 0
    """HTTP requests that were sent meanwhile, but belonged to no running iteration."""
    suspended: float = 0.0
    """Seconds for which Ctrl-Z stopped it. Its clock stood still meanwhile."""
    counted: bool = True
    """Whether its iterations are in the workload's statistics."""
    asked_rate: float | None = None
    achieved_rate: float | None = None
    """Iterations started a second, under a schedule with a rate."""
    held_back: int = 0
    """Iterations that started late because the limit on concurrency had been reached."""
    cpu: float = 0.0
    """The share of one core that the busiest worker used."""
    bottleneck: str = ""
    """Says how the generator itself held the load back, if it did."""
    criteria: tuple[Criterion, ...] = ()
    """Kept for a probe only."""
    summary: Summary | None = None
    """Kept for a probe and a warm-up only."""

    @property
    def passed(self) -> bool:
        return all(criterion.success for criterion in self.criteria)

    @property
    def broken(self) -> list[str]:
        """The criteria that failed on what was measured, and not for a lack of data."""
        return [each.name for each in self.criteria if not (each.success or each.lacks_data)]


def counted_steps(steps: Iterable[LoadStep]) -> set[int]:
    """The positions of the steps whose iterations are in the workload's statistics."""
    return {position for position, step in enumerate(steps) if step.counted}


class WorkloadResult(Record, frozen=True, kw_only=True):
    uuid: str
    subtask: int
    position: int
    """Its place within the subtask, from 0."""
    number: int = 0
    """Its place in the task's file, from 1, whichever others were left out. 0 if not recorded."""
    workload: Workload
    """As written, but with secrets masked and the default SLA filled in."""
    status: Status = "init"
    """``init`` in a task that has ended means that the workload never started."""
    started_at: float = 0.0
    finished_at: float = 0.0
    contexts: tuple[ContextResult, ...] = ()
    resolutions: tuple[Resolution, ...] = ()
    resolution_seconds: float = 0.0
    steps: tuple[LoadStep, ...] = ()
    conclusion: str = ""
    """What the runner found out, such as the highest rate that held."""
    hooks: tuple[HookResult, ...] = ()
    cleanup_seconds: float = 0.0
    leftovers: tuple[Leftover, ...] = ()
    summary: Summary | None = None
    criteria: tuple[Criterion, ...] = ()
    error: Failure | None = None
    """What stopped it before or during the load."""
    entry_summaries: tuple[Summary, ...] = ()
    """One for each entry of its mix."""
    entry: str = ""
    """In one of a mix's ``entries``: its name."""
    bare_actions: bool = False
    """It was read from the old JSON shape, which has neither inner actions nor their failures."""

    @property
    def entries(self) -> dict[str, "WorkloadResult"]:
        """Each entry of its mix by name, as a workload with only its own figures and criteria."""
        return {
            each.name: msgspec.structs.replace(
                self,
                workload=msgspec.structs.replace(
                    self.workload, scenario=each.scenario, args=each.args, sla=each.sla, mix=()
                ),
                resolutions=tuple(it for it in self.resolutions if it.entry == each.name),
                summary=summary,
                criteria=tuple(it for it in self.criteria if it.entry == each.name),
                entry_summaries=(),
                entry=each.name,
            )
            for each, summary in zip(self.workload.mix, self.entry_summaries, strict=False)
        }

    @property
    def passed(self) -> bool:
        return self.status == "finished" and all(each.success for each in self.criteria)


class SubtaskInfo(SubtaskHeading, frozen=True, kw_only=True):
    uuid: str


class Skipped(Record, frozen=True, kw_only=True):
    """A workload that ``--skip-unavailable`` left out. It has no results, and no verdict."""

    subtask: int
    position: int
    number: int = 0
    workload: Workload
    reason: str


class TaskResult(Record, frozen=True, kw_only=True):
    uuid: str
    title: str = ""
    description: str = ""
    source: str = ""
    folder: str = ""
    tags: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    """The user's own, for its metrics."""
    status: Status = "init"
    passed: bool = False
    env_uuid: str = ""
    env_name: str = ""
    platforms: tuple[str, ...] = ()
    targets: dict[str, dict[str, str]] = {}
    """For each platform that says so, where it led, such as to which cloud and region."""
    seed: int = 0
    version: str = ""
    plugin_files: tuple[str, ...] = ()
    """The loose plugin files that were loaded, whose resource kinds a later cleanup may need."""
    created_at: float = 0.0
    updated_at: float = 0.0
    load_seconds: float = 0.0
    subtasks: tuple[SubtaskInfo, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    error: Failure | None = None
    """Why it was refused, or what went wrong outside its workloads."""
    restart_of: str = ""
    """For a restart that was refused, the id of the task that it was to run again."""
    imported_from: str = ""
    """The id that an imported task ran under. Its ledger stayed where it ran."""
    unreadable: str = ""
    """Why its stored record cannot be read, in which case only its id is known."""

    def __post_init__(self) -> None:
        if not all(0 <= each.subtask < len(self.subtasks) for each in self.skipped):
            raise ValueError("A skipped workload belongs to none of the task's subtasks")

    def name_of(self, each: "WorkloadResult | Skipped") -> str:
        """A workload's scenario, with its subtask's title if that adds anything."""
        title, scenario = self.subtasks[each.subtask].title, each.workload.scenario
        return scenario if title in ("", scenario) else f"{scenario} ({title})"

    @property
    def where(self) -> str:
        """The env and its targets in words, or "". Runs that went to one place have the same."""
        facts = [("env", self.env_name)] if self.env_name else []
        facts += [fact for _, target in sorted(self.targets.items()) for fact in target.items()]
        return ", ".join(f"{name} {value}" for name, value in facts)
