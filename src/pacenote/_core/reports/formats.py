"""The built-in exporters. Each imports its writer on first use, so that listing them is quick."""

import logging
from collections.abc import Iterator, Sequence

from pacenote import exporter
from pacenote.exporter import Results, StreamingExporter

LOG = logging.getLogger(__name__)


def noting_skipped(runs: Sequence[Results]) -> Sequence[Results]:
    """For a format that has no place for a workload without results."""
    if names := dict.fromkeys(run.task.name_of(it) for run in runs for it in run.task.skipped):
        LOG.warning("These workloads were skipped, and have no results: %s.", ", ".join(names))
    return runs


@exporter.configure(name="html")
class Html(StreamingExporter):
    """The report, as one HTML file that needs no network."""

    def stream(self, runs: Sequence[Results]) -> Iterator[str]:
        from pacenote._core.reports.html.task_page import report

        return report(runs)


@exporter.configure(name="html-static")
class StaticHtml(Html):
    """The same as html."""


@exporter.configure(name="trends-html")
class Trends(StreamingExporter):
    """How each workload's figures moved from run to run, as one HTML file."""

    def stream(self, runs: Sequence[Results]) -> Iterator[str]:
        from pacenote._core.reports.html.trends_page import trends

        return trends(noting_skipped(runs))


@exporter.configure(name="trends-html-static")
class StaticTrends(Trends):
    """The same as trends-html."""


@exporter.configure(name="junit-xml")
class JUnit(StreamingExporter):
    """JUnit XML: a suite for each task and a test case for each workload."""

    def stream(self, runs: Sequence[Results]) -> Iterator[str]:
        from pacenote._core.reports.junit import junit

        return junit(runs)


@exporter.configure(name="csv")
class Csv(StreamingExporter):
    """A row for each iteration, with a column for each action."""

    def stream(self, runs: Sequence[Results]) -> Iterator[str]:
        from pacenote._core.reports.csv_export import iterations_csv

        return iterations_csv(noting_skipped(runs))


@exporter.configure(name="requests-csv")
class RequestsCsv(StreamingExporter):
    """A row for each HTTP request."""

    def stream(self, runs: Sequence[Results]) -> Iterator[str]:
        from pacenote._core.reports.csv_export import requests_csv

        return requests_csv(noting_skipped(runs))


@exporter.configure(name="openmetrics")
class OpenMetrics(StreamingExporter):
    """Each workload's verdict, counts and percentiles, as OpenMetrics text."""

    def stream(self, runs: Sequence[Results]) -> Iterator[str]:
        from pacenote._core.reports.openmetrics import openmetrics

        return openmetrics(runs)
