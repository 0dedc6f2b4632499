"""The exporters of Rally's two JSON shapes. Their writer is imported on first use."""

from collections.abc import Iterator, Sequence

from pacenote import exporter
from pacenote._core.reports.formats import noting_skipped
from pacenote.exporter import Results, StreamingExporter


@exporter.configure(name="json")
class Json(StreamingExporter):
    """Rally's JSON report, format 1.2, which can be imported and compared."""

    def stream(self, runs: Sequence[Results]) -> Iterator[bytes]:
        from pacenote.compat.reports.writing import json_report

        return json_report(runs)


@exporter.configure(name="old-json-results")
class OldJson(StreamingExporter):
    """A JSON list of workloads, as 'task results' prints it."""

    def stream(self, runs: Sequence[Results]) -> Iterator[bytes]:
        from pacenote.compat.reports.writing import old_results

        return old_results(noting_skipped(runs))
