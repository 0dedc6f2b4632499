"""A story as the rows of a waterfall, and the words about it that the terminal and a page share."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from pacenote._core.records.results import LoadStep
from pacenote._core.records.stories import (
    Part,
    Story,
    StoryAction,
    StoryRequest,
    StoryWait,
    WaitState,
)
from pacenote._core.reports.figures import counted, seconds

_FOLDED_FROM = 3
"""So many alike looks of one wait share a row."""
_DEEPEST = 8


class Row(msgspec.Struct):
    kind: str
    """action, wait, pause or request."""
    label: str
    parts: list[Part]
    """One, or else the looks of a wait."""
    depth: int = 0

    @property
    def failed(self) -> bool:
        return self.parts[0].failed

    @property
    def seconds(self) -> float:
        return sum(map(length, self.parts))

    @property
    def states(self) -> list[tuple[str, float]]:
        """Of a wait: the seconds in each state, in the order in which they were first seen."""
        totals: defaultdict[str, float] = defaultdict(float)
        states: Sequence[WaitState] = getattr(self.parts[0], "states", ())
        for state in states:
            ended_the_wait = state is states[-1] and length(state) < 0.001
            totals[state.name] += 0 if ended_the_wait else length(state)
        return list(totals.items())


def length(part: Part) -> float:
    return part.end - part.start


def rows_of(story: Story) -> list[Row]:
    """In order of their start, each below the action and the wait that it falls within."""
    rows = [Row("action", each.name, [each], each.depth) for each in story.actions]
    around = _without_parallel(story.actions)
    for wait in story.waits:
        label = f"wait for {wait.goal}" if wait.goal else wait.kind
        rows.append(Row(wait.kind, label, [wait], _depth(wait, around)))
    looks: dict[tuple[int, str, str, int], list[Row]] = {}
    for request in story.requests:
        label = f"{request.method} {request.url.partition('://')[2] or request.url}"
        adds_to_it = request.name and not request.name.startswith(f"{request.method} /")
        row = Row("request", f"{request.name}: {label}" if adds_to_it else label, [request])
        wait_number = _wait_around(request, story.waits)
        row.depth = _depth(request, around) + bool(wait_number)
        if wait_number and not (request.failed or request.body):
            key = wait_number, request.method, request.url, request.status
            looks.setdefault(key, []).append(row)
        else:
            rows.append(row)
    for alike in looks.values():
        if len(alike) >= _FOLDED_FROM:
            alike[0].parts = [row.parts[0] for row in alike]
            del alike[1:]
        rows += alike
    for row in rows:
        row.depth = min(row.depth, _DEEPEST)
    return sorted(rows, key=lambda row: row.parts[0].start)


def _without_parallel(actions: Sequence[StoryAction]) -> list[StoryAction]:
    """Where two run at once, times do not tell which of them a request belongs to."""

    def overlap(one: StoryAction, other: StoryAction) -> bool:
        shared = min(one.end, other.end) - max(one.start, other.start)
        return one is not other and one.depth == other.depth and shared > 1e-6

    return [each for each in actions if not any(overlap(each, other) for other in actions)]


def _depth(part: Part, actions: Sequence[StoryAction]) -> int:
    return max((each.depth + 1 for each in actions if _is_within(part, each)), default=0)


def _wait_around(request: StoryRequest, waits: Sequence[StoryWait]) -> int:
    """Its position from 1, or 0."""
    around = (n for n, it in enumerate(waits, 1) if it.kind == "wait" and _is_within(request, it))
    return max(around, default=0)


def _is_within(inner: Part, outer: Part) -> bool:
    # The moments of an action are dates, which a float holds only to a quarter of a microsecond.
    return outer.start - 1e-6 <= inner.start and inner.end <= outer.end + 1e-6


def status_text(request: StoryRequest) -> str:
    return str(request.status or ("cut off" if request.first_byte else "no answer"))


def time_of_day(moment: float) -> str:
    """In UTC, and as precise as a server's log."""
    return datetime.fromtimestamp(max(moment, 0), UTC).isoformat(" ", "milliseconds")[:23]


def sections(stories: Sequence[Story]) -> list[tuple[str, list[Story]]]:
    """The stories under their headings."""
    slowest = [each for each in stories if each.slowest]
    failed = [each for each in stories if not each.slowest]
    more = "More failed" if any(each.failed for each in slowest) else "Failed"
    both = ("Slowest iterations", slowest), (f"{more} iterations", failed)
    return [(title, chosen) for title, chosen in both if chosen]


def name_of(story: Story, steps: Sequence[LoadStep]) -> str:
    """With the step that it was in, unless that was the load itself."""
    name = f"Iteration {story.iteration:,}"
    if story.step >= len(steps) or (step := steps[story.step]).counted:
        return name
    if step.schedule.warmup:
        return f"{name} in the warm-up"
    probes = sum(each.schedule.probe for each in steps[: story.step + 1])
    return f"{name} in step {probes} of the search"


def error_of(story: Story) -> str:
    """Without its message."""
    return f"{story.error_type} at {story.where}" if story.where else story.error_type


def facts(story: Story) -> list[tuple[str, str]]:
    """All but its values and its error."""
    found = {
        "started": f"{time_of_day(story.started_at)} UTC",
        "late by": seconds(story.lateness) if story.lateness >= 0.001 else "",
        "entry": story.entry,
        "user": story.user,
        "project": story.project,
        "trace id": story.trace_id,
    }
    return [(name, text) for name, text in found.items() if text]


def omissions(story: Story) -> str:
    counts = [counted(count, f"more {name[:-1]}") for name, count in story.omitted.items()]
    kept = "The first, the last, the slowest and the first that failed are kept."
    return f"It had {' and '.join(counts)}. {kept}" if counts else ""
