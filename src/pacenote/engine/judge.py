"""Feeds a workload's SLAs, and collects their verdicts."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from pacenote import masking
from pacenote.errors import describe
from pacenote.plugins.discovery import is_built_in
from pacenote.records.results import Criterion
from pacenote.sla import SLA

if TYPE_CHECKING:
    from pacenote.samples import Batch, Samples


class Judge:
    def __init__(self, slas: Iterable[tuple[type[SLA], Any]]) -> None:
        self._slas: dict[type[SLA], SLA] = {}
        self._faults: dict[type[SLA], str] = {}
        self._order = []
        for cls, config in slas:
            self._order.append(cls)
            try:
                self._slas[cls] = cls(config)
            except (Exception, SystemExit) as error:
                self._faults[cls] = describe(error)

    def add(self, batch: "Batch", *, warmup: bool) -> None:
        self._each(lambda sla: sla.add_batch(batch) if sla.COUNTS_WARMUP or not warmup else None)

    def failing(self) -> str | None:
        """The name of a criterion that fails on the iterations so far."""
        failing = [*self._faults, *(cls for cls, sla in self._slas.items() if not sla.success)]
        return failing[0].get_name() if failing else None

    def criteria(self, samples: "Samples") -> list[Criterion]:
        verdicts: dict[type[SLA], tuple[bool, str]] = {}

        def conclude(sla: SLA) -> None:
            sla.finish(samples)
            verdicts[type(sla)] = bool(sla.success), str(sla.details())

        if len(samples):
            self._each(conclude)
        for cls, fault in self._faults.items():
            verdicts[cls] = False, f"The SLA plugin failed: {fault}"
        no_data = False, "No data: there were no iterations to judge."
        return [
            Criterion(name=cls.get_name(), success=success, detail=_masked(cls, detail))
            for cls in self._order
            for success, detail in [verdicts.get(cls, no_data)]
        ]

    def _each(self, action: Callable[[SLA], None]) -> None:
        for cls, sla in list(self._slas.items()):
            try:
                action(sla)
            except (Exception, SystemExit) as error:
                self._faults[cls] = describe(error)
                del self._slas[cls]


def _masked(cls: type[SLA], detail: str) -> str:
    """Our own SLAs say nothing but names and figures."""
    return masking.mask_name(detail) if is_built_in(cls.__module__) else masking.mask(detail)
