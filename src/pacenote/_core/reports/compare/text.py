"""A comparison in words, for the terminal, for Markdown and for the page."""

import re
from collections.abc import Iterator

from pacenote._core.records.results import TaskResult
from pacenote._core.reports import figures
from pacenote._core.reports.compare.changes import FigureChange
from pacenote._core.reports.compare.comparison import Comparison, WorkloadComparison
from pacenote._core.reports.compare.profiles import MIN_SAMPLES, MIN_SAMPLES_FOR_P95, TINY
from pacenote._core.samples.batch import ActionPath

HEADINGS = ("Action", "Figure", "Base", "New", "Change", "95% interval", "Finding")
_SHARES = ("errors", "outage")
_CHANGED = ("regression", "improvement")
_NAMED = 3
"""The most workloads that the headline names, and the most changes in each."""
_MOST_REQUESTS = 10
"""With more names than this, a table has only the requests that changed."""


def headline(comparison: Comparison) -> str:
    workloads = comparison.workloads
    threshold = f"{comparison.threshold * 100:g}%"
    parts = []
    if comparison.failures:
        failed = [each.name for each in workloads if each.failures]
        status = comparison.new.status
        found = "failed" if status == "finished" else f"is {status}, and failed"
        parts.append(f"The new run {found}{f' in {_some(failed)}' if failed else ''}.")
    if regressed := [each for each in workloads if each.having("regression")]:
        parts.append(
            f"Regression in {len(regressed)} of {figures.counted(len(workloads), 'workload')}."
        )
        parts += [
            f"{each.name}: {_some(main_regressions(each), '; ')}." for each in regressed[:_NAMED]
        ]
    if comparison.verdict == "inconclusive":
        held = any(each.verdict == "ok" or each.having("below threshold") for each in workloads)
        first, *others = not_compared(comparison)
        parts += [f"{'Not everything' if held else 'Nothing'} could be compared.", first]
        parts += [f"And {len(others):,} more."] if others else []
    if comparison.verdict == "ok":
        parts.append(f"No regression beyond {threshold} and the noise.")
        if unsure := sum(len(each.having("within noise")) for each in workloads):
            parts.append(
                f"{figures.counted(unsure, 'figure')} moved by more than {threshold}, but within "
                "the noise; longer runs would tell."
            )
        if any(each.having("hiccup") for each in workloads):
            parts.append("A cold start or a hiccup was not counted.")
    if comparison.base.where != comparison.new.where:
        parts.append("The runs differ in their env or cloud.")
    return " ".join(parts)


def not_compared(comparison: Comparison) -> list[str]:
    """All that keeps a workload of the base from having been compared and held."""
    lines = list(comparison.gaps)
    for workload in comparison.workloads:
        undecided = [change for change in workload.changes if change.undecided]
        if undecided and workload.verdict == "inconclusive":
            change = undecided[0]
            needed = MIN_SAMPLES_FOR_P95 if change.figure == "p95" else MIN_SAMPLES
            why = "the runs are too noisy to judge that; make them longer"
            if change.finding == "too few samples":
                why = f"judging that takes {needed} iterations in each run"
            lines.append(f"{workload.name}: {_summarized(change)}, but {why}.")
    return lines


def described(task: TaskResult) -> str:
    facts = [
        task.title,
        f"{figures.moment(task.created_at)} UTC",
        task.where,
    ]
    return ", ".join([task.uuid, *filter(None, [*facts, " ".join(task.tags)])])


def heading(workload: WorkloadComparison) -> str:
    before, after = workload.iterations
    return f"{workload.number}. {workload.name}: {before:,} and {after:,} iterations"


def rows(workload: WorkloadComparison) -> Iterator[tuple[str, ...]]:
    """The cells under ``HEADINGS``."""
    hidden = _hidden_requests(workload)
    for change in workload.changes:
        if change.request and _name(change) in hidden:
            continue
        name = _name(change) + ("" if change.action else f" ({workload.measure})")
        estimate, interval = change.estimate, _during(change)
        if estimate:
            interval = f"{_signed(change, estimate.low)} to {_signed(change, estimate.high)}"
        yield (
            name if change.figure == "median" else "",
            change.figure,
            _shown(change, change.base),
            _shown(change, change.new),
            _difference(change),
            interval,
            change.finding,
        )


def notes(workload: WorkloadComparison) -> list[str]:
    if not (hidden := _hidden_requests(workload)):
        return workload.notes
    left_out = f"Not shown, as no change was found: {figures.counted(len(hidden), 'request')}."
    return [*workload.notes, left_out]


def _hidden_requests(workload: WorkloadComparison) -> set[str]:
    changes = [change for change in workload.changes if change.request]
    names = set(map(_name, changes))
    changed = {_name(c) for c in changes if c.undecided or c.finding in _CHANGED}
    return names - changed if len(names) > _MOST_REQUESTS else set()


def markdown(comparison: Comparison) -> Iterator[str]:
    yield f"## Comparison\n\n**{_escaped(headline(comparison))}**\n\n"
    sides = [f"Base: {described(comparison.base)}", f"New: {described(comparison.new)}"]
    yield from _bullets(
        [*comparison.failures, *not_compared(comparison), *comparison.notes, *sides]
    )
    for workload in comparison.workloads:
        verdict = "" if workload.verdict == "ok" else f" ({workload.verdict})"
        yield f"\n### {_escaped(heading(workload))}{verdict}\n\n"
        yield from _bullets(notes(workload))
        if workload.changes:
            if notes(workload):
                yield "\n"
            yield f"| {' | '.join(HEADINGS)} |\n"
            yield "|---|---|--:|--:|--:|--:|---|\n"
        for *cells, finding in rows(workload):
            shown = f"**{finding}**" if finding == "regression" else finding
            yield f"| {' | '.join(map(_escaped, cells))} | {shown} |\n"


def main_regressions(workload: WorkloadComparison) -> list[str]:
    """One regression of each series: the innermost actions, the worst first, then the iteration."""
    priority = ("outage", "errors", "median", "slow stretch", "p95", "throughput")
    ranked = sorted(workload.having("regression"), key=lambda each: priority.index(each.figure))
    found: dict[ActionPath, FigureChange] = {}
    for change in ranked:
        path = (_name(change),) if change.request else change.action
        path = (change.entry, *path) if change.entry else path
        known = found.setdefault(path, change)
        # A median that a stretch merely nudged says less than the stretch.
        if known.figure == "median" and change.during and change.new > 2 * known.new:
            found[path] = change
    whole = found.pop((), None)
    for path, change in list(found.items()):
        for depth in range(1, len(path)):
            parent = found.get(path[:depth])
            if parent and _weight(parent) <= _weight(change, 2):
                del found[path[:depth]]
    actions = sorted(found.values(), key=_weight, reverse=True)
    if whole and len(actions) >= _NAMED:
        return list(map(_summarized, [*actions[: _NAMED - 1], whole, *actions[_NAMED - 1 :]]))
    return list(map(_summarized, [*actions, whole] if whole else actions))


def _weight(change: FigureChange, times: float = 1) -> tuple[bool, float]:
    return change.figure in _SHARES, times * (change.new - change.base)


def _summarized(change: FigureChange) -> str:
    """Such as "pay median +300.0% (10.0 ms to 40.0 ms)"."""
    values = f"{_shown(change, change.base)} to {_shown(change, change.new)}"
    figure = {"outage": "errors", "slow stretch": "time"}.get(change.figure, change.figure)
    return f"{_name(change)} {figure} {_difference(change)} ({values}) {_during(change)}".rstrip()


def _name(change: FigureChange) -> str:
    name = ("request " if change.request else "") + " > ".join(change.action)
    if change.entry:
        return f"{change.entry}: {name}" if name else f"entry {change.entry}"
    return name or "iteration"


def _some(items: list[str], joint: str = ", ") -> str:
    more = [f"and {len(items) - _NAMED:,} more"] if len(items) > _NAMED else []
    return joint.join([*items[:_NAMED], *more])


def _during(change: FigureChange) -> str:
    if not change.during:
        return ""
    first, last = map(figures.seconds, change.during)
    return f"at {first}" if first == last else f"from {first} until {last}"


def _shown(change: FigureChange, value: float) -> str:
    if change.figure in _SHARES:
        return figures.share(value, 1)
    return figures.rate(value) if change.figure == "throughput" else figures.seconds(value)


def _difference(change: FigureChange) -> str:
    difference = change.new - change.base
    scale = 1 if change.figure in _SHARES else max(change.base, TINY)
    return _signed(change, difference / scale)


def _signed(change: FigureChange, value: float) -> str:
    if change.figure in _SHARES:
        return f"{value * 100:+.{1 if abs(value) >= 0.001 or not value else 3}f} pt"
    return f"{value:+.1%}" if value < 10 else f"{value:+,.0%}" if value < 1e4 else ">+999,999%"


def _bullets(lines: list[str]) -> Iterator[str]:
    return (f"- {_escaped(line)}\n" for line in lines)


def _escaped(text: str) -> str:
    """Text in which Markdown finds no markup, link or mention."""
    line = figures.writable(" ".join(text.split()))
    line = re.sub(r"[\\`*_\[\]|~!#$@]|:(?=//)|(?<=www)\.|^[-+](?= )", r"\\\g<0>", line)
    return line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
