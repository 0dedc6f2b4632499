"""The one loop that runs and measures iterations, and the watchdog over their deadlines."""

import inspect
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NoReturn

from pacenote.calling import finish
from pacenote.errors import PluginError, describe
from pacenote.load.arguments import Arguments
from pacenote.load.contexts import context_maker
from pacenote.load.isolation import Isolator
from pacenote.load.lanes import Host, Lane
from pacenote.load.recorder import Details, Error, Recorder, describe_error
from pacenote.scenario import Scenario

_HOG_SECONDS = 0.001
"""How long one async lane may keep the event loop, if its iterations never wait."""

Ticket = tuple[int, float]
"""An iteration's number, and when it is due; 0 under closed load."""


class Work:
    """What each iteration of a workload runs."""

    def __init__(self, cls: type[Scenario], context: dict[str, Any], args: dict[str, Any]) -> None:
        self.cls = cls
        self.is_async = inspect.iscoroutinefunction(cls.run)
        self._isolator = Isolator()
        self.make_context = context_maker(context, self._isolator)
        self.arguments = Arguments(args, self._isolator)

    def close(self) -> None:
        self._isolator.close()


class Pacer:
    """Decides when a lane may start an iteration, and how many lanes there are."""

    numbers: Iterator[int] = iter(())
    """Iterations that may start at once. Taking one is a single step, so needs no lock."""
    until = math.inf
    """A lane whose iteration ends later than this starts no other."""

    def __init__(self, loop: "Loop") -> None:
        self.loop = loop

    async def wait(self, lane: Lane) -> Ticket | None:
        """The lane's next iteration, once ``numbers`` is empty. None ends the lane."""
        raise NotImplementedError

    def tend(self) -> bool:
        """Start or retire lanes as needed. Returns whether any iteration is yet to start."""
        raise NotImplementedError

    def lost(self, lane: Lane, error: Error | None) -> None:
        """The lane will never ask again. ``error`` is what its iteration was recorded with."""


class Loop:
    """Runs one schedule's iterations in one worker."""

    pacer: Pacer

    def __init__(self, work: Work, host: Host, recorder: Recorder, timeout: float | None) -> None:
        self.recorder = recorder
        self.lanes: set[Lane] = set()
        self.changed = threading.Event()
        """Set when the last lane ends, or the loop is told to stop."""
        self.stopped = threading.Event()
        self.abandoned = 0
        """Iterations that were given up on, and whose code may still be running."""
        self.fault: BaseException | None = None
        self._work = work
        self._host = host
        self._timeout = timeout or math.inf
        # Whoever pops an iteration from here, its lane or the watchdog, is the one to record it.
        self._running: dict[int, Lane] = {}
        self._latest: Lane | None = None
        self._forked = False

    @property
    def running(self) -> int:
        return len(self._running)

    def add_lane(self) -> Lane:
        return self._host.start(self._lane, self.lanes.add)

    def retire(self, lane: Lane) -> None:
        lane.retired = True
        lane.wake()

    def stop(self) -> None:
        """Start no more iterations."""
        self.stopped.set()
        for lane in self.lanes.copy():
            self.retire(lane)
        self.changed.set()

    def disown(self) -> None:
        """In a child that a scenario forked: it ends with its iteration, and starts no other."""
        self._forked = True
        self._running.clear()

    def enforce_deadlines(self) -> float:
        """Give up on iterations that are past their deadline. Returns the next deadline."""
        now = perf_counter()
        earliest = now + self._timeout
        if earliest == math.inf:
            return earliest
        for number, lane in self._running.copy().items():
            start, due, scenario = lane.start, lane.due, lane.scenario
            deadline = start + self._timeout
            if deadline > now:
                earliest = min(earliest, deadline)
            elif self._running.pop(number, None):
                error = self._timed_out()
                details = _details(scenario, error)
                self.recorder.pending.extend((number, due, start, 0.0, deadline, details))
                self._abandon(lane, error)
        if self._host.stalled():
            for lane in self.lanes - set(self._running.copy().values()):
                self.retire(lane)
                self._drop(lane, None)
        return earliest

    def abandon_running(self) -> int:
        """Give up on the iterations under way, without recording them. Returns how many."""
        lanes = [lane for key in self._running.copy() if (lane := self._running.pop(key, None))]
        for lane in lanes:
            self._abandon(lane, None)
        return len(lanes)

    async def _lane(self, lane: Lane) -> None:
        try:
            lane.retired |= self.stopped.is_set()
            await self._iterate(lane)
        except Exception as error:
            self.fault = error
            self.stop()
        finally:
            self._drop(lane, None)

    async def _iterate(self, lane: Lane) -> None:
        # This runs up to a million times a second: names are local, and rare cases are elsewhere.
        work, pacer, running, timeout = self._work, self.pacer, self._running, self._timeout
        cls, is_async, make_context = work.cls, work.is_async, work.make_context
        arguments, record, clock = work.arguments, self.recorder.pending.extend, perf_counter
        constant, deferred = arguments.constant, arguments.deferred
        yielded = 0.0
        while not lane.retired:
            due = ready = 0.0
            number = next(pacer.numbers, 0)
            if not number:
                ticket = await pacer.wait(lane)
                if ticket is None:
                    return
                number, due = ticket
                lane.due = due
            scenario = error = None
            lane.start = start = clock()
            running[number] = self._latest = lane
            try:
                lane.scenario = scenario = cls(make_context(number))
                kwargs = arguments.shared if constant else arguments.copied()
                lane.start = start = clock()
                if deferred:
                    arguments.finish(kwargs, scenario)
                    ready = clock()
                if is_async:
                    await scenario.run(**kwargs)
                elif (returned := scenario.run(**kwargs)) is not None:
                    _run_if_lazy(returned)
                end = clock()
            except BaseException as raised:
                end = clock()
                if self._forked:
                    _leave_child(raised)
                lane.error = error = describe_error(raised)
            if not running.pop(number, None):
                if self._forked:
                    _leave_child(None)
                return
            if end - start > timeout:
                end, error = start + timeout, self._timed_out()
            details = None
            if (
                error
                or scenario is None
                or scenario._atomic_actions
                or scenario._idle_duration
                or scenario._untimed
                or scenario._output
            ):
                details = _details(scenario, error)
            record((number, due, start, ready, end, details))
            lane.scenario = None
            if end >= pacer.until:
                return
            if is_async and end - yielded > _HOG_SECONDS and self._latest is lane:
                await lane.sleep(0)
                yielded = clock()

    def _timed_out(self) -> Error:
        return "Timeout", f"The iteration did not finish within {self._timeout:g} s.", ""

    def _abandon(self, lane: Lane, error: Error | None) -> None:
        self.abandoned += 1
        lane.retired = True
        self._drop(lane, error)
        lane.interrupt()

    def _drop(self, lane: Lane, error: Error | None) -> None:
        try:
            self.lanes.remove(lane)
        except KeyError:
            return
        self.pacer.lost(lane, error)
        if not self.lanes:
            self.changed.set()


def _details(scenario: Scenario | None, error: Error | None) -> Details:
    if scenario is None:
        return [], 0.0, 0.0, None, error
    actions = scenario._atomic_actions
    return actions, scenario._idle_duration, scenario._untimed, scenario._output, error


def _leave_child(raised: BaseException | None) -> NoReturn:
    """End a forked child with the exit code that it would have in a script."""
    code = raised.code if isinstance(raised, SystemExit) else raised
    try:
        if not isinstance(code, int | None):
            print(describe(code) if isinstance(code, BaseException) else code, file=sys.stderr)
        sys.stdout.flush()
    finally:
        os._exit(code if isinstance(code, int) else int(code is not None))


def _run_if_lazy(returned: Any) -> None:
    """A ``run`` that only returns its work would otherwise pass without having done it."""
    if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        raise PluginError("run() contains 'yield', so its body never ran.")
    finish(returned)


Claim = Callable[[int, int, Callable[[range | None], None]], None]
"""Asks for iteration numbers: how many are needed, how many are wanted, and whom to tell."""
