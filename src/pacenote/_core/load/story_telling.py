"""Turns what the loop had of one iteration into its story, which is masked and of bounded size."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from pacenote._core import clock, masking
from pacenote._core.branches import Changes, Iteration, left_out
from pacenote._core.identities import Identity
from pacenote._core.load import story_requests
from pacenote._core.load.failures import Error
from pacenote._core.load.story_values import SmallValues, shown_values
from pacenote._core.records.places import place_in
from pacenote._core.records.stories import (
    MOST_PARTS,
    Story,
    StoryAction,
    StoryWait,
    WaitState,
    thinned,
    weight_of,
)
from pacenote._core.seen_waits import SeenWait
from pacenote._core.sent_requests import SentRequest
from pacenote.atomic import EPOCH, Action

_LONGEST_NAME = 200
_LONGEST_MESSAGE = 2000


class Ending(msgspec.Struct, eq=False):
    """What is known of an iteration as it ends. Its moments are on ``clock.now()``."""

    number: int
    due: float
    start: float
    end: float
    error: Error | None
    actions: list[Action]
    requests: Sequence[SentRequest]
    iteration: Iteration | None
    user: Identity | None = None
    values: SmallValues = []
    stuck_at: str = ""
    """The plugin's line that it was at, if it was given up on."""
    notes: tuple[masking.Notes, ...] = ()
    """Where its secrets are, which the worker may have forgotten by the time that it is told."""

    def duration(self) -> float:
        whole = self.end - self.start
        if self.iteration and (changes := self.iteration.changes):
            return max(whole - sum(left_out(changes, self.start, self.end)), 0.0)
        return whole


def story_of(ending: Ending, zero: float) -> Story:
    """Its ``started_at`` counts from ``zero``."""
    iteration, user = ending.iteration or Iteration(), ending.user
    error_type, message, traceback = ending.error or ("", "", "")
    answered = [each for each in ending.requests if each.head is not None]
    requests = thinned(answered, MOST_PARTS, weight_of)
    # The last answer may be why the scenario raised, but is never why it was stopped.
    bodies = story_requests.telling_answers(requests, bool(traceback)) if ending.error else []
    notes = [*ending.notes, *(notes for each in requests for notes in each.notes)]
    masker = masking.Masker.knowing(
        story_requests.secrets_in(bodies), notes, at_any_cost=bool(ending.error)
    )
    course = _Course(ending.start, ending.end, masker)
    actions = list(course.actions(ending.actions))
    waits = [course.wait(each) for each in iteration.waits if each.start <= ending.end]
    waits = sorted([*waits, *course.pauses(iteration.changes)], key=lambda each: each.start)
    omitted = {
        "actions": len(actions) - MOST_PARTS,
        "requests": len(ending.requests) - len(requests),
        "waits": max(len(waits) - MOST_PARTS, 0) + iteration.lost_waits,
    }
    return Story(
        iteration=ending.number,
        started_at=ending.start - zero,
        end=course.since(ending.end),
        duration=ending.duration(),
        lateness=max(ending.start - ending.due, 0.0) if ending.due else 0.0,
        error_type=error_type,
        error=masker.text(message)[:_LONGEST_MESSAGE],
        where=place_in(traceback) or ending.stuck_at,
        user=course.name(user.label) if user else "",
        project=course.name(user.project_name or user.project or "") if user else "",
        values=shown_values(ending.values, masker),
        trace_id=iteration.trace_id,
        actions=tuple(
            msgspec.structs.replace(each, name=course.name(each.name))
            for each in thinned(actions, MOST_PARTS, weight_of)
        ),
        requests=tuple(
            story_requests.told(each, course.offset, masker, any(each is it for it in bodies))
            for each in requests
        ),
        waits=tuple(thinned(waits, MOST_PARTS, weight_of)),
        omitted={name: count for name, count in omitted.items() if count > 0},
    )


class _Course:
    """Places an iteration's parts within it. Its code may have run on, and still change them."""

    def __init__(self, start: float, end: float, masker: masking.Masker) -> None:
        self._start, self._end, self._masker = start, end, masker

    def name(self, text: object) -> str:
        return self._masker.name(str(text))[:_LONGEST_NAME]

    def since(self, moment: float) -> float:
        return round(min(max(moment, self._start), self._end) - self._start, 7)

    def offset(self, reading: float) -> float:
        """Of a reading of ``perf_counter``."""
        return self.since(clock.running(reading))

    def actions(self, siblings: list[Any], depth: int = 0) -> Iterator[StoryAction]:
        """Their names are yet to be masked."""
        for action in siblings[:]:
            start, end = (
                clock.running((action.get(key) or math.inf) - EPOCH)
                for key in ("started_at", "finished_at")
            )
            if start > self._end + 1e-6:
                continue
            yield StoryAction(
                name=str(action["name"]),
                depth=depth,
                start=self.since(start),
                end=self.since(end),
                failed="failed" in action or end > self._end + 1e-6,
            )
            yield from self.actions(action.get("children") or [], depth + 1)

    def wait(self, seen: SeenWait) -> StoryWait:
        start, end = self.since(seen.start), self.since(seen.end or math.inf)
        states = [(moment, name) for moment, name in seen.states[:] if moment <= self._end]
        edges = [start, *(self.since(moment) for moment, _ in states[1:]), end]
        return StoryWait(
            goal=self._masker.text(seen.goal)[:_LONGEST_NAME],
            start=start,
            end=end,
            failed=seen.failed or not 0 < seen.end <= self._end,
            states=tuple(
                WaitState(name=self._masker.text(name)[:80], start=edges[at], end=edges[at + 1])
                for at, (_, name) in enumerate(states)
            ),
        )

    def pauses(self, changes: Changes) -> Iterator[StoryWait]:
        """Those of several branches are one where they overlap."""
        pausing, start = 0, 0.0
        for moment, _, idle, _ in sorted(changes):
            if clock.running(moment) > self._end:
                break
            if idle and not pausing:
                start = self.offset(moment)
            pausing += idle
            if idle and not pausing:
                yield StoryWait(kind="pause", start=start, end=self.offset(moment))
        if pausing:
            yield StoryWait(kind="pause", start=start, end=self.since(self._end))
