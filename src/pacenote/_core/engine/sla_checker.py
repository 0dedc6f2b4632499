"""Feeds a workload's SLAs, and collects their verdicts."""

from collections.abc import Callable, Iterable
from typing import Any

from pacenote._core import masking
from pacenote._core.calling import call, finish
from pacenote._core.engine.plan import PluginUse
from pacenote._core.records.results import Criterion
from pacenote._core.samples import Batch, Samples
from pacenote.errors import Interrupted, describe
from pacenote.sla import SLA, Figures

_GRACE_SECONDS = 3.0
"""An aborted load is judged too, by those SLAs that answer this soon."""


class SlaChecker:
    def __init__(self, slas: Iterable[PluginUse[SLA]]) -> None:
        self._faults: dict[type[SLA], str] = {}
        self._failing: set[type[SLA]] = set()
        self._slas = {use.plugin: self._call(use.plugin, use.plugin, use.config) for use in slas}

    def request_names(self) -> set[str]:
        names: set[str] = set()
        self._each(lambda sla: names.update(finish(sla.request_names())))
        self._failing.clear()  # none has been given anything to judge yet
        return names

    def add(self, batch: Batch) -> None:
        self._each(lambda sla: sla.add_batch(batch))

    def add_running(self, latency: float) -> None:
        self._each(lambda sla: sla.add_running(latency))

    def failing(self) -> str | None:
        """The name of a criterion that fails on the iterations so far."""
        failing = (cls for cls in self._slas if cls in self._faults or cls in self._failing)
        return next((cls.get_name() for cls in failing), None)

    def criteria(self, samples: Samples, cut_short: int = 0) -> list[Criterion]:
        """:param cut_short: how many of the iterations were still running when the load stopped"""
        details: dict[type[SLA], str] = {}

        def conclude(sla: Any) -> None:
            finish(sla.finish(samples))
            text = finish(sla.details())
            mask = masking.mask_name if isinstance(text, Figures) else masking.mask
            details[type(sla)] = mask(f"{text}")

        if len(samples):
            self._each(conclude)
        criteria = []
        for cls in self._slas:
            success = cls in details and cls not in self._failing and cls not in self._faults
            detail = details.get(cls, "No data: there were no iterations to judge.")
            if cls in self._faults:
                detail = f"The SLA plugin failed: {masking.mask(self._faults[cls])}"
            elif success and cut_short and cls.JUDGES_TIME:
                success = False
                detail = (
                    f"Not known, as iterations were cut short ({cut_short:,}). So far: {detail}"
                )
            criteria.append(Criterion(name=cls.get_name(), success=success, detail=detail))
        return criteria

    def _each(self, action: Callable[[SLA], Any]) -> None:
        def succeeds(sla: SLA) -> bool:
            finish(action(sla))
            return bool(sla.success)

        for cls, sla in self._slas.items():
            if cls not in self._faults:
                held = self._call(cls, succeeds, sla)
                (self._failing.discard if held else self._failing.add)(cls)

    def _call(self, cls: type[SLA], function: Callable[[Any], Any], argument: Any) -> Any:
        try:
            return call(function, argument, grace=_GRACE_SECONDS)
        except Interrupted:
            self._faults[cls] = "It did not answer, and the task was aborted."
        except (Exception, SystemExit) as error:
            self._faults[cls] = describe(error)
        return None
