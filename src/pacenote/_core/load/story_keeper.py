"""Picks a worker's slowest iterations and a sample of its failures, and tells their stories."""

import functools
import heapq
import threading
import zlib

from pacenote._core import clock, masking
from pacenote._core.branches import Iteration
from pacenote._core.load.failures import line_in_plugin
from pacenote._core.load.recorder import Details, Recorder
from pacenote._core.load.slots import Slot
from pacenote._core.load.story_telling import Ending, story_of
from pacenote._core.load.story_values import small_values
from pacenote._core.load.work import Stage
from pacenote._core.records.stories import MOST_SLOWEST, FailureKind, FailureSample, Story

_HELD_SECONDS = 10.0
"""Masking takes time from the load, and most slow iterations are soon outdone. So they wait."""
_PUNCTUATION = bytes.maketrans(b".,:;!?()'\"", b" " * 10)

Told = tuple[Story, int, FailureKind | None]
"""With the position of its entry, and its kind if it is a sample of a failure."""


class Slowest:
    """The slowest iterations so far of one entry."""

    __slots__ = ("_ranking", "bar", "untold")

    def __init__(self) -> None:
        self.bar = -1.0
        """The duration to beat."""
        self._ranking = [(-1.0, 0)] * MOST_SLOWEST
        self.untold: dict[int, Ending] = {}

    def takes(self, number: int, duration: float) -> bool:
        if duration <= self.bar:
            return False
        _, outdone = heapq.heapreplace(self._ranking, (duration, number))
        self.untold.pop(outdone, None)
        self.bar = self._ranking[0][0]
        return True


class StoryKeeper:
    def __init__(self, stage: Stage, recorder: Recorder) -> None:
        self.slowest = [Slowest() for _ in stage.works]
        """By entry. An iteration need only be offered if it failed or passed that one's bar."""
        self._stage, self._zero, self._requests = stage, recorder.zero, recorder.requests.of
        self._lock = threading.Lock()
        self._sample = FailureSample()
        self._failures: list[tuple[Ending, int, FailureKind]] = []
        self._held_until = recorder.zero + _HELD_SECONDS

    def offer(
        self,
        slot: Slot,
        number: int,
        times: tuple[float, float, float],
        details: Details | None,
        iteration: Iteration | None,
        *,
        stuck: bool = False,
    ) -> None:
        """Call this between taking an iteration's requests and recording it.

        :param times: when it was due, its start and its end, as the recorder gets them
        :param stuck: the watchdog calls, and not the slot, which is still in the iteration
        """
        actions, _, _, error = details or ([], None, None, None)
        due, start, end = times[0], clock.running(times[1]), clock.running(times[2])
        ending = Ending(number, due, start, end, error, actions, self._requests(number), iteration)
        entry = self._stage.picker.entry_of(number)
        slowest, kind, duration = self.slowest[entry], _kind(ending), ending.duration()
        with self._lock:
            is_slow = slowest.takes(number, duration)
            if kind and self._sample.takes(kind):
                self._failures.append((ending, entry, kind))
            elif is_slow:
                slowest.untold[number] = ending
            else:
                return
            work, (owner, resolved) = self._stage.works[entry], slot.resolved
            ending.user = work.make_context(number, slot.leased).identity
            ending.values = small_values(
                work.arguments.sources, resolved if owner == number else []
            )
            ending.notes = masking.latest_notes()
            ending.stuck_at = line_in_plugin(slot.stack()) if stuck else ""

    def tell(self, *, last: bool = False) -> list[Told]:
        """Call this with each batch, since a failure is told while its secrets are still known."""
        if everything := last or clock.now() >= self._held_until:
            self._held_until = clock.now() + _HELD_SECONDS
        with self._lock:
            due: list[tuple[Ending, int, FailureKind | None]] = [*self._failures]
            self._failures.clear()
            for entry, slowest in enumerate(self.slowest):
                for number, ending in list(slowest.untold.items()):
                    if everything or ending.error:
                        due.append((slowest.untold.pop(number), entry, None))
        return [(story_of(ending, self._zero), entry, kind) for ending, entry, kind in due]


def _kind(ending: Ending) -> FailureKind | None:
    if ending.error is None:
        return None
    error_type, message, traceback = ending.error
    # What came after a failed request may only be the scenario's own cleanup.
    status, text = ending.requests[-1].status if ending.requests else 0, message[:300]
    for each in reversed(ending.requests):
        if each.failed:
            status, text = each.status, f"{text} {each.body[:300].decode('latin-1')}"
            break
    return (error_type, traceback), (status, _wording(text))


@functools.lru_cache(256)
def _wording(message: str) -> int:
    """A digest of its plain words, which leaves out figures and ids."""
    words = message.encode(errors="replace").translate(_PUNCTUATION).split()
    return zlib.crc32(b"".join([word for word in words if word.isalpha()]))
