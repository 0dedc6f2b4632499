"""``rally.task.runner``, whose runners a scenario may run itself, inside one iteration.

The inner iterations run on our one loop. Their results go to the scenario, and not to the store.
"""

import functools
import queue
import sys
import threading
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pacenote import runner, types
from pacenote._core import branches, clock, masking
from pacenote._core.engine.scheduling import Schedules
from pacenote._core.load.arrivals import Share
from pacenote._core.load.async_slots import TaskHost
from pacenote._core.load.leases import Leases, leases_in
from pacenote._core.load.live_values import LiveValues
from pacenote._core.load.loop import Loop
from pacenote._core.load.pacers import ClosedPacer, OpenPacer
from pacenote._core.load.recorder import Recorder
from pacenote._core.load.request_names import RequestNamer
from pacenote._core.load.slots import ThreadHost
from pacenote._core.load.work import Lineup, Stage, Work
from pacenote._core.mixing import Picker
from pacenote._core.records.rows import TIME_FIELDS
from pacenote.atomic import EPOCH
from pacenote.errors import Interrupted, PluginError
from pacenote.runner import (
    CommonConfig,
    LoadStep,
    Ramp,
    ScenarioRunner,
    Schedule,
    _get_scenario_context,
    _run_scenario_once,
    configure,
)
from pacenote.scenario import Scenario

__all__ = [
    "CommonConfig",
    "LoadStep",
    "Ramp",
    "ScenarioRunner",
    "Schedule",
    "_get_scenario_context",
    "_run_scenario_once",
    "configure",
]

_POLL_SECONDS = 0.01

_event_loop = functools.cache(TaskHost)


class _PassingThreads(ThreadHost):
    """Each ends with its slot, so that none keeps a test's process alive."""

    def _serve(self, jobs: Any) -> None:
        body, slot = jobs.get()
        branches.current.branch = slot.branch
        with suppress(Interrupted, StopIteration):
            body(slot).send(None)


class _Results(Recorder):
    """Puts finished iterations into a runner's ``result_queue``, in batches, as Rally does."""

    def __init__(self, results: deque[list[dict[str, Any]]]) -> None:
        super().__init__(clock.now(), lambda rows: None, RequestNamer())
        self._results = results

    def flush(self) -> None:
        with self._lock:
            if times := self.pending[:]:
                del self.pending[: len(times)]
                self._hand_over(times)

    def _hand_over(self, times: list[Any]) -> None:
        self.requests.rows(times[:: TIME_FIELDS + 1])  # which lets go of them
        rows = (times[at : at + TIME_FIELDS + 1] for at in range(0, len(times), TIME_FIELDS + 1))
        self._results.append(sorted(map(_result, rows), key=lambda each: each["timestamp"]))


def _result(row: list[Any]) -> dict[str, Any]:
    _, _, began, _, ended, details = row
    actions, changes, output, error = details or ([], None, None, None)
    start, end = clock.running(began), clock.running(ended)
    idle, untimed = branches.left_out(changes or [], start, end)
    return {
        "timestamp": began + EPOCH,
        "duration": end - start - idle - untimed,
        "idle_duration": idle,
        # Now, while the iteration's secrets are still known.
        "error": [masking.mask(part) for part in error or ()],
        "output": masking.mask_data(output) or {"additive": [], "complete": []},
        "atomic_actions": actions,
    }


def _run(self: Any, name: str, context: Mapping[str, Any], args: Mapping[str, Any]) -> None:
    """Run the scenario of that name, and return when the runner's load has ended."""
    if type(self).schedules is not ScenarioRunner.schedules:
        raise PluginError(f"A scenario cannot run {self.get_name()!r}, whose load has steps.")
    cls, key = Scenario.get(name), uuid.uuid4().hex
    schedules = Schedules(type(self), self.task, self.config)
    context = {**context, "nested_run": key}
    values = types.preprocess(name, context, args)
    if leases_in(context, values):
        raise PluginError("A scenario's own runner cannot lease values.")
    start = clock.now()
    try:
        with LiveValues() as live:
            (work,) = Lineup([cls], [values], [{}], Picker()).open(context, (), live)
            _announce_starts(work, self.send_event)
            threads = _PassingThreads()
            stage = Stage([work], Picker(), _event_loop() if work.is_async else threads, threads)
            _supervise(stage, schedules, _Results(self.result_queue), self.aborted)
    finally:
        runner._run_once.pop(key, None)
        self.run_duration = clock.now() - start


def _announce_starts(work: Work, send_event: Callable[[str, int], None]) -> None:
    def make_context(number: int, leased: Any) -> Any:
        send_event("iteration", number)
        return work.make_context(number, leased)

    work.parts = (*work.parts[:2], make_context, *work.parts[3:])


def _supervise(
    stage: Stage, schedules: Schedules, results: _Results, aborted: threading.Event
) -> None:
    schedule, alone, zero = schedules.first, Share(0, 1), clock.now()
    no_leases = Leases(lambda message: None)
    loop = Loop(stage, no_leases, results, schedule.timeout)
    # The pacer has all numbers from the start, so each request for more is answered with none.
    claims = queue.SimpleQueue[Callable[[None], None]]()
    if schedules.pacer:
        loop.pacer = schedules.pacer(loop, 1)
    elif schedule.rate:
        loop.pacer = OpenPacer(loop, schedule, alone, zero, 1, 0)
    else:
        numbers = range(1, sys.maxsize if schedule.times is None else schedule.times + 1)
        loop.pacer = ClosedPacer(
            loop, schedule, alone, zero, numbers, lambda needed, wanted, answer: claims.put(answer)
        )
    try:
        while loop.supervise() is not None:
            results.flush()
            if aborted.is_set() and not loop.stopped.is_set():
                loop.stop()
            while not claims.empty():
                claims.get()(None)
            loop.changed.wait(_POLL_SECONDS)
    finally:  # the outer iteration may have been interrupted
        loop.stop()
        loop.cut_short()
        results.flush()
        if loop.abandoned:
            branches.unfinished.add(branches.Branch())  # has the worker ended before the cleanup
    if loop.fault:
        raise loop.fault


def _own(name: str, make: Callable[[], Any]) -> Any:
    """An attribute that each runner gets at its first use, whatever its ``__init__`` does."""
    attribute = functools.cached_property(lambda self: make())
    attribute.__set_name__(ScenarioRunner, name)
    return attribute


for _name, _member in {
    "run": _run,
    "run_duration": 0.0,
    "result_queue": _own("result_queue", deque),
    "event_queue": _own("event_queue", deque),
    "aborted": _own("aborted", threading.Event),
    "abort": lambda self: self.aborted.set(),
    "send_event": lambda self, type, value=None: self.event_queue.append(
        {"type": type, "value": value}
    ),
    # Each result is recorded as its iteration ends, so these have nothing to do.
    "_flush_results": lambda self: None,
    "_log_debug_info": lambda self, **info: None,
}.items():
    setattr(ScenarioRunner, _name, _member)
