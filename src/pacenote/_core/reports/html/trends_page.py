"""How each workload's figures moved from run to run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from markupsafe import Markup

from pacenote._core.records.results import TaskResult
from pacenote._core.reports.compare import matching
from pacenote._core.reports.html.differences import differences, facts_of
from pacenote._core.reports.html.page import part, render
from pacenote._core.reports.html.trend import Trend
from pacenote._core.reports.html.trend_view import TrendView
from pacenote._core.store.history import history
from pacenote.exporter import Results

# Bytes. With the page around them, they stay under 2 MB.
_OVERVIEW, _WHOLE = 450_000, 1_850_000
_POINTS = (400, 200, 100, 50, 25)
"""For each chart: the first with which all trends fit."""
_OPEN_AT_FIRST = 5


def trends(runs: Sequence[Results]) -> Iterator[str]:
    found, tasks = _collect(runs)
    found.sort(
        key=lambda each: (
            each.state() == "passed",
            not each.is_slower,
            not (each.findings or each.failures),
        )
    )
    places = {each.where for each in found if each.latest}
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
        tasks=tasks,
        places=list(places),
        rows=listed,
        sections=sections,
        unlisted=_tally(found[len(listed) :]),
    )


def _collect(runs: Sequence[Results]) -> tuple[list[Trend], int]:
    """The trends, and the number of tasks."""
    found: dict[tuple[str, str, int], Trend] = {}
    # For each task file and env: the trends of its latest run, by the place that it went to.
    latest: defaultdict[tuple[str, str], dict[str, list[Trend]]] = defaultdict(dict)

    def trend_of(task: TaskResult, identity: str, repeat: int) -> Trend:
        if (key := (task.where, identity, repeat)) not in found:
            found[key] = Trend(*key)
        return found[key]

    count = 0
    for run, workloads in history(runs):
        task, count = run.task, count + 1
        earlier = latest[task.source, task.env_name]
        if workloads:
            seen: Counter[str] = Counter()
            earlier[task.where] = []
            for result in workloads:
                seen[identity := matching.identity(result)] += 1
                trend = trend_of(task, identity, seen[identity])
                trend.add(task, result)
                earlier[task.where].append(trend)
        elif not task.passed and task.status != "finished":
            # A refused task has no workloads, and may not know its cloud. It is a gap in the trends
            # of its file, unless that went to several places.
            fitting = [
                own for where, own in earlier.items() if not task.targets or where == task.where
            ]
            for trend in (
                fitting[0]
                if task.source and len(fitting) == 1
                else [trend_of(task, task.source, 0)]
            ):
                trend.add(task, None)
    return list(found.values()), count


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
