"""Feeds a workload's SLAs, and collects their verdicts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from pacenote._core import masking
from pacenote._core.calling import call, finish
from pacenote._core.engine.plan import Plan, PluginUse
from pacenote._core.records.results import Criterion
from pacenote._core.records.task import sets_failure_rate
from pacenote._core.samples import Batch, Samples
from pacenote.errors import Interrupted, describe
from pacenote.sla import SLA, Figures

_GRACE_SECONDS = 3.0
"""An aborted load is judged too, by those SLAs that answer this soon."""


class _Scope(NamedTuple):
    """Some SLAs, and the iterations that they judge."""

    checker: "_Checker"
    entries: tuple[str, ...] = ()
    """The names of those entries of a mix. Without any, all iterations."""
    owner: str = ""
    """The entry that the SLAs belong to, if they are not the workload's."""

    def named(self, criterion: str) -> str:
        return f"{criterion} ({self.owner})" if self.owner else criterion


class WorkloadSlas:
    """The workload's own, and those of each entry of its mix."""

    def __init__(self, plan: Plan) -> None:
        mix = plan.workload.mix
        self._names = [entry.name for entry in plan.workload.entries]
        self._scopes = [_Scope(_Checker(use for use in plan.slas if use.entry is None))]
        others = tuple(entry.name for entry in mix if not sets_failure_rate(entry.sla))
        if plan.default_sla and others:
            self._scopes.append(_Scope(_Checker([plan.default_sla]), others))
        for position, entry in enumerate(mix):
            if own := [use for use in plan.slas if use.entry == position]:
                self._scopes.append(_Scope(_Checker(own), (entry.name,), entry.name))

    def request_names(self) -> set[str]:
        return {name for scope in self._scopes for name in scope.checker.request_names()}

    def add(self, batch: Batch) -> None:
        for checker, entries, _ in self._scopes:
            if len(own := batch.of_entries(entries) if entries else batch):
                checker.add(own)

    def add_running(self, longest: Mapping[int, float]) -> None:
        """:param longest: by the position of each entry that has an iteration under way"""
        for checker, entries, _ in self._scopes:
            own = (it for at, it in longest.items() if not entries or self._names[at] in entries)
            if latency := max(own, default=0.0):
                checker.add_running(latency)

    def failing(self) -> str | None:
        """The name of a criterion that fails on the iterations so far."""
        return next((it.named(name) for it in self._scopes if (name := it.checker.failing())), None)

    def criteria(self, samples: Samples, cut_short: int = 0) -> list[Criterion]:
        """:param cut_short: how many of the iterations were still running when the load stopped"""
        criteria = []
        for scope in self._scopes:
            own = samples.of_entries(scope.entries) if scope.entries else samples
            for each in scope.checker.criteria(own, cut_short):
                if scope.owner:
                    criteria.append(replace(each, name=scope.named(each.name), entry=scope.owner))
                elif not scope.entries:
                    criteria.append(each)
                elif len(own) or not len(samples):  # a default asks for no iterations of its own
                    detail = f"{each.detail} (in the entries that set no failure_rate)"
                    criteria.append(replace(each, detail=detail))
        return criteria


class _Checker:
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
        failing = (cls for cls in self._slas if cls in self._faults or cls in self._failing)
        return next((cls.get_name() for cls in failing), None)

    def criteria(self, samples: Samples, cut_short: int) -> list[Criterion]:
        details: dict[type[SLA], str] = {}
        lacking = set() if len(samples) else set(self._slas)

        def conclude(sla: Any) -> None:
            finish(sla.finish(samples))
            result = finish(sla.result())
            sla.success, text = result["success"], result["detail"]
            mask = masking.mask_name if isinstance(text, Figures) else masking.mask
            details[type(sla)] = mask(f"{text}")
            if sla.lacks_data:
                lacking.add(type(sla))

        if len(samples):
            self._each(conclude)
        criteria = []
        for cls in self._slas:
            success = cls in details and cls not in self._failing and cls not in self._faults
            lacks_data = cls in lacking and not success and cls not in self._faults
            detail = details.get(cls, "No data: there were no iterations to judge.")
            if cls in self._faults:
                detail = f"The SLA plugin failed: {masking.mask(self._faults[cls])}"
            elif success and cut_short and cls.JUDGES_TIME:
                success = False
                detail = (
                    f"Not known, as iterations were cut short ({cut_short:,}). So far: {detail}"
                )
            criteria.append(
                Criterion(
                    name=cls.get_name(), success=success, detail=detail, lacks_data=lacks_data
                )
            )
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
