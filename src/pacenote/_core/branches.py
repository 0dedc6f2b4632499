"""The branches of an iteration: its own code, and each task or thread that it starts.

At any moment a branch is at work, pausing, or waiting for other branches. Time is left out of an
iteration or an action only while one of its branches pauses and none is at work.
"""

import math
import threading
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any, Literal, Protocol, TypeVar

from pacenote._core import clock
from pacenote._core.seen_waits import SeenWait
from pacenote._core.sent_requests import KeptAnswers, SentRequest

T = TypeVar("T")

Change = tuple[float, int, int, int]
"""A moment, and by how much the numbers of working, idle and untimed branches change at it."""
Changes = list[Change]

_MOST_WAITS = 200


class Timed(Protocol):
    atomic_action: dict[str, Any]


class Iteration:
    """Made only for an iteration that needs it, such as one that pauses or starts a branch."""

    __slots__ = (
        *("answers", "branches", "changes", "error", "failed", "futures"),
        *("lost_waits", "notes_requests", "over", "trace_id", "waits"),
    )

    def __init__(self) -> None:
        self.changes: Changes = []
        self.branches: set[Branch] = set()
        """Those that it started, and that have not ended."""
        self.futures: list[Any] = []
        """Those of its tasks and futures that raised. Its code may yet look at them."""
        self.error: BaseException | None = None
        self.over = self.failed = False
        self.notes_requests = True
        self.answers: KeptAnswers | None = None
        self.waits: tuple[SeenWait, ...] = ()
        self.lost_waits = 0
        self.trace_id = ""

    def note_wait(self, wait: SeenWait) -> None:
        """Of very many, the first and the last are kept."""
        self.waits += (wait,)
        if len(self.waits) > _MOST_WAITS:
            self.waits = self.waits[: _MOST_WAITS // 2] + self.waits[-_MOST_WAITS // 2 :]
            self.lost_waits += 1

    def stop_noting_requests(self) -> None:
        """It is being recorded, and its branches may run on for as long as they like."""
        self.notes_requests = False
        for branch in self.branches.copy():
            branch.requests = None

    def is_at_work(self) -> bool:
        """Whether a thread or task that it started still runs, apart from libraries' idle ones."""
        return any(branch.works for branch in self.branches.copy())


class Branch:
    """Only the code of the branch itself may call its methods, but for ``end``."""

    __slots__ = ("actions", "inherited", "iteration", "requests", "role", "task", "works")

    def __init__(self) -> None:
        self.iteration: Iteration | None = None
        self.actions: list[Timed] = []
        """Those that are open on it, since its current pause began if it is in one."""
        self.inherited: tuple[Changes, ...] = ()
        """Of the iteration, and of the actions that were open where it was started."""
        self.requests: list[SentRequest] | None = None
        """Those of its iteration, if they are recorded."""
        self.task: Any = None
        """The asyncio task that it is, if it is one."""
        self.works = True
        self.role: Literal["thread", "job", None] = None
        """Set if it is expected to finish, even if that is after its iteration has ended."""

    def its_iteration(self) -> Iteration:
        if self.iteration is None:
            self.iteration = Iteration()
            self.inherited = (self.iteration.changes,)
        return self.iteration

    def spans(self) -> tuple[Changes, ...]:
        """The changes of the iteration and of each action that it now works for."""
        self.its_iteration()
        own = [timer.atomic_action.setdefault("changes", []) for timer in self.actions]
        return *self.inherited, *own

    def start(self, *, works: bool = True) -> "Branch":
        """A new branch, which is at work from now until its ``end`` if it ``works``."""
        child = Branch()
        child.iteration, child.inherited = self.its_iteration(), self.spans() if works else ()
        child.works, child.requests = works, self.requests
        child.iteration.branches.add(child)
        # Checked only now, so that ``stop_noting_requests`` on another thread cannot miss it.
        if not child.iteration.notes_requests:
            child.requests = None
        unfinished.add(child)
        note(child.inherited, 1)
        return child

    def run(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Call ``function`` on this thread as the whole of the branch."""
        outer, current.branch = current.branch, self
        try:
            return function(*args, **kwargs)
        finally:
            current.branch = outer
            self.end()

    def end(self) -> None:
        try:
            unfinished.remove(self)
        except KeyError:
            return
        note(self.inherited, -1)
        self.its_iteration().branches.discard(self)


class _Current(threading.local):
    branch: Branch | None = None


current = _Current()
unfinished: set[Branch] = set()
"""The branches that iterations have started in this process, and that have not ended."""


def note(spans: Iterable[Changes], working: int, idle: int = 0, untimed: int = 0) -> None:
    change = perf_counter(), working, idle, untimed
    for changes in spans:
        changes.append(change)


class Pause:
    """A block in which the current branch does none of the iteration's work.

    With neither ``idle`` nor ``untimed`` it only waits for other branches.
    """

    __slots__ = ("_branch", "_idle", "_saved", "_spans", "_untimed")

    def __init__(self, *, idle: bool = False, untimed: bool = False) -> None:
        self._idle, self._untimed = idle, untimed

    def __enter__(self) -> None:
        branch = self._branch = current.branch
        if branch is not None:
            self._spans = branch.spans()
            note(self._spans, -1, self._idle, self._untimed)
            # What happens within the pause no longer counts for what is outside it.
            self._saved = branch.actions, branch.inherited
            branch.actions, branch.inherited = [], ()

    def __exit__(self, *error: object) -> None:
        if (branch := self._branch) is not None:
            branch.actions, branch.inherited = self._saved
            note(self._spans, 1, -self._idle, -self._untimed)


class OutsideIteration:
    """A block whose threads and tasks are the engine's, and belong to no iteration."""

    def __enter__(self) -> Branch | None:
        self._branch, current.branch = current.branch, None
        return self._branch

    def __exit__(self, *error: object) -> None:
        current.branch = self._branch


def leave_out(start: float) -> None:
    """Count the time since ``start`` as untimed, for a block that neither waited nor paused."""
    if (branch := current.branch) is not None:
        spans = branch.spans()
        for changes in spans:
            changes.append((start, -1, 0, 1))
        note(spans, 1, 0, -1)


def left_out(changes: Changes, start: float, end: float) -> tuple[float, float]:
    """The idle and the untimed seconds between two readings of ``clock.now()``."""
    working, idle, untimed = 1, 0, 0
    idle_seconds = untimed_seconds = 0.0
    for raw, more_working, more_idle, more_untimed in [*sorted(changes), (math.inf, 0, 0, 0)]:
        moment = min(max(clock.running(raw), start), end)
        if not working:
            if idle:
                idle_seconds += moment - start
            elif untimed:
                untimed_seconds += moment - start
        start = moment
        working += more_working
        idle += more_idle
        untimed += more_untimed
    return idle_seconds, untimed_seconds
