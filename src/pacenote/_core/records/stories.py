"""The whole course of one iteration, which is kept for the slowest and for some that failed.

A ``start``, an ``end`` or a ``first_byte`` is in seconds since the iteration began.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeVar

import msgspec

T = TypeVar("T")

Seconds = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]

MOST_SLOWEST = 5
MOST_PARTS = 200
"""Of one story's requests, and likewise of its actions and its waits."""
_BOUNDED = msgspec.Meta(max_length=MOST_PARTS)


class Part(msgspec.Struct, frozen=True, kw_only=True):
    start: Seconds
    end: Seconds
    failed: bool = False


class StoryAction(Part, frozen=True, kw_only=True):
    name: str
    depth: Annotated[int, msgspec.Meta(ge=0)] = 0
    """How many actions are around it."""


class StoryRequest(Part, frozen=True, kw_only=True):
    method: str
    url: str
    """Without its query."""
    name: str = ""
    """What it was given with ``name=``."""
    first_byte: Seconds | None = None
    status: int = 0
    """0 if no whole answer came."""
    size: Annotated[int, msgspec.Meta(ge=0, le=2**45)] = 0
    request_id: str = ""
    body: str = ""
    """The start of the answer, where it may say why the iteration failed."""


class WaitState(Part, frozen=True, kw_only=True):
    """It lasts from the look that first saw it until the look that saw the next."""

    name: str


class StoryWait(Part, frozen=True, kw_only=True):
    kind: Literal["wait", "pause"] = "wait"
    """A pause is idle time, which is no part of the duration."""
    goal: str = ""
    states: Annotated[tuple[WaitState, ...], _BOUNDED] = ()


class Story(msgspec.Struct, frozen=True, kw_only=True):
    iteration: int
    step: Annotated[int, msgspec.Meta(ge=0)] = 0
    """Its position in the workload's ``steps``."""
    entry: str = ""
    """Its name in a mix."""
    started_at: Annotated[float, msgspec.Meta(ge=-1e9, le=1e11)]
    end: Seconds
    duration: Seconds
    """Without idle and untimed spells, as in the statistics."""
    lateness: Seconds = 0.0
    slowest: bool = False
    """Whether it is among the slowest. Otherwise it is kept as a sample of its kind of failure."""
    error_type: str = ""
    error: str = ""
    """The error's message."""
    where: str = ""
    """The place in the user's plugin or task at which it failed."""
    user: str = ""
    project: str = ""
    values: dict[str, Any] = {}
    """What each resolved argument was for this iteration, by its path."""
    trace_id: str = ""
    actions: Annotated[tuple[StoryAction, ...], _BOUNDED] = ()
    requests: Annotated[tuple[StoryRequest, ...], _BOUNDED] = ()
    waits: Annotated[tuple[StoryWait, ...], _BOUNDED] = ()
    omitted: dict[str, int] = {}
    """How many more ``actions``, ``requests`` or ``waits`` it had."""

    @property
    def failed(self) -> bool:
        return bool(self.error_type)


def of_entry(stories: list[Story], entry: str) -> list[Story]:
    """All of them, if no entry of a mix is named."""
    return [each for each in stories if entry in ("", each.entry)]


FailureKind = tuple[tuple[str, str], tuple[int, int]]
"""An error's type and traceback; and the status and the wording that tell its causes apart."""


class FailureSample:
    """Chooses the failures whose stories are kept, so that common ones leave room for rare ones."""

    _REPEATS, _WORDINGS = 3, 8
    _UNTIL_NO_REPEAT, _UNTIL_NO_WORDING, _UNTIL_NO_PLACE = 20, 40, 50

    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str], Counter[tuple[int, int]]] = {}
        self._count = 0

    def takes(self, kind: FailureKind) -> bool:
        place, wording = kind
        if (seen := self._kinds.get(place)) is None:
            has_room = self._count < self._UNTIL_NO_PLACE
        elif wording in seen:
            has_room = seen[wording] < self._REPEATS and self._count < self._UNTIL_NO_REPEAT
        else:
            has_room = len(seen) < self._WORDINGS and self._count < self._UNTIL_NO_WORDING
        if has_room:
            self._kinds.setdefault(place, Counter())[wording] += 1
            self._count += 1
        return has_room


def thinned(
    parts: Sequence[T], most: int, weight: Callable[[T], tuple[bool, float]]
) -> Sequence[T]:
    """The first few, the last few, the first that failed and the slowest, in their order.

    :param weight: whether a part failed, and how long it took
    """
    if (count := len(parts)) <= most:
        return parts
    few = most // 5
    weights = list(map(weight, parts))
    failed = [position for position in range(count) if weights[position][0]]
    kept = {*range(few), *range(count - few, count), *failed[:few]}
    others = sorted(set(range(count)) - kept, key=lambda position: -weights[position][1])
    return [parts[position] for position in sorted([*kept, *others[: most - len(kept)]])]


def weight_of(part: Any) -> tuple[bool, float]:
    return part.failed, part.end - part.start
