"""Hooks: actions that a trigger starts at chosen moments of the load."""

import contextvars
import threading
import time
import traceback
from collections.abc import Mapping
from typing import Any

from pacenote import plugin
from pacenote._core.calling import call, yielding_to
from pacenote._core.output import Output, add_charts

__all__ = ["HookAction", "HookTrigger", "configure"]

configure = plugin.configure


@plugin.base()
class HookAction(plugin.Configurable):
    """Define ``run``, which may be async. It runs beside the load, on a thread of its own."""

    KIND = "hook action"

    # The engine sets this at an abort or the time limit, once cancel() has been called.
    _given_up = False

    def __init__(self, task: Any, config: Any, triggered_by: dict[str, Any]) -> None:
        self.task = task
        self.config = self.with_defaults(config)
        self._result: dict[str, Any] = {"status": "success", "triggered_by": triggered_by}
        run = contextvars.copy_context().run
        self._thread = threading.Thread(target=run, args=(self.run_sync,), daemon=True)

    def run(self) -> None:
        raise NotImplementedError

    def set_status(self, status: str) -> None:
        """``success`` or ``failed``."""
        self._result["status"] = status

    def set_error(self, exception_name: str, description: str, details: str) -> None:
        self.set_status("failed")
        self._result["error"] = {"etype": exception_name, "msg": description, "details": details}

    def add_output(
        self, additive: Mapping[str, Any] | None = None, complete: Mapping[str, Any] | None = None
    ) -> None:
        """Add a chart to the report, as a scenario's ``add_output`` does."""
        output: Output = self._result.setdefault("output", {"additive": [], "complete": []})
        add_charts(output, additive, complete)

    def run_async(self) -> None:
        self._result["started_at"] = time.time()
        self._thread.start()

    def run_sync(self) -> None:
        self._result["started_at"] = time.time()
        try:
            with yielding_to(lambda: self._given_up):
                call(self.run, deadline=None)
        except BaseException as error:
            self.set_error(type(error).__name__, str(error), traceback.format_exc())
        self._result["finished_at"] = time.time()

    def cancel(self) -> None:
        """End a ``run`` that is under way, because of an abort or its time limit."""

    def result(self, timeout: float | None = None) -> dict[str, Any]:
        """Wait for the action. The result has no ``finished_at`` if it is still running."""
        if self._thread.ident is not None:
            self._thread.join(timeout)
        return dict(self._result)


@plugin.base()
class HookTrigger(plugin.Configurable):
    """Define ``get_listening_event``, and an ``on_event`` that calls this one to fire."""

    KIND = "hook trigger"

    def __init__(self, hook_cfg: dict[str, Any], task: Any, hook_cls: type[HookAction]) -> None:
        self.hook_cfg = hook_cfg
        self.config = self.with_defaults(hook_cfg["trigger"][1])
        self.task = task
        self.hook_cls = hook_cls
        self._runs: list[HookAction] = []

    def get_listening_event(self) -> str:
        """``iteration`` or ``time``."""
        raise NotImplementedError

    def on_event(self, event_type: str, value: Any = None) -> bool | None:
        """Start the action. ``value`` counts iterations from 1, or whole seconds from 0."""
        triggered_by = {"event_type": event_type, "value": value}
        action = self.hook_cls(self.task, self.hook_cfg["action"][1], triggered_by)
        self._runs.append(action)
        action.run_async()
        return True
