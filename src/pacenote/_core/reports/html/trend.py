"""The runs of one workload in one place, as columns, so that a year of them fits in memory."""

import hashlib
import math
import re
import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pacenote._core.records.results import Summary, TaskResult, WorkloadResult
from pacenote._core.reports import figures
from pacenote._core.reports.compare.estimates import OWN_NOISE
from pacenote._core.reports.compare.profiles import MIN_SAMPLES_FOR_P95
from pacenote._core.reports.html import slowdowns
from pacenote._core.reports.html.charts import Floats
from pacenote._core.reports.html.page import clip
from pacenote._core.reports.html.slowdowns import Slowdown
from pacenote._core.reports.html.workload import state_of
from pacenote._core.samples.batch import ActionPath

FIGURES = ("iterations", "failed", "median", "p95", "max", "throughput")
_RISK = 0.002
_THRESHOLD = 0.1
_THRESHOLD_OF_PARTS = 0.25
"""For the p95 and for an action, which are noisier than the whole iteration's median."""
_LONGEST_REASON = 300
_VARYING = re.compile(r"(?<!\S)(?!\W?[45]\d\d\W?(?!\S)(?! [mµ]?s\b))[^\s\d]*\d\S*( [mµ]?s\b)?")
"""A word with a digit in it, and its unit, unless it could be the status of an HTTP error."""


class Failed(NamedTuple):
    """Why a run did not pass."""

    state: str
    reason: str
    kind: str
    """Alike for runs that failed in the same way, whatever the figures and the ids."""


class Finding(NamedTuple):
    figure: str
    """Of the whole iteration. Empty for the median of ``action``."""
    slowdown: Slowdown
    lasts: bool
    action: ActionPath = ()
    """The action that slowed, or that grew most when the whole iteration did."""
    entry: str = ""
    """The entry of a mix that it is about."""

    @property
    def text(self) -> str:
        _, _, before, during, gradual = self.slowdown
        change = f"{figures.seconds(before)} to {figures.seconds(during)}"
        text = f"{self.figure} {during / before - 1:+,.0%} ({change}){', gradually' * gradual}"
        if name := " > ".join(self.action):
            text = f"{text}, most of all in {name}" if self.figure else f"{name} median{text}"
        return f"{self.entry}: {text}" if self.entry else text

    def repeats(self, other: "Finding") -> bool:
        """Whether it is the same event, seen in a lesser figure."""
        new, old = self.slowdown, other.slowdown
        shared = min(new.last, old.last) - max(new.first, old.first) + 1
        related = not self.action or self.action == other.action[: len(self.action)]
        lesser = self.figure != other.figure or (not self.figure and self.action != other.action)
        return (
            self.entry == other.entry and lesser and related and 2 * shared > new.last - new.first
        )


class Trend:
    def __init__(self, where: str, identity: str, repeat: int) -> None:
        """:param repeat: which it is, from 1, of a task's workloads with the same identity"""
        key = ascii((where, identity, repeat)).encode()
        self.anchor = "w" + hashlib.sha256(key).hexdigest()[:10]
        """The same in each page that is made, so that a link to it lasts."""
        self.where, self.repeat = where, repeat
        self.tasks: list[TaskResult] = []
        self.failures: dict[int, Failed] = {}
        self.latest: tuple[TaskResult, WorkloadResult] | None = None
        """None in a trend of tasks that ran no workload."""
        self.entries: dict[str, Trend] = {}
        """Those of its mix. Each has a place for every run."""
        self._figures = array("d")
        self._actions: dict[ActionPath, array[float]] = {}
        """For each, the place of a run and its median there, in turn."""

    def add(self, task: TaskResult, result: WorkloadResult | None) -> None:
        """:param result: None if the task never got as far as having workloads"""
        place, summary = len(self.tasks), (result and result.summary) or Summary()
        entries = result.entries if result else {}
        for name in entries:
            self.entries.setdefault(name, Trend(self.where, name, 1))
        for name, own in self.entries.items():
            for earlier in self.tasks[len(own.tasks) :]:
                own.add(earlier, None)
            own.add(task, entries.get(name))
        self.tasks.append(task)
        if result:
            self.latest = task, result
        if failure := _failure(task, result):
            self.failures[place] = failure
        if times := summary.latency or summary.duration:
            counts = (summary.iterations, summary.failed)
            self._figures.extend((*counts, times.median, times.p95, times.max, summary.throughput))
        else:
            self._figures.extend([math.nan] * len(FIGURES))
        for action in summary.actions:
            self._actions.setdefault(action.path, array("d")).extend((place, action.stats.median))

    @property
    def name(self) -> str:
        if self.latest:
            return TaskResult.name_of(*self.latest)
        return f"{self.tasks[-1].source or 'A task'}, which did not start"

    def state(self, place: int = -1) -> str:
        failure = self.failures.get(place % len(self.tasks))
        return failure.state if failure else "passed"

    def column(self, name: str) -> Floats:
        return np.frombuffer(self._figures)[FIGURES.index(name) :: len(FIGURES)]

    def actions(self, most: int) -> list[ActionPath]:
        """In order of appearance. Where there are too many, those that ran most often."""
        counts = Counter({path: len(each) for path, each in self._actions.items()})
        kept = dict(counts.most_common(most))
        return [path for path in self._actions if path in kept]

    def action(self, path: ActionPath) -> Floats:
        places, medians = np.frombuffer(self._actions[path]).reshape(-1, 2).T
        found = np.full(len(self.tasks), np.nan)
        found[places.astype(np.intp)] = medians
        return found

    @cached_property
    def findings(self) -> list[Finding]:
        """The slowdowns: those that last, and then the largest."""
        found: list[Finding] = []
        for each in self._findings(_RISK):
            if not any(each.repeats(old) for old in found):
                found.append(each)
        return sorted(
            found, key=lambda each: (not each.lasts, each.slowdown.before / each.slowdown.during)
        )

    @property
    def is_slower(self) -> bool:
        return any(each.lasts for each in self.findings)

    def _findings(self, chance: float) -> Iterator[Finding]:
        """:param chance: that of a false alarm"""
        for name, own in self.entries.items():
            yield from (it._replace(entry=name) for it in own._findings(chance / len(self.entries)))
        # A percentile of a whole mix may jump from one entry's times to another's.
        if len(self.tasks) < 3 or self.entries:
            return
        # The times of a run that mostly failed are those of failing.
        sound = self.column("failed") <= self.column("iterations") / 2
        actions = [path for path, each in self._actions.items() if len(each) >= 2 * 3]

        def search(
            seconds: Floats, name: str, threshold: float, risk: float, alone: bool = False
        ) -> Iterable[tuple[Slowdown, bool]]:
            seconds = np.where(sound, seconds, np.nan)
            found = slowdowns.find(seconds, threshold, OWN_NOISE[name], risk, alone)
            return ((each, not (seconds[each.last + 1 :] > 0).any()) for each in found)

        for found, lasts in search(self.column("median"), "median", _THRESHOLD, chance, alone=True):
            yield Finding("median", found, lasts, self._grown_most(actions, found))
        p95s = np.where(
            self.column("iterations") >= MIN_SAMPLES_FOR_P95, self.column("p95"), np.nan
        )
        for found, lasts in search(p95s, "p95", _THRESHOLD_OF_PARTS, chance):
            yield Finding("p95", found, lasts)
        for path in sorted(actions, key=len, reverse=True):
            risk = chance / len(actions)
            for found, lasts in search(self.action(path), "median", _THRESHOLD_OF_PARTS, risk):
                yield Finding("", found, lasts, path)

    def _grown_most(self, actions: list[ActionPath], found: Slowdown) -> ActionPath:
        """The innermost action that has at least half of the growth, if there is one."""
        length = min(max(found.last - found.first + 1, 10), 100)
        enough: dict[ActionPath, float] = {}
        for path in actions:
            seconds = self.action(path)
            parts = seconds[: found.first][-length:], seconds[found.first : found.last + 1][:length]
            if found.gradual:
                parts = seconds[: found.first], seconds[-found.first :]
            before, during = (part[part > 0] for part in parts)
            if len(before) and len(during):
                growth = float(np.median(during) - np.median(before))
                if growth >= (found.during - found.before) / 2:
                    enough[path] = growth
        return max(enough, key=lambda path: (len(path), enough[path]), default=())


def _failure(task: TaskResult, result: WorkloadResult | None) -> Failed | None:
    if result and result.passed:
        return None
    state = state_of(result.status, result.passed) if result else "not run"
    failing = [each for each in (result.criteria if result else ()) if not each.success][:3]
    reasons = [f"{each.name}: {each.detail}" for each in failing]
    causes = []
    if result and result.summary and result.summary.errors:
        group = result.summary.errors[0]
        causes.append(f"{group.type}: {group.messages[0][0] if group.messages else ''}")
        reasons.append(f"{group.count:,} x {causes[0]}")
    # What went wrong outside the workloads does not explain a workload that ran to its end.
    errors = result.error if result else None, None if state == "failed" else task.error
    for error in filter(None, errors):
        causes.append(error.message)
        if not any(error.message in each for each in reasons):
            reasons.append(error.message)
    kind = [state, *(each.name for each in failing), _VARYING.sub("", _lines(causes))]
    return Failed(state, _lines(reasons), sys.intern(" ".join(kind)))


def _lines(texts: list[str]) -> str:
    return "\n".join(clip(" ".join(each.split()), _LONGEST_REASON) for each in texts)
