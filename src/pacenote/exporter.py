"""Exporters: plugins that turn results into a file, or send them to another system."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from pacenote import plugin

if TYPE_CHECKING:
    from pacenote._core.records.results import TaskResult, WorkloadResult
    from pacenote._core.records.stories import Story
    from pacenote._core.samples import Samples

__all__ = ["Results", "StreamingExporter", "TaskExporter", "configure"]

configure = plugin.configure


class Results(Protocol):
    """One run of a task, from the store or from an exported file."""

    @property
    def task(self) -> "TaskResult": ...

    @property
    def workloads(self) -> "list[WorkloadResult]": ...

    def samples(self, workload: "WorkloadResult", *, everything: bool = False) -> "Samples": ...

    def stories(self, workload: "WorkloadResult") -> "list[Story]": ...


@plugin.base()
class TaskExporter(plugin.Plugin):
    """Define ``generate``. ``tasks_results`` holds a dict for each task, with every iteration."""

    KIND = "exporter"

    def __init__(
        self, tasks_results: list[dict[str, Any]], output_destination: str | None, api: Any = None
    ) -> None:
        self.tasks_results = tasks_results
        self.output_destination = output_destination
        self.api = api

    def generate(self) -> Mapping[str, Any] | None:
        """Returns any of ``files`` (text by path), ``print`` (text) and ``open`` (a URL)."""
        raise NotImplementedError


class StreamingExporter(TaskExporter):
    """Define ``stream``, to write one file of any size without holding it in memory."""

    def stream(self, runs: Sequence[Results]) -> Iterator[str | bytes]:
        """The file, piece by piece. Text is written as UTF-8."""
        raise NotImplementedError
