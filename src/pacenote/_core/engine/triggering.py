"""Tells a workload's triggers about time and iterations, and collects what their actions did."""

import contextvars
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from pacenote._core import clock, masking
from pacenote._core.calling import call, failure_of, finish
from pacenote._core.core_settings import HOOK_TIMEOUT
from pacenote._core.engine.plan import Plan
from pacenote._core.records.results import Criterion, Failure, HookResult, HookRun, failed_criterion
from pacenote._core.store.redaction import masked_hook
from pacenote.atomic import EPOCH
from pacenote.errors import Interrupted, PluginError
from pacenote.hook import HookAction, HookTrigger

_CANCEL_SECONDS = 3.0


class Hooks:
    def __init__(self, plan: Plan, task: Any) -> None:
        self._hooks = plan.workload.hooks
        self._triggers: list[HookTrigger] = []
        for hook, (action, when) in zip(self._hooks, plan.hooks, strict=True):
            resolved = replace(hook, action_config=action.config, trigger_config=when.config)
            self._triggers.append(call(when.plugin, resolved.as_config(), task, action.plugin))
        self._listening: dict[str, list[HookTrigger]] = {"iteration": [], "time": []}
        for trigger in self._triggers:
            if (event := call(trigger.get_listening_event)) not in self._listening:
                raise PluginError(
                    f"The trigger {trigger.get_name()!r} listens for {event!r}, which never comes.",
                    hint="get_listening_event() returns 'iteration' or 'time'.",
                )
            self._listening[event].append(trigger)
        self._errors: dict[HookTrigger, Failure] = {}
        self._timeout = HOOK_TIMEOUT.get()
        self._iterations = 0
        self._clock: threading.Thread | None = None
        self._over = threading.Event()
        self._suspended = time.perf_counter() - clock.now()

    @property
    def follow_iterations(self) -> bool:
        return bool(self._listening["iteration"])

    def start_clock(self, zero: float) -> None:
        """Count seconds from that reading of ``clock.now()``, unless they are being counted."""
        if self._listening["time"] and self._clock is None:
            tick = contextvars.copy_context().run
            self._clock = threading.Thread(target=tick, args=(self._tick, zero), daemon=True)
            self._clock.start()

    def iterations_started(self, count: int) -> None:
        if count > self._iterations:
            self._notify("iteration", range(self._iterations + 1, count + 1))
            self._iterations = count

    def results(self, aborted: Callable[[], bool]) -> tuple[HookResult, ...]:
        """Wait for the actions that are still running, unless the task is aborted."""
        self._over.set()
        if self._clock:
            self._clock.join()
        deadline = clock.now() + self._timeout

        def reason_to_end() -> tuple[str, str] | None:
            if aborted():
                return "Interrupted", "The task was aborted."
            if clock.now() > deadline:
                return "Timeout", (
                    f"It was still running {self._timeout:g} s after the load. "
                    f"The setting {HOOK_TIMEOUT.name} gives it longer."
                )
            return None

        return tuple(
            HookResult(
                hook=masked_hook(hook),
                runs=tuple(self._record(_ended(each, reason_to_end)) for each in trigger._runs),
                error=self._errors.get(trigger),
            )
            for hook, trigger in zip(self._hooks, self._triggers, strict=True)
        )

    def _tick(self, zero: float) -> None:
        second = 0
        while True:
            while (left := zero + second - clock.now()) > 0 and not self._over.wait(left):
                pass
            if self._over.is_set() and second:
                return
            self._notify("time", [second])
            second += 1

    def _notify(self, event: str, values: Iterable[int]) -> None:
        def notify(trigger: HookTrigger) -> None:
            for value in values:
                finish(trigger.on_event(event, value))

        for trigger in self._listening[event]:
            try:
                if trigger not in self._errors:
                    call(notify, trigger)
            except Interrupted:
                return  # an abort starts no more actions
            except (Exception, SystemExit) as error:
                self._errors[trigger] = failure_of(error)

    def _record(self, result: dict[str, Any]) -> HookRun:
        failure = None
        if error := result.get("error"):
            message, details = (masking.mask(str(error[key])) for key in ("msg", "details"))
            failure = Failure(
                type=masking.mask_name(str(error["etype"])), message=message, traceback=details
            )
        # On the load's clock, so that the report shows them beside the iterations of that moment.
        started_at, finished_at = (
            clock.running(result[key] - EPOCH) + self._suspended + EPOCH
            for key in ("started_at", "finished_at")
        )
        return HookRun(
            status="success" if result["status"] == "success" else "failed",
            started_at=started_at,
            finished_at=finished_at,
            event_type=result["triggered_by"]["event_type"],
            value=result["triggered_by"]["value"],
            error=failure,
            output=masking.mask_data(result.get("output")),
        )


def hook_faults(results: Iterable[HookResult]) -> Iterator[Criterion]:
    """A failed criterion for each required hook that failed or never fired."""
    for number, each in enumerate(results, 1):
        failed = [run for run in each.runs if run.status != "success"]
        if each.error:
            found = f"has a trigger that failed: {each.error.message}"
        elif failed:
            found = f"failed in {len(failed):,} of {len(each.runs):,} runs"
            found += f": {failed[0].error.message}" if failed[0].error else ""
        else:
            found = "" if each.runs else "never fired: the load ended before its trigger was due"
        if found and each.hook.required:
            name = each.hook.description or each.hook.action
            detail = (
                f"Hook {number} ({name}) {found.removesuffix('.')}. "
                "Mark it 'required: false' if the workload may pass without it."
            )
            yield failed_criterion("hooks", detail)


def _ended(
    action: HookAction, reason_to_end: Callable[[], tuple[str, str] | None]
) -> dict[str, Any]:
    while "finished_at" not in (result := action.result(0.05)):
        if reason := reason_to_end():
            with suppress(Exception, SystemExit, Interrupted):  # it is interrupted all the same
                call(action.cancel, grace=_CANCEL_SECONDS)
            action.result(0.5)
            action._given_up = True
            result = {"finished_at": time.time(), **action.result(1.0), "status": "failed"}
            return {**result, "error": {"etype": reason[0], "msg": reason[1], "details": ""}}
    return result
