"""Shows work under way: live lines on a terminal, and now and then a plain one in a log."""

import logging
import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import Self

from pacenote._core.reports import figures
from pacenote.api import LoadProgress, Observer
from pacenote.cli import terminal
from pacenote.cli.layout import shortened, width_of
from pacenote.cli.terminal import Line, Styled

LOG = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_LOG_TICK_SECONDS = 1.0
_FIRST_LOG_SECONDS = 2.0
_LONGEST_LOG_SECONDS = 60.0
_BAR = 20
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Activity:
    """What one workload, or one cleanup, is doing."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.began = time.monotonic()
        self.state: tuple[float | None, list[str]] = None, []
        """How much of it is done, if that is known, and facts in order of importance."""
        self.log_at = _FIRST_LOG_SECONDS
        self.earlier: LoadProgress | None = None


class ProgressDisplay(Observer):
    """Prints from a thread of its own, so that no fault or stall of the output reaches the run."""

    def __init__(self) -> None:
        self.activities: dict[str, Activity] = {}
        self.is_live = terminal.is_terminal(sys.stdout) and terminal.is_terminal(sys.stderr)
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._printer = threading.Thread(target=self._print, daemon=True)

    def __enter__(self) -> Self:
        self._printer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._jobs.put(None)
        self._printer.join()
        terminal.set_live([])

    def later(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)

    def phase(self, workload: str, text: str, done: int = 0, total: int = 0) -> None:
        if activity := self.activities.get(workload):
            if not total:
                LOG.debug("%s: %s", activity.name, text)
            facts = [f"{text} {done:,}/{total:,}" if total else text]
            activity.state = done / total if total else None, facts

    def load_progress(self, workload: str, progress: LoadProgress) -> None:
        if activity := self.activities.get(workload):
            activity.state = _share_done(progress), _load_facts(progress, activity.earlier)
            earlier = activity.earlier
            if not (earlier and 0 < progress.seconds - earlier.seconds < 5):
                activity.earlier = progress

    def _print(self) -> None:
        while True:
            job: Callable[[], None] | None
            try:
                job = self._jobs.get(timeout=_TICK_SECONDS if self.is_live else _LOG_TICK_SECONDS)
            except queue.Empty:
                job = self._draw if self.is_live else self._log
            if job is None:
                return
            try:
                job()
            except Exception as error:
                LOG.warning("Cannot print: %s", error)
                LOG.debug("The display failed here:", exc_info=True)

    def _draw(self) -> None:
        width, height = terminal.size()
        activities = list(self.activities.copy().values())
        shown = activities[: max(height - 2, 1)]
        longest = max((len(activity.name) for activity in shown), default=0)
        name_width = min(longest, max(width // 3, 10))
        lines = [_live_line(activity, name_width, width - 1) for activity in shown]
        if len(shown) < len(activities):
            lines.append([f"  and {len(activities) - len(shown)} more"])
        terminal.set_live(lines)

    def _log(self) -> None:
        for activity in self.activities.copy().values():
            elapsed = time.monotonic() - activity.began
            if elapsed >= activity.log_at and (facts := activity.state[1]):
                activity.log_at = elapsed + min(2 * elapsed, _LONGEST_LOG_SECONDS)
                line = f"{activity.name} at {figures.clock(elapsed)}: {', '.join(facts)}"
                terminal.echo(terminal.one_line(line), err=True)


def _live_line(activity: Activity, name_width: int, width: int) -> Line:
    elapsed = time.monotonic() - activity.began
    done, facts = activity.state
    spinner = _SPINNER[int(elapsed / _TICK_SECONDS) % len(_SPINNER)]
    name = shortened(activity.name, name_width).ljust(name_width)
    line = [Styled(spinner, "cyan"), " ", Styled(name, "bold")]
    line.append(Styled(f" {figures.clock(elapsed)}", "dim"))
    room = width - sum(map(width_of, line))
    tail: list[str] = []
    for fact in facts:
        if not tail or len(fact) + 2 <= room:
            tail += "  ", fact
            room -= len(fact) + 2
    if done is not None and (length := min(_BAR, room - 1)) >= 5:
        full = round(min(done, 1.0) * length)
        line += " ", Styled("━" * full, "cyan"), Styled("─" * (length - full), "dim")
    return [*line, *tail]


def _share_done(progress: LoadProgress) -> float | None:
    schedule = progress.schedule
    shares = [progress.finished / schedule.times] if schedule.times else []
    shares += [progress.seconds / schedule.duration] if schedule.duration else []
    return max(shares, default=None)


def _load_facts(now: LoadProgress, earlier: LoadProgress | None) -> list[str]:
    schedule = now.schedule
    count = f"{now.finished:,}/{schedule.planned:,}" if schedule.planned else f"{now.finished:,}"
    if schedule.warmup:
        count = f"warm-up {count}"
    elif schedule.probe and schedule.rate:
        count = f"trying {figures.rate(schedule.rate[0].start)}: {count}"
    facts: list[str] = [count if schedule.planned else f"{count} done"]
    facts.append(Styled(f"{now.failed:,} failed", "red") if now.failed else "0 failed")
    # The recent rate, where enough has happened lately to tell one.
    finished, elapsed = now.finished, now.seconds
    if earlier and earlier.schedule == schedule and now.finished - earlier.finished >= 20:
        finished, elapsed = finished - earlier.finished, elapsed - earlier.seconds
    if finished and elapsed > 0:
        facts.append(figures.rate(finished / elapsed))
    if now.p95 is not None:
        facts.append(f"p95 {figures.seconds(now.p95)}")
    return facts
