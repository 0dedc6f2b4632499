"""A comparison in words, for the terminal, for Markdown and for the page."""

import re
from collections.abc import Callable, Iterator

from pacenote.records.results import TaskResult
from pacenote.reports import figures
from pacenote.reports.compare.comparison import Change, Comparison, WorkloadComparison
from pacenote.reports.compare.estimates import MIN_SAMPLES

HEADINGS = ("Action", "Figure", "Base", "New", "Change", "95% interval", "Finding")
_FORMATS: dict[str, Callable[[float], str]] = {
    "throughput": figures.rate,
    "errors": lambda value: figures.share(value, 1),
}


def headline(comparison: Comparison) -> str:
    workloads = comparison.workloads
    threshold = f"{comparison.threshold * 100:g}%"
    parts = []
    if comparison.failures:
        parts.append("The new run failed.")
    if regressed := sum(bool(each.having("regression")) for each in workloads):
        parts.append(
            f"Regression in {regressed} of {figures.counted(len(workloads), 'workload')}: "
            f"worse by more than {threshold} and by more than the noise."
        )
    if comparison.verdict == "inconclusive":
        reason = f"too few samples. A workload needs {MIN_SAMPLES} iterations in each run"
        return f"Nothing could be compared: {reason if workloads else 'no workload is in both'}."
    parts = parts or [f"No regression beyond {threshold} and the noise."]
    if unsure := sum(len(each.having("within noise")) for each in workloads):
        parts.append(
            f"{figures.counted(unsure, 'figure')} moved by more than {threshold}, but within "
            "the noise; longer runs would tell."
        )
    if thin := sum(not any(change.estimate for change in each.changes) for each in workloads):
        parts.append(f"{figures.counted(thin, 'workload')} had too few samples.")
    return " ".join(parts)


def described(task: TaskResult) -> str:
    facts = [
        task.title,
        f"{figures.moment(task.created_at)} UTC",
        task.env_name and f"env {task.env_name}",
    ]
    return ", ".join([task.uuid, *filter(None, [*facts, " ".join(task.tags)])])


def heading(workload: WorkloadComparison) -> str:
    before, after = workload.iterations
    return f"{workload.number}. {workload.name}: {before:,} and {after:,} iterations"


def rows(workload: WorkloadComparison) -> Iterator[tuple[str, ...]]:
    """The cells under ``HEADINGS``."""
    for change in workload.changes:
        name = " > ".join(change.action) or f"iteration ({workload.measure})"
        shown = _FORMATS.get(change.figure, figures.seconds)
        estimate = change.estimate
        yield (
            name if change.figure == "median" else "",
            change.figure,
            shown(change.base),
            shown(change.new),
            _signed(change, estimate.change) if estimate else "",
            f"{_signed(change, estimate.low)} to {_signed(change, estimate.high)}"
            if estimate
            else "",
            change.finding,
        )


def markdown(comparison: Comparison) -> Iterator[str]:
    yield f"## Comparison\n\n**{headline(comparison)}**\n\n"
    sides = [f"Base: {described(comparison.base)}", f"New: {described(comparison.new)}"]
    yield from _bullets([*comparison.failures, *comparison.notes, *sides])
    for workload in worst_first(comparison):
        yield f"\n### {_escaped(heading(workload))}\n\n"
        yield from _bullets(workload.notes)
        if workload.changes:
            yield "\n" * bool(workload.notes) + f"| {' | '.join(HEADINGS)} |\n"
            yield "|---|---|--:|--:|--:|--:|---|\n"
        for *cells, finding in rows(workload):
            shown = f"**{finding}**" if finding == "regression" else finding
            yield f"| {' | '.join(map(_escaped, cells))} | {shown} |\n"


def worst_first(comparison: Comparison) -> list[WorkloadComparison]:
    return sorted(comparison.workloads, key=lambda each: not each.having("regression"))


def _signed(change: Change, value: float) -> str:
    if change.figure == "errors":
        return f"{value * 100:+.{1 if abs(value) >= 0.001 or not value else 3}f} pt"
    return f"{value:+.1%}" if value < 10 else f"{value:+,.0%}" if value < 100 else ">+9,999%"


def _bullets(lines: list[str]) -> Iterator[str]:
    return (f"- {_escaped(line)}\n" for line in lines)


def _escaped(text: str) -> str:
    """Text in which Markdown finds no markup, link or mention."""
    line = figures.writable(" ".join(text.split()))
    line = re.sub(r"[\\`*_\[\]|~!#$@]|:(?=//)|(?<=www)\.|^[-+](?= )", r"\\\g<0>", line)
    return line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
