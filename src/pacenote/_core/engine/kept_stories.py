"""Decides which of the stories that a workload's workers send are stored."""

from collections.abc import Sequence

from msgspec.structs import replace

from pacenote._core.engine.plan import Plan
from pacenote._core.load.story_keeper import Told
from pacenote._core.records.places import located
from pacenote._core.records.results import LoadStep
from pacenote._core.records.stories import MOST_SLOWEST, FailureKind, FailureSample, Story

_LOAD = -1
"""Stands for all steps but warm-ups and probes, each of which has a choice of its own."""
_FEW_SLOWEST, _FEW_FAILURES = 1, 3
"""What is kept of a step that the statistics leave out."""
_MOST_PROBES = 10


class _Choice:
    def __init__(self) -> None:
        self.sample = FailureSample()
        self.slowest: list[Story] = []
        self.failures: list[tuple[Story, FailureKind]] = []

    def add(self, story: Story, kind: FailureKind | None) -> None:
        if kind and self.sample.takes(kind):
            self.failures.append((story, kind))
        ranked = sorted([*self.slowest, story], key=lambda each: -each.duration)
        # In a mix, one slow entry must not hide the slowest of the others.
        firsts = {each.entry: each for each in reversed(ranked)}
        others = [each for each in ranked[MOST_SLOWEST:] if each is firsts[each.entry]]
        self.slowest = ranked[:MOST_SLOWEST] + others

    def stories(self, counted: bool) -> list[Story]:
        slowest, failures = self.slowest, [story for story, _ in self.failures]
        if not counted:
            firsts = {kind: story for story, kind in reversed(self.failures)}.values()
            slowest = slowest[:_FEW_SLOWEST]
            failures = sorted(firsts, key=lambda each: each.iteration)[:_FEW_FAILURES]
        numbers = {each.iteration for each in slowest}
        others = [each for each in failures if each.iteration not in numbers]
        others.sort(key=lambda each: each.iteration)
        return [*(replace(each, slowest=True) for each in slowest), *others]


class KeptStories:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._choices: dict[int, _Choice] = {}

    def add(self, told: list[Told], steps: Sequence[LoadStep]) -> None:
        """:param told: of the last of the steps"""
        position, step = len(steps) - 1, steps[-1]
        key = position if step.schedule.warmup or step.schedule.probe else _LOAD
        if key not in self._choices:
            self._forget_old_probes(steps)
            self._choices[key] = _Choice()
        for story, entry, kind in told:
            whole = replace(
                story,
                step=position,
                entry=self._plan.workload.entries[entry].name,
                started_at=step.started_at + story.started_at,
                where=located(story.where, self._plan.locate),
            )
            self._choices[key].add(whole, kind)

    def stories(self, steps: Sequence[LoadStep]) -> list[Story]:
        """Those of the counted steps first, and of each step the slowest first."""
        counted = {key: key == _LOAD or steps[key].counted for key in self._choices}
        keys = sorted(counted, key=lambda key: not counted[key])
        return [story for key in keys for story in self._choices[key].stories(counted[key])]

    def _forget_old_probes(self, steps: Sequence[LoadStep]) -> None:
        """The last one that held may yet be the one that counts."""
        probes = [key for key in self._choices if key != _LOAD and steps[key].schedule.probe]
        held = [key for key in probes if steps[key].criteria and steps[key].passed][-1:]
        for key in probes[: 1 - _MOST_PROBES]:
            if key not in held:
                del self._choices[key]
