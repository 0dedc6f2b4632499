"""Runs Rally's runners, which call for each iteration from their own ``_run_scenario``."""

import collections
import queue
import threading
from typing import Any

from pacenote import runner
from pacenote._core import clock
from pacenote._core.calling import finish
from pacenote._core.load.failures import Error
from pacenote._core.load.loop import Loop
from pacenote._core.load.pacing import NextIteration, Pacer
from pacenote._core.load.slots import Slot
from pacenote.atomic import EPOCH
from pacenote.errors import Interrupted

_Outcome = queue.SimpleQueue[dict[str, Any]]


class Driven(Pacer):
    """Starts an iteration whenever the runner calls for one. It runs in a single worker."""

    def __init__(self, cls: Any, config: Any, loop: Loop, first_number: int) -> None:
        super().__init__()
        self.loop = loop
        self.pacing.last_number = first_number - 1
        self._lock = threading.RLock()
        self._calls: dict[Slot, tuple[int, _Outcome]] = {}
        self._served: set[Slot] = set()
        self._driver = threading.Thread(target=self._drive, args=(cls, config), daemon=True)
        runner._run_once[loop.stage.works[0].context.get("nested_run")] = self.run_once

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
        work = self.loop.stage.works[0]
        try:
            instance = cls(work.context["task"], config)
            instance.aborted = self.loop.stopped
            # The runner reports each result, but here it was recorded as its iteration ended.
            instance.event_queue = instance.result_queue = collections.deque[Any](maxlen=0)
            if not hasattr(instance, "_send_result"):
                instance._send_result = instance.result_queue.append
            finish(instance._run_scenario(work.cls, "run", work.context, work.arguments.shared))
        except Interrupted:
            pass
        except BaseException as error:
            self.loop.fault = error
        self.loop.changed.set()
