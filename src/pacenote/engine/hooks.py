"""Tells a workload's triggers about time and iterations, and collects what their actions did."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from pacenote import masking
from pacenote.engine.plan import Plan
from pacenote.errors import describe
from pacenote.hook import HookAction, HookTrigger
from pacenote.records.results import Failure, HookResult, HookRun
from pacenote.settings import Setting
from pacenote.store.redaction import masked_hook

LOG = logging.getLogger(__name__)

PATIENCE = Setting(
    "DEFAULT",
    "hook_timeout",
    600.0,
    "Seconds that hook actions may go on for after the load, before they are ended.",
)


class Hooks:
    def __init__(self, plan: Plan, task: Any) -> None:
        self._hooks = plan.workload.hooks
        self._triggers = [
            trigger(hook.as_config(), task, action)
            for hook, (action, trigger) in zip(self._hooks, plan.hooks, strict=True)
        ]
        self._listening: dict[str, list[HookTrigger]] = {"iteration": [], "time": []}
        for trigger in self._triggers:
            self._listening.setdefault(trigger.get_listening_event(), []).append(trigger)
        self._patience = PATIENCE.get()
        self._iterations = 0
        self._clock: threading.Thread | None = None
        self._over = threading.Event()

    @property
    def follow_iterations(self) -> bool:
        return bool(self._listening["iteration"])

    def start_clock(self, zero: float) -> None:
        """Count seconds from ``zero``, unless they are being counted already."""
        if self._listening["time"] and self._clock is None:
            self._clock = threading.Thread(target=self._tick, args=(zero,), daemon=True)
            self._clock.start()

    def iterations_started(self, count: int) -> None:
        if self.follow_iterations:
            for number in range(self._iterations + 1, count + 1):
                self._tell("iteration", number)
            self._iterations = max(self._iterations, count)

    def results(self, aborted: Callable[[], bool]) -> tuple[HookResult, ...]:
        """Wait for the actions that are still running, unless the task is aborted."""
        self._over.set()
        if self._clock:
            self._clock.join()
        deadline = time.monotonic() + self._patience

        def reason_to_end() -> tuple[str, str] | None:
            if aborted():
                return "Interrupted", "The task was aborted."
            if time.monotonic() > deadline:
                return "Timeout", (
                    f"It was still running {self._patience:g} s after the load. "
                    f"The setting {PATIENCE.name} gives it longer."
                )
            return None

        return tuple(
            HookResult(
                hook=masked_hook(hook),
                runs=tuple(_run(each, reason_to_end) for each in trigger._runs),
            )
            for hook, trigger in zip(self._hooks, self._triggers, strict=True)
        )

    def _tick(self, zero: float) -> None:
        second = 0
        while True:
            self._over.wait(max(zero + second - time.perf_counter(), 0))
            if self._over.is_set() and second:
                return
            self._tell("time", second)
            second += 1

    def _tell(self, event: str, value: int) -> None:
        for trigger in self._listening[event]:
            try:
                trigger.on_event(event, value)
            except (Exception, SystemExit) as error:
                LOG.warning("The trigger %r failed: %s", trigger.get_name(), describe(error))
                self._listening[event] = [t for t in self._listening[event] if t is not trigger]


def _run(action: HookAction, reason_to_end: Callable[[], tuple[str, str] | None]) -> HookRun:
    while "finished_at" not in (result := action.result(0.05)):
        if reason := reason_to_end():
            action.cancel()
            action.result(0.5)
            action.set_error(*reason, "")
            result = {"finished_at": time.time(), **action.result(0)}
            break
    failure = None
    if error := result.get("error"):
        message, details = (masking.mask(str(error[key])) for key in ("msg", "details"))
        failure = Failure(
            type=masking.mask_name(str(error["etype"])), message=message, traceback=details
        )
    return HookRun(
        status=str(result["status"]),
        started_at=result["started_at"],
        finished_at=result["finished_at"],
        event_type=result["triggered_by"]["event_type"],
        value=result["triggered_by"]["value"],
        error=failure,
        output=masking.mask_data(result.get("output")),
    )
