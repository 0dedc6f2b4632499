"""How the engine tells a display what is going on."""

import msgspec

from pacenote._core.records.cleanup import TaskCleanup
from pacenote._core.records.results import TaskResult, WorkloadResult
from pacenote._core.records.schedule import Schedule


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

    def task_started(self, task: TaskResult, workloads: list[WorkloadResult]) -> None: ...

    def task_refused(self, task: TaskResult) -> None:
        """In place of all other calls. The task is stored as crashed, with the reason."""

    def workload_started(self, workload: WorkloadResult) -> None: ...

    def phase(self, workload: str, text: str, done: int = 0, total: int = 0) -> None:
        """The workload with that id is at work on something other than load."""

    def load_progress(self, workload: str, progress: LoadProgress) -> None: ...

    def workload_finished(self, workload: WorkloadResult) -> None: ...

    def aborting(self, reason: str) -> None: ...

    def cleanup_finished(self, cleanup: TaskCleanup) -> None:
        """A later cleanup has done what it could for one task."""
