"""Compares two runs, workload by workload, and comes to a verdict."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from pacenote._core.records.results import Record, Stats, Summary, TaskResult, WorkloadResult
from pacenote._core.records.rows import OTHER_REQUESTS
from pacenote._core.records.selection import Selection
from pacenote._core.reports.compare import matching, profiles, series
from pacenote._core.reports.compare.changes import TESTS, FigureChange, Finding, SeriesPair
from pacenote._core.reports.compare.profiles import MIN_SAMPLES, MIN_SAMPLES_TO_READ, Profile
from pacenote._core.reports.request_notes import status_name
from pacenote._core.reports.workload_labels import differences, facts_of
from pacenote._core.samples.batch import ActionPath
from pacenote._core.samples.statistics import RequestTimes
from pacenote._core.samples.table import ColumnName
from pacenote.exporter import Results

RISK = 0.05
"""The chance that any interval of a comparison misses the truth."""

Verdict = Literal["failed", "regression", "inconclusive", "ok"]
_WORST_FIRST: tuple[Verdict, ...] = ("failed", "regression", "inconclusive", "ok")
_LISTED = 10


class WorkloadComparison(Record, frozen=True, kw_only=True):
    name: str
    number: int
    """Its place in the new run, from 1."""
    verdict: Verdict
    measure: str
    """``latency`` or ``duration``."""
    iterations: tuple[int, int]
    changes: list[FigureChange]
    failures: list[str]
    """How it fails where the base did not."""
    gaps: list[str]
    """What could not be compared."""
    notes: list[str]
    differs: str = ""
    """What of its input sets it apart from the new run's other workloads of that scenario."""

    def having(self, finding: Finding) -> list[FigureChange]:
        return [change for change in self.changes if change.finding == finding]


class Comparison(Record, frozen=True, kw_only=True):
    verdict: Verdict
    threshold: float
    base: TaskResult
    new: TaskResult
    failures: list[str]
    """How the new run fails where the base did not, in all of its workloads."""
    gaps: list[str]
    """What of the base could not be compared, in all of its workloads."""
    notes: list[str]
    workloads: list[WorkloadComparison]
    """Those that both runs have, the worst first."""


def compare(
    base: Results, new: Results, threshold: float = 0.1, only: Iterable[str] = ()
) -> Comparison:
    """The verdict is ``ok`` only if every workload of the base was compared, and held.

    :param threshold: the smallest change that matters, as a fraction
    :param only: patterns that narrow the workloads, as they narrow a task that is started
    """
    matches, missing, added = matching.pair_up(base, new, Selection(only))
    pairs = [_Pair(_Side(base, matches[place]), _Side(new, place)) for place in sorted(matches)]
    # Bonferroni's correction: the more figures, the likelier that one is off by chance. Whole
    # iterations have half of the risk, and actions and requests each a part of the rest, so that no
    # number of one kind blunts the tests of another.
    every = [each for pair in pairs for each in (pair, *pair.entries)]
    actions = sum(pair.actions_tested() for pair in every)
    requests = sum(len(pair.requests) for pair in every)
    kinds = 2 if actions and requests else 1
    tested = (len(every), kinds * actions, kinds * requests)
    risks = _Risks(*(RISK / 2 / TESTS / max(count, 1) for count in tested))
    labels = differences([facts_of(new.task, w, "", n) for n, w in enumerate(new.workloads, 1)])
    workloads = [pair.compared(threshold, risks, labels) for pair in pairs]
    workloads.sort(key=lambda each: _WORST_FIRST.index(each.verdict))

    failures = [line for each in workloads for line in each.failures]
    failures += [line for place in added for line in _failures(None, _Side(new, place))]
    if new.task.status != "finished":
        failures.insert(0, f"The new run did not finish: its status is {new.task.status}.")
    gaps = [
        f"Only in the base run: workload {place + 1}, {_Side(base, place).name}."
        for place in missing
    ]
    gaps += [line for each in workloads for line in each.gaps]
    if not (pairs or missing):
        gaps.append("The base run has no workload to compare with.")
    return Comparison(
        verdict=_verdict(failures, gaps, [each for w in workloads for each in w.changes]),
        threshold=threshold,
        base=base.task,
        new=new.task,
        failures=failures,
        gaps=gaps,
        notes=list(_notes(base, new, added)),
        workloads=workloads,
    )


class _Risks(NamedTuple):
    """The chance of a false alarm that one test of each kind may have."""

    iteration: float
    action: float
    request: float


class _Side:
    """One workload of one run, or one entry of its mix."""

    def __init__(self, run: Results, place: int, entry: WorkloadResult | None = None) -> None:
        self.run, self.number, self.result = run, place + 1, entry or run.workloads[place]
        self.name = run.task.name_of(run.workloads[place])
        if entry:
            self.name = f"The entry {entry.entry} of {self.name}"
        self.entries = {name: _Side(run, place, it) for name, it in self.result.entries.items()}
        self.summary = self.result.summary or Summary()
        self.actions = {action.path: action.stats for action in self.summary.actions}
        # What the catch-all holds differs from run to run.
        self.requests = {r.name: r for r in self.summary.requests if r.name != OTHER_REQUESTS}

    def profiles(
        self, measure: ColumnName, actions: list[ActionPath], requests: list[str]
    ) -> Iterator[Profile]:
        """Of the whole iteration, then of each action, then of each request."""
        summary = self.summary
        stats: dict[series.Subject, Stats] = {(): getattr(summary, measure)}
        stats |= {path: self.actions[path] for path in actions}
        counts = {path: s.count for path, s in stats.items() if s.count >= MIN_SAMPLES_TO_READ}
        # These are always read, as their statistics do not say how many iterations made them.
        stats |= {RequestTimes(name): self.requests[name].stats for name in requests}
        counts |= {RequestTimes(name): self.requests[name].stats.count for name in requests}
        read = series.read(self.run.samples(self.result), measure, counts, summary.started_at)
        paced = bool(summary.latency) or self.result.workload.runner == "rps"
        for path, each in stats.items():
            if path in counts:
                yield profiles.from_series(next(read), summary.seconds, paced)
            else:
                yield profiles.from_stats(each, summary.seconds)


class _Pair:
    def __init__(self, base: _Side, new: _Side) -> None:
        self._base, self._new = base, new
        self._sides = {"base": base, "new": new}
        # Rally never recorded lateness, and closed load has none.
        self._measure: ColumnName = "duration"
        if base.summary.latency and new.summary.latency:
            self._measure = "latency"
        self._fewest = min(base.summary.iterations, new.summary.iterations)
        # The old JSON shape does not say which entry an iteration ran.
        has_figures = base.entries and new.entries
        self._matched = matching.pair_entries(base.result, new.result) if has_figures else {}
        self.entries = [
            _Pair(base.entries[was], new.entries[name]) for name, was in self._matched.items()
        ]
        if self.entries:  # each entry's own are compared, and not their blend
            base.actions, base.requests, new.actions, new.requests = {}, {}, {}, {}
        self._bare = base.result.bare_actions or new.result.bare_actions
        for side in (base, new) if self._bare else ():
            side.actions = {path: stats for path, stats in side.actions.items() if len(path) == 1}
        self._shared = [path for path in new.actions if path in base.actions]
        self.requests = [name for name in new.requests if name in base.requests]

    def actions_tested(self) -> int:
        return sum(not self._rare(path) for path in self._shared)

    def compared(self, threshold: float, risks: _Risks, labels: list[str]) -> WorkloadComparison:
        base, new = self._base, self._new
        every = (self, *self.entries)
        changes = [change for pair in every for change in pair._changes(threshold, risks)]
        failures, gaps = list(_failures(base, new)), list(self._gaps())
        return WorkloadComparison(
            name=new.name,
            number=new.number,
            verdict=_verdict(failures, gaps, changes),
            measure=self._measure,
            iterations=(base.summary.iterations, new.summary.iterations),
            changes=changes,
            failures=failures,
            gaps=gaps,
            notes=list(self._notes()),
            differs=labels[new.number - 1],
        )

    def _changes(self, threshold: float, risks: _Risks) -> Iterator[FigureChange]:
        base, new = self._base, self._new
        # The times of a base that never succeeded are those of failing.
        if not self._fewest or base.summary.failed == base.summary.iterations:
            return
        both = [s.profiles(self._measure, self._shared, self.requests) for s in (base, new)]
        pair = functools.partial(
            SeriesPair, threshold=threshold, entry=new.result.entry, blended=bool(self.entries)
        )
        for path in [(), *self._shared]:
            before, after = map(next, both)
            risk, rare = (risks.action, self._rare(path)) if path else (risks.iteration, False)
            for change in pair(path, before, after, risk=risk, rare=rare).changes():
                if not (path and self._bare and change.figure in ("errors", "outage")):
                    yield change
        for name, before, after in zip(self.requests, *both, strict=True):
            # Like a rare action, a request that cannot be judged is no gap: its iteration is.
            yield from pair(
                (name,), before, after, risk=risks.request, rare=True, request=True
            ).changes()

    def _rare(self, path: ActionPath) -> bool:
        """Whether chance alone could keep the action out of a run, going by the base."""
        expected = self._base.actions[path].count * self._fewest / self._base.summary.iterations
        return expected < min(MIN_SAMPLES, self._fewest)

    def _gaps(self) -> Iterator[str]:
        base, new = self._base, self._new
        for word, side in self._sides.items():
            if not side.summary.iterations:
                yield f"{new.name} ran no iteration in the {word} run."
            elif side.result.status != "finished" and not side.result.entry:
                yield f"{new.name} did not finish in the {word} run: it is {side.result.status}."
            elif side.summary.failed == side.summary.iterations:
                yield f"{new.name} had no successful iteration in the {word} run."
        if self._fewest:
            gone = [p for p in base.actions if p not in new.actions and not self._rare(p)]
            if gone:
                yield f"{new.name} no longer runs these actions: {_listed(gone)}."
            if rarer := [path for path in self._shared if self._much_rarer(path)]:
                yield f"{new.name} runs these actions far less often: {_listed(rarer)}."
            yield from self._gaps_of_entries()

    def _gaps_of_entries(self) -> Iterator[str]:
        base, new = self._base, self._new
        gone = [(name,) for name in base.entries if name not in self._matched.values()]
        if gone and new.entries:
            yield f"{new.name} no longer has these entries: {_listed(gone)}."
        for pair in self.entries:
            if pair._base.summary.iterations:
                yield from pair._gaps()

    def _much_rarer(self, path: ActionPath) -> bool:
        """Whether its share of the successful iterations halved, which chance does not explain."""
        base, new = self._base, self._new
        share = base.actions[path].count / base.summary.iterations
        expected = share * (new.summary.iterations - new.summary.failed)
        return new.actions[path].count < min(expected / 2, expected - 6 * expected**0.5)

    def _notes(self) -> Iterator[str]:
        base, new = self._base, self._new
        earlier = matching.with_new_names(base.result, new.result)
        yield from matching.differences(earlier, new.result)
        yield from self._notes_on_parts()
        if self._bare and self._shared:
            yield "The old JSON shape has only the times of outer actions, and not their errors."
        for name, pair in zip(self._matched, self.entries, strict=True):
            yield from (f"In the entry {name}: {note}" for note in pair._notes_on_parts())
        compared = {pair._new for pair in self.entries if pair._base.summary.iterations}
        if alone := [(name,) for name, side in new.entries.items() if side not in compared]:
            yield f"The base has no figures for these entries: {_listed(alone)}."
        for word, side in self._sides.items():
            steps = side.result.steps
            if limit := next((s.bottleneck for s in steps if s.counted and s.bottleneck), ""):
                yield f"In the {word} run: {limit}"
        if both := _failing(earlier).keys() & _failing(new.result).keys():
            yield f"Both runs fail {', '.join(sorted(both))}."

    def _notes_on_parts(self) -> Iterator[str]:
        base, new = self._base, self._new
        shared = set(self._shared)
        for word, side in self._sides.items():
            if self._fewest and (alone := [path for path in side.actions if path not in shared]):
                yield f"Actions only in the {word} run: {_listed(alone)}."
            # A run that Rally or an older Pacenote recorded has none.
            names = [(name,) for name in side.requests if name not in self.requests]
            if names and base.requests and new.requests:
                yield f"Requests only in the {word} run: {_listed(names)}."
        if statuses := [(text,) for text in self._new_statuses()]:
            yield f"Statuses only in the new run: {_listed(statuses)}."

    def _new_statuses(self) -> Iterator[str]:
        for name in self.requests:
            known = {each.status for each in self._base.requests[name].statuses}
            for each in self._new.requests[name].statuses:
                if each.status not in known:
                    yield f"{status_name(each.status)} x{each.count:,} for {name}"


def _verdict(failures: list[str], gaps: list[str], changes: list[FigureChange]) -> Verdict:
    if failures:
        return "failed"
    if any(change.finding == "regression" for change in changes):
        return "regression"
    return "inconclusive" if gaps or any(change.undecided for change in changes) else "ok"


def _failing(result: WorkloadResult) -> dict[str, str]:
    return {each.name: each.detail for each in result.criteria if not each.success}


def _failures(base: _Side | None, new: _Side) -> Iterator[str]:
    known = _failing(matching.with_new_names(base.result, new.result)) if base else {}
    lost = bool(base and base.summary.iterations and not new.summary.iterations)
    for criterion, detail in _failing(new.result).items():
        if new.result.status != "init" and (lost or criterion not in known):
            yield f"{new.name} newly fails {criterion}: {detail}"


def _notes(base: Results, new: Results, added: list[int]) -> Iterator[str]:
    if base.task.where != new.task.where:
        was, now = (run.task.where or "no recorded env or cloud" for run in (base, new))
        yield f"The base ran against {was}; the new run against {now}."
    if base.task.uuid == new.task.uuid:
        yield "Both sides are the same run."
    if base.task.status != "finished":
        yield f"The base run did not finish: its status is {base.task.status}."
    for place in added:
        yield f"Only in the new run: workload {place + 1}, {_Side(new, place).name}."
    for side, task in (("base", base.task), ("new", new.task)):
        for each in task.skipped:
            yield f"The {side} run skipped {task.name_of(each)}. {each.reason}"


def _listed(paths: Sequence[ActionPath]) -> str:
    more = f" and {len(paths) - _LISTED:,} more" if len(paths) > _LISTED else ""
    return ", ".join(" > ".join(path) for path in paths[:_LISTED]) + more
