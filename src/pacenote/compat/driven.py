"""Rally's ``rally.task.runner``, whose runners call for each iteration from ``_run_scenario``."""

import collections
import queue
import threading
from typing import Any

from pacenote._core import clock
from pacenote._core.calling import finish
from pacenote._core.load.failures import Error
from pacenote._core.load.loop import Loop, NextIteration, Pacer
from pacenote._core.load.slots import Slot
from pacenote.atomic import EPOCH
from pacenote.errors import Interrupted
from pacenote.runner import LoadStep, Ramp, ScenarioRunner, Schedule, configure

__all__ = ["LoadStep", "Ramp", "ScenarioRunner", "Schedule", "configure"]

_Outcome = queue.SimpleQueue[dict[str, Any]]


class Driven(Pacer):
    """Starts an iteration whenever the runner calls for one. It runs in a single worker."""

    current: "Driven"

    def __init__(self, runner: Any, config: Any, loop: Loop, first_number: int) -> None:
        super().__init__(loop)
        self.pacing.last_number = first_number - 1
        self._lock = threading.RLock()
        self._calls: dict[Slot, tuple[int, _Outcome]] = {}
        self._served: set[Slot] = set()
        self._driver = threading.Thread(target=self._drive, args=(runner, config), daemon=True)
        Driven.current = self

    def run_once(self) -> dict[str, Any]:
        """Run and record one iteration, and return the outline of its result."""
        outcome = _Outcome()
        with self._lock:
            if self.loop.stopped.is_set():
                raise Interrupted
            self.pacing.last_number += 1
            self._calls[self.loop.add_slot()] = self.pacing.last_number, outcome
        return outcome.get()

    async def wait(self, slot: Slot) -> NextIteration | None:
        with self._lock:
            if slot in self._served:
                return None
            self._served.add(slot)
            return self._calls[slot][0], 0.0

    def adjust_slots(self) -> bool:
        if self._driver.ident is None:
            self._driver.start()
        return self._driver.is_alive() and not self.loop.stopped.is_set()

    def lost(self, slot: Slot, error: Error | None) -> None:
        with self._lock:
            self._served.discard(slot)
            _, outcome = self._calls.pop(slot)
        outcome.put(
            {
                "timestamp": slot.start + EPOCH,
                "duration": clock.now() - clock.running(slot.start),
                "idle_duration": 0.0,
                "error": list(error or slot.error or ()),
                "output": {"additive": [], "complete": []},
                "atomic_actions": [],
            }
        )

    def _drive(self, cls: Any, config: Any) -> None:
        work = self.loop.work
        try:
            runner = cls(work.context["task"], config)
            runner.aborted = self.loop.stopped
            # The runner reports each result, but here it was recorded as its iteration ended.
            runner.event_queue = runner.result_queue = collections.deque[Any](maxlen=0)
            if not hasattr(runner, "_send_result"):
                runner._send_result = runner.result_queue.append
            finish(runner._run_scenario(work.cls, "run", work.context, work.arguments.shared))
        except Interrupted:
            pass
        except BaseException as error:
            self.loop.fault = error
        self.loop.changed.set()


def _run_scenario_once(*args: Any, **kwargs: Any) -> dict[str, Any]:
    """Run one iteration, with its own context and arguments."""
    return Driven.current.run_once()


def _get_scenario_context(*args: Any) -> Any:
    """The loop narrows the context, so the last argument comes back as it is."""
    return args[-1]
