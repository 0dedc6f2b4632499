"""Shows a workload's HTTP requests by name."""

from collections.abc import Iterator

from pacenote._core.records.results import RequestStats, Summary
from pacenote._core.reports import figures, request_notes
from pacenote._core.reports.figures import counted, seconds
from pacenote.cli import terminal
from pacenote.cli.layout import columns, failed_count, paragraph
from pacenote.cli.terminal import Line, Styled

_MOST_NAMES = 10
_MOST_STATUSES = 3
_SHORTEST_NAME, _LONGEST_NAME = 24, 60
_NARROWEST_FIGURES = 34
"""The width of the columns that are never dropped, apart from names and statuses."""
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
    if not whole:
        room = terminal.size().columns - _NARROWEST_FIGURES - max(len(row[-1]) for row in rows)
        for row in rows:
            row[0] = _without_middle(row[0], min(max(room, _SHORTEST_NAME), _LONGEST_NAME))
    head = [Styled(name, "dim") for name in _HEADINGS]
    yield from columns([head, *rows], indent=2, right=range(1, 10), spare=(7, 6, 3, 5, 4, 1))
    if hidden := len(ranked) - len(chosen):
        yield (f"    and {counted(hidden, 'more name')}, which 'task detailed' shows",)
    if note := request_notes.overflow(summary):
        yield from paragraph(["  "], note, "yellow")


def _without_middle(name: str, most: int) -> str:
    """Paths that are alike differ at their end."""
    head = most // 3
    return name if len(name) <= most else f"{name[:head]}…{name[head + 1 - most :]}"


def _weight(request: RequestStats) -> tuple[int, float]:
    return request.stats.failed, request.stats.mean * request.stats.count


def _row(request: RequestStats, whole: bool) -> list[str]:
    stats = request.stats
    statuses = [request_notes.status_text(each, request) for each in request.statuses]
    if not whole and len(statuses) > _MOST_STATUSES:
        statuses[_MOST_STATUSES:] = ["…"]
    return [
        request.name,
        *map(seconds, (stats.median, stats.p95, stats.p99, stats.max)),
        seconds(request.first_byte.median) if request.first_byte else "",
        figures.size(request.size),
        f"{request.connections:,}",
        f"{stats.count:,}",
        failed_count(stats.failed),
        ", ".join(statuses),
    ]
