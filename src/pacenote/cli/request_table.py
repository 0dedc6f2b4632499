"""Shows a workload's HTTP requests by name."""

from collections.abc import Iterator

from pacenote._core.records.results import RequestStats, Summary
from pacenote._core.reports import figures, request_notes
from pacenote._core.reports.figures import counted, seconds
from pacenote.cli import terminal
from pacenote.cli.layout import columns, failed_count, paragraph, shortened
from pacenote.cli.terminal import Line, Styled

_MOST_NAMES = 10
_MOST_STATUSES = 3
_LONGEST_NAME = 60
_HEADINGS = (
    *("Request", "Median", "p95", "p99", "Max", "First byte", "Received", "Connects"),
    *("Count", "Failed", "Statuses"),
)


def request_lines(summary: Summary, *, whole: bool) -> Iterator[Line]:
    """Unless ``whole``, only those that failed most, and then those that took the most time."""
    if not summary.requests:
        return
    ranked = sorted(summary.requests, key=_weight, reverse=True)
    chosen = {each.name for each in (ranked if whole else ranked[:_MOST_NAMES])}
    rows = [_row(each, whole) for each in summary.requests if each.name in chosen]
    head = [Styled(name, "dim") for name in _HEADINGS]
    yield from columns([head, *rows], indent=2, right=range(1, 10), spare=(7, 6, 3, 5, 4, 1))
    if hidden := len(ranked) - len(chosen):
        yield (f"    and {counted(hidden, 'more name')}, which 'task detailed' shows",)
    if note := request_notes.overflow(summary):
        yield from paragraph(["  "], note, "yellow")


def _weight(request: RequestStats) -> tuple[int, float]:
    return request.stats.failed, request.stats.mean * request.stats.count


def _row(request: RequestStats, whole: bool) -> list[str]:
    stats, name = request.stats, request.name
    statuses = [request_notes.status_text(each, request) for each in request.statuses]
    if not whole:
        name = shortened(name, max(min(_LONGEST_NAME, terminal.size().columns // 2), 20))
        if len(statuses) > _MOST_STATUSES:
            statuses[_MOST_STATUSES:] = ["…"]
    return [
        name,
        *map(seconds, (stats.median, stats.p95, stats.p99, stats.max)),
        seconds(request.first_byte.median) if request.first_byte else "",
        figures.size(request.size),
        f"{request.connections:,}",
        f"{stats.count:,}",
        failed_count(stats.failed),
        ", ".join(statuses),
    ]
