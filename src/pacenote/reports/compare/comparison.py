"""Compares two runs, figure by figure, and comes to a verdict."""

from collections.abc import Iterator
from typing import Literal

from pacenote.exporter import Results
from pacenote.records.results import Record, Summary, TaskResult, WorkloadResult
from pacenote.reports.compare import estimates, matching
from pacenote.reports.compare.estimates import Estimate, Profile
from pacenote.samples.batch import Path
from pacenote.samples.table import ColumnName

RISK = 0.05
"""The chance that any interval of a comparison misses the truth."""

FigureName = Literal["median", "p95", "throughput", "errors"]
Finding = Literal["regression", "improvement", "within noise", "below threshold", "too few samples"]
Verdict = Literal["ok", "regression", "failed", "inconclusive"]

_FIGURES: tuple[FigureName, ...] = ("median", "p95", "throughput", "errors")


class Change(Record, frozen=True, kw_only=True):
    action: Path
    """Empty for the whole iteration."""
    figure: FigureName
    base: float
    new: float
    estimate: Estimate | None
    """Relative, but for errors, where it is the difference between the two shares."""
    finding: Finding


class WorkloadComparison(Record, frozen=True, kw_only=True):
    name: str
    number: int
    """Its place in the new run, from 1."""
    measure: str
    """``latency`` or ``duration``."""
    iterations: tuple[int, int]
    changes: list[Change]
    notes: list[str]

    def having(self, finding: Finding) -> list[Change]:
        return [change for change in self.changes if change.finding == finding]


class Comparison(Record, frozen=True, kw_only=True):
    verdict: Verdict
    threshold: float
    base: TaskResult
    new: TaskResult
    failures: list[str]
    """How the new run fails where the base did not."""
    notes: list[str]
    workloads: list[WorkloadComparison]


def compare(base: Results, new: Results, threshold: float = 0.1) -> Comparison:
    """:param threshold: the smallest change that matters, as a fraction"""
    matches = matching.pair_up(base, new)
    pairs = [_Pair(base, matches[place], new, place) for place in sorted(matches)]
    # Bonferroni's correction: the more figures, the likelier that one is off by chance.
    risk = RISK / max(sum(pair.testable() for pair in pairs), 1)
    workloads = [pair.compared(threshold, risk) for pair in pairs]

    failures = list(_failures(base, new, matches))
    findings = {change.finding for each in workloads for change in each.changes}
    verdict: Verdict = "ok"
    if failures:
        verdict = "failed"
    elif "regression" in findings:
        verdict = "regression"
    elif findings <= {"too few samples"}:
        verdict = "inconclusive"
    return Comparison(
        verdict=verdict,
        threshold=threshold,
        base=base.task,
        new=new.task,
        failures=failures,
        notes=list(_notes(base, new, matches)),
        workloads=workloads,
    )


class _Pair:
    def __init__(self, base: Results, base_place: int, new: Results, place: int) -> None:
        self._before, self._after = base.workloads[base_place], new.workloads[place]
        self._name, self._number = matching.name_of(new.task, self._after), place + 1
        self._summaries = [each.summary or Summary() for each in (self._before, self._after)]
        # Rally never recorded lateness, and closed load has none.
        self._measure: ColumnName = "latency"
        if not all(summary.latency for summary in self._summaries):
            self._measure = "duration"
        self._paths = [[action.path for action in each.actions] for each in self._summaries]
        self._profiles: dict[Path, list[Profile]] = {}
        if all(summary.iterations for summary in self._summaries):
            samples = [base.samples(self._before), new.samples(self._after)]
            shared = set(self._paths[0])
            for path in [(), *(path for path in self._paths[1] if path in shared)]:
                self._profiles[path] = [
                    estimates.profile(each, path or self._measure, of.started_at, of.seconds)
                    for each, of in zip(samples, self._summaries, strict=True)
                ]

    def testable(self) -> int:
        return sum(_enough(name, *each) for each in self._profiles.values() for name in _FIGURES)

    def compared(self, threshold: float, risk: float) -> WorkloadComparison:
        return WorkloadComparison(
            name=self._name,
            number=self._number,
            measure=self._measure,
            iterations=(self._summaries[0].iterations, self._summaries[1].iterations),
            changes=[
                self._change(path, name, threshold, risk)
                for path in self._profiles
                for name in _FIGURES
            ],
            notes=list(self._notes()),
        )

    def _change(self, path: Path, name: FigureName, threshold: float, risk: float) -> Change:
        before, after = (getattr(each, name).whole for each in self._profiles[path])
        estimate = self._estimate(path, name, risk)
        finding: Finding
        if estimate is None:
            finding = "too few samples"
        elif abs(after - before) <= threshold * before:
            finding = "below threshold"
        elif estimate.low <= 0 <= estimate.high:
            finding = "within noise"
        else:
            finding = "regression" if (after > before) != (name == "throughput") else "improvement"
        return Change(
            action=path, figure=name, base=before, new=after, estimate=estimate, finding=finding
        )

    def _estimate(self, path: Path, name: FigureName, risk: float) -> Estimate | None:
        base, new = self._profiles[path]
        if not _enough(name, base, new):
            return None
        if name == "errors":
            return estimates.share_change(base, new, risk)
        if name == "throughput":
            usual = min(each.median.whole for each in self._profiles[()])
            span = min(each.seconds for each in self._summaries)
            return estimates.rate_change(base.throughput, new.throughput, risk, usual, span)
        return estimates.time_change(name, getattr(base, name), getattr(new, name), risk)

    def _notes(self) -> Iterator[str]:
        yield from matching.differences(self._before, self._after)
        sides = zip(("base", "new"), (self._before, self._after), self._paths, strict=True)
        for side, result, paths in sides:
            if not (result.summary and result.summary.iterations):
                yield f"No iteration ran in the {side} run."
            elif self._profiles:
                alone = [" > ".join(path) for path in paths if path not in self._profiles]
                if alone:
                    yield f"Actions only in the {side} run: {', '.join(alone)}."
            if limit := next(
                (s.bottleneck for s in result.steps if s.counted and s.bottleneck), ""
            ):
                yield f"In the {side} run: {limit}"
        if both := _failing(self._before).keys() & _failing(self._after).keys():
            yield f"Both runs fail {', '.join(sorted(both))}."


def _enough(name: FigureName, base: Profile, new: Profile) -> bool:
    return all(getattr(each, name).blocks is not None for each in (base, new))


def _failing(result: WorkloadResult) -> dict[str, str]:
    return {each.name: each.detail for each in result.criteria if not each.success}


def _failures(base: Results, new: Results, matches: dict[int, int]) -> Iterator[str]:
    if new.task.status != "finished":
        yield f"The new run did not finish: its status is {new.task.status}."
    for place, result in enumerate(new.workloads):
        before = base.workloads[matches[place]] if place in matches else None
        known = _failing(before) if before else {}
        ran_before = bool(before and before.summary and before.summary.iterations)
        lost = ran_before and not (result.summary and result.summary.iterations)
        for criterion, detail in _failing(result).items():
            if result.status != "init" and (lost or criterion not in known):
                yield f"{matching.name_of(new.task, result)} newly fails {criterion}: {detail}"


def _notes(base: Results, new: Results, matches: dict[int, int]) -> Iterator[str]:
    if base.task.uuid == new.task.uuid:
        yield "Both sides are the same run."
    if base.task.status != "finished":
        yield f"The base run did not finish: its status is {base.task.status}."
    for side, run, matched in (("base", base, set(matches.values())), ("new", new, set(matches))):
        for place, result in enumerate(run.workloads):
            if place not in matched:
                name = matching.name_of(run.task, result)
                yield f"Only in the {side} run: workload {place + 1}, {name}."
