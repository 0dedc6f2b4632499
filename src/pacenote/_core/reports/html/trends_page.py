"""How each workload's figures moved from run to run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from markupsafe import Markup

from pacenote._core.records.results import LIVE_STATUSES, TaskResult, WorkloadResult
from pacenote._core.reports.compare import matching
from pacenote._core.reports.html.page import part, render
from pacenote._core.reports.html.trend import Trend
from pacenote._core.reports.html.trend_view import TrendView
from pacenote._core.reports.workload_labels import differences, facts_of
from pacenote._core.store.history import history
from pacenote.exporter import Results

# Bytes. With the page around them, they stay under 2 MB.
_OVERVIEW, _WHOLE = 450_000, 1_850_000
_POINTS = (400, 200, 100, 50, 25)
"""For each chart: the first with which all trends fit."""
_OPEN_AT_FIRST = 5

_File = tuple[str, str]
"""A task file, and the env that it ran on."""


def trends(runs: Sequence[Results]) -> Iterator[str]:
    collected = _Collected()
    for run, workloads in history(runs):
        collected.add(run.task, workloads)
    found = sorted(collected.trends(), key=_urgency)
    places = {each.where for each in found if each.latest or each.where}
    facts = {each: facts_of(*each.latest, each.where, each.repeat) for each in found if each.latest}
    labels = dict(zip(facts, differences([*facts.values()]), strict=True))

    def views(points: int) -> Iterator[TrendView]:
        return (TrendView(each, labels.get(each, ""), points) for each in found)

    def rows(linked: int) -> list[Markup]:
        made = (
            part("trend_row.html", view=view, linked=n < linked, places=places)
            for n, view in enumerate(views(1))
        )
        return _that_fit(made, _OVERVIEW)

    listed = rows(len(found))
    room = _WHOLE - sum(len(row.encode()) for row in listed)
    for points in _POINTS:
        made = (
            part("trend.html", view=view, open=n < _OPEN_AT_FIRST, places=places)
            for n, view in zip(range(len(listed)), views(points), strict=False)
        )
        sections = _that_fit(made, room)
        if len(sections) == len(listed):
            break
    else:
        listed = rows(len(sections))[: len(listed)]
    yield from render(
        "trends.html",
        title="Trends",
        count=len(found),
        tally=_tally(found),
        tasks=collected.tasks,
        running=collected.running,
        places=list(places),
        reached=len({each.where for each in found if each.latest}),
        rows=listed,
        sections=sections,
        unlisted=_tally(found[len(listed) :]),
    )


class _Collected:
    """Sorts the workloads of tasks, which come oldest first, into trends.

    A task that was refused has no workloads, and may not know its cloud. It counts as a run in
    the trends of its file's previous run, or else of the next, unless it could have gone to more
    than one place.
    """

    def __init__(self) -> None:
        self.tasks = self.running = 0
        self._trends: dict[tuple[str, str, int], Trend] = {}
        self._latest: defaultdict[_File, dict[str, list[Trend]]] = defaultdict(dict)
        """For each place that a file went to, the trends of its latest run there."""
        self._refused: defaultdict[_File, list[TaskResult]] = defaultdict(list)
        """Those that no trend has taken."""

    def add(self, task: TaskResult, workloads: list[WorkloadResult]) -> None:
        self.tasks += 1
        self.running += task.status in LIVE_STATUSES
        if workloads:
            self._add_started(task, workloads)
        elif task.status not in (*LIVE_STATUSES, "finished"):
            file = task.source, task.env_name
            fitting = [own for where, own in self._latest[file].items() if _fits(task, where)]
            if len(fitting) == 1:
                for trend in fitting[0]:
                    trend.add(task, None)
            else:
                self._refused[file].append(task)

    def trends(self) -> list[Trend]:
        for task in chain.from_iterable(self._refused.values()):
            self._trend(task, task.source, 0).add(task, None)
        self._refused.clear()
        return [trend for trend in self._trends.values() if trend.tasks]

    def _add_started(self, task: TaskResult, workloads: list[WorkloadResult]) -> None:
        file, seen, trends = (task.source, task.env_name), Counter[str](), []
        for result in workloads:
            seen[identity := matching.identity(result)] += 1
            trends.append(self._trend(task, identity, seen[identity]))
        latest = self._latest[file]
        if task.where not in latest and not any(trend.tasks for trend in trends):
            waiting = self._refused.pop(file, [])
            for refused in waiting:
                if _fits(refused, task.where) and (refused.targets or not latest):
                    for trend in trends:
                        trend.add(refused, None)
                else:
                    self._refused[file].append(refused)
        latest[task.where] = trends
        for trend, result in zip(trends, workloads, strict=True):
            # The figures of half a run would pass for a failure, or for a change.
            if task.status not in LIVE_STATUSES or result.status not in LIVE_STATUSES:
                trend.add(task, result)

    def _trend(self, task: TaskResult, identity: str, repeat: int) -> Trend:
        if (key := (task.where, identity, repeat)) not in self._trends:
            self._trends[key] = Trend(*key)
        return self._trends[key]


def _fits(refused: TaskResult, where: str) -> bool:
    return bool(refused.source) and (not refused.targets or refused.where == where)


def _urgency(trend: Trend) -> tuple[bool, bool, bool, float]:
    """What does not fit on the page is then the calmest and the oldest."""
    calm = not (trend.findings or trend.failures)
    return trend.state() == "passed", not trend.is_slower, calm, -trend.tasks[-1].created_at


def _that_fit(pieces: Iterable[Markup], room: int) -> list[Markup]:
    taken = []
    for piece in pieces:
        if (room := room - len(piece.encode())) < 0:
            break
        taken.append(piece)
    return taken


def _tally(found: list[Trend]) -> str:
    def word(trend: Trend) -> str:
        return "slower" if trend.state() == "passed" and trend.is_slower else trend.state()

    return ", ".join(f"{count:,} {state}" for state, count in Counter(map(word, found)).items())
