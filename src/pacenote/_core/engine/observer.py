"""How the engine tells a display what is going on."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from pacenote._core.records.cleanup import TaskCleanup
from pacenote._core.records.results import TaskResult, WorkloadResult
from pacenote._core.records.schedule import Schedule

if TYPE_CHECKING:
    from pacenote._core.samples import Batch


class LoadProgress(msgspec.Struct, frozen=True, kw_only=True):
    schedule: Schedule
    seconds: float
    started: int
    finished: int
    failed: int
    p95: float | None
    """Of the latest iterations' latency."""


class Observer:
    """Does nothing. Methods are called from several threads, and should return quickly."""

    def metrics_served(self, url: str) -> None:
        """Live metrics were asked for, and can be read there from now on."""

    def task_started(self, task: TaskResult, workloads: list[WorkloadResult]) -> None: ...

    def task_refused(self, task: TaskResult) -> None:
        """In place of all later calls. The task is stored as crashed, with the reason."""

    def workload_started(self, workload: WorkloadResult) -> None: ...

    def phase(self, workload: str, text: str, done: int = 0, total: int = 0) -> None:
        """The workload with that id is at work on something other than load."""

    def iterations_finished(self, workload: str, schedule: Schedule, batch: "Batch") -> None:
        """Those of the last 0.4 s or so, as they are stored."""

    def load_progress(self, workload: str, progress: LoadProgress) -> None: ...

    def workload_finished(self, workload: WorkloadResult) -> None: ...

    def task_finished(self, task: TaskResult) -> None: ...

    def aborting(self, reason: str) -> None: ...

    def cleanup_finished(self, cleanup: TaskCleanup) -> None:
        """A later cleanup has done what it could for one task."""


def together(*observers: Observer) -> Observer:
    """One that passes each call on to all of these."""

    def call_each(methods: list[Callable[..., None]], *args: object) -> None:
        for method in methods:
            method(*args)

    joined = Observer()
    for name in vars(Observer):
        if not name.startswith("_"):
            methods = [getattr(each, name) for each in observers]
            setattr(joined, name, functools.partial(call_each, methods))
    return joined
