"""The report of one or more runs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pacenote._core.reports import figures
from pacenote._core.reports.html.page import render
from pacenote._core.reports.html.workload import WorkloadView, state_of
from pacenote.exporter import Results

_WORST_FIRST = ("crashed", "failed", "aborted", "running", "not run", "passed")
_OPEN_AT_FIRST = 5


def report(runs: Sequence[Results]) -> Iterator[str]:
    views = [
        WorkloadView(run, result, number, f"w{number}" if len(runs) == 1 else f"t{place}w{number}")
        for place, run in enumerate(runs, 1)
        for number, result in enumerate(run.workloads, 1)
    ]
    views.sort(key=lambda view: _WORST_FIRST.index(view.state))
    tasks = [(run.task, state_of(run.task.status, run.task.passed)) for run in runs]
    counts = Counter(view.state for view in views)
    title = runs[0].task.title or runs[0].task.source or "Task"
    return render(
        "report.html",
        embeds_html=any(view.embeds_html for view in views),
        title=title if len(runs) == 1 else figures.counted(len(runs), "task"),
        state=min((state for _, state in tasks), key=_WORST_FIRST.index),
        tasks=tasks,
        views=views,
        tally=", ".join(f"{count:,} {state}" for state, count in counts.items()),
        opened=_OPEN_AT_FIRST,
    )
