"""The report of one or more runs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pacenote._core.reports import figures
from pacenote._core.reports.html.page import render
from pacenote._core.reports.html.workload import WorkloadView, state_of
from pacenote._core.reports.workload_labels import differences, facts_of
from pacenote.exporter import Results

_WORST_FIRST = ("crashed", "failed", "aborted", "running", "not run", "passed")
_OPEN_AT_FIRST = 5
_IN_DETAIL = 20
"""How many workloads keep the finer slices that a zoom shows."""


def report(runs: Sequence[Results]) -> Iterator[str]:
    views = [
        WorkloadView(run, result, number, f"w{number}" if len(runs) == 1 else f"t{place}w{number}")
        for place, run in enumerate(runs, 1)
        for number, result in enumerate(run.workloads, 1)
    ]
    facts = [facts_of(view.task, view.result, view.task.uuid, view.number) for view in views]
    labels = {view.anchor: text for view, text in zip(views, differences(facts), strict=True)}
    views.sort(key=lambda view: _WORST_FIRST.index(view.state))
    for view in views[_IN_DETAIL:]:
        view.charts = [replace(chart, detail=None) for chart in view.charts]
    tasks = [(run.task, state_of(run.task.status, run.task.passed)) for run in runs]
    counts = Counter(view.state for view in views)
    counts += Counter(skipped=sum(len(run.task.skipped) for run in runs))
    title = runs[0].task.title or runs[0].task.source or "Task"
    yield from render(
        "report.html",
        embeds_html=any(view.embeds_html for view in views),
        title=title if len(runs) == 1 else figures.counted(len(runs), "task"),
        state=min((state for _, state in tasks), key=_WORST_FIRST.index),
        tasks=tasks,
        views=views,
        total=counts.total(),
        differences=labels,
        tally=", ".join(f"{count:,} {state}" for state, count in counts.items()),
        opened=_OPEN_AT_FIRST,
    )
