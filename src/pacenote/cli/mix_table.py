"""Shows the entries of a mix side by side."""

from collections.abc import Iterator

from pacenote._core.records.results import WorkloadResult
from pacenote._core.reports import figures
from pacenote._core.reports.entry_figures import EntryFigures, entry_figures, never_ran
from pacenote.cli.layout import columns, failed_count, paragraph, shortened
from pacenote.cli.terminal import Line, Styled

_LONGEST_NAME = 60
_TIMES = ("Median", "p95", "p99", "Max")
_HEADINGS = ("Entry", "Weight", "Share", *_TIMES, "Throughput", "Count", "Failed")


def mix_lines(result: WorkloadResult, *, whole: bool) -> Iterator[Line]:
    rows = [_row(each, whole) for each in entry_figures(result)]
    if rows and result.summary and result.summary.iterations:
        head = [Styled(name, "dim") for name in _HEADINGS]
        yield from columns([head, *rows], indent=2, right=range(1, 10), spare=(5, 6, 1, 7))
    if warning := never_ran(result):
        yield from paragraph(["  "], warning, "yellow")


def _row(entry: EntryFigures, whole: bool) -> list[str]:
    times, summary = entry.times, entry.summary
    return [
        entry.name if whole else shortened(entry.name, _LONGEST_NAME),
        entry.asked,
        entry.share,
        *(figures.seconds(getattr(times, name.lower())) if times else "" for name in _TIMES),
        figures.rate(summary.throughput),
        f"{summary.iterations:,}",
        failed_count(summary.failed),
    ]
