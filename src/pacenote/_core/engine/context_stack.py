"""Sets a workload's contexts up in order, and takes them down in reverse."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from pacenote._core import masking
from pacenote._core.calling import LENGTHY, call, failure_of
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.engine.plan import PluginUse
from pacenote._core.records.actions import checked_actions
from pacenote._core.records.results import ContextResult, Failure, Phase
from pacenote._core.resources.resolver import masked_problems
from pacenote.context import Context
from pacenote.errors import ContextError, Interrupted, InvalidInput, InvalidWorkload, describe
from pacenote.plugin import Written

Caches = dict[type[Context], dict[Any, Any]]


def new_instance(use: PluginUse[Context], context: dict[str, Any], caches: Caches) -> Context:
    """:param context: has its resolved config"""
    instance: Context = call(use.plugin, context)
    resolved = context["config"][use.plugin.get_fullname()]
    instance.written = Written(use.config, resolved, use.line_of)
    instance.cache = caches.setdefault(use.plugin, {})
    return instance


def set_up(instance: Context, context: dict[str, Any]) -> None:
    try:
        call(instance.setup, deadline=LENGTHY)
    finally:
        masking.collect(context)  # what it stored may come up in any later message


class ContextStack:
    def __init__(
        self,
        context: dict[str, Any],
        ledger: OpenLedger,
        progress: Callable[[str, int, int], None],
        caches: Caches,
    ) -> None:
        self._caches = caches
        self._context, self._ledger, self._progress = context, ledger, progress
        self._instances: list[Context] = []
        self.results: list[ContextResult] = []

    @property
    def shared_keys(self) -> tuple[str, ...]:
        return tuple(key for each in self._instances for key in each.SHARED_KEYS)

    def set_up_all(
        self, uses: Sequence[PluginUse[Context]], resolve: Callable[[PluginUse[Context]], Any]
    ) -> None:
        """:param resolve: gives a context's config with a value in place of each spec"""

        def store_config(use: PluginUse[Context]) -> None:
            config = use.plugin.with_defaults(resolve(use))
            self._context["config"][use.plugin.get_fullname()] = config

        for use in uses:
            if use.plugin.RESOLVED_FIRST:
                store_config(use)
        for use in uses:
            if not use.plugin.RESOLVED_FIRST:
                store_config(use)
            self._set_up(use)

    def _set_up(self, use: PluginUse[Context]) -> None:
        cls, name = use.plugin, use.plugin.get_name()
        self._progress(f"setting up {name}", 0, 0)
        started_at, failure, instance = time.time(), None, None
        try:
            instance = new_instance(use, self._context, self._caches)
            instance._progress = lambda label, done, total: self._progress(
                f"{name}: {label}" if label else name, done, total
            )
            self._instances.append(instance)
            set_up(instance, self._context)
        except BaseException as error:
            failure = failure_of(error)
            if isinstance(error, Interrupted):
                raise
            if isinstance(error, InvalidInput):
                problems = (each.under(*use.path) for each in masked_problems(error))
                raise InvalidWorkload(use.origin.located(problems)) from error
            raise ContextError(f"Cannot set up the context {name!r}: {describe(error)}") from error
        finally:
            setup, config = _phase_of(instance, started_at, failure), masking.mask_data(use.config)
            self.results.append(ContextResult(name=cls.get_fullname(), config=config, setup=setup))

    def tear_down(self) -> None:
        """Delete what the scenario made, then clean up each context and delete what it made."""
        self._ledger.delete_resources("")
        for position, instance in reversed(list(enumerate(self._instances))):
            self._progress(f"cleaning up {instance.get_name()}", 0, 0)
            started_at, failure = time.time(), None
            if self.results[position].setup.error:
                self._ledger.close_to(instance.get_fullname())
            else:
                self._ledger.ended_well(instance.get_fullname())
            instance.reset_atomic_actions()
            try:
                call(instance.cleanup, deadline=LENGTHY, grace=math.inf)
            except (Exception, SystemExit, Interrupted) as error:
                failure = failure_of(error)
            self._ledger.delete_resources(instance.get_fullname())
            cleanup = _phase_of(instance, started_at, failure)
            self.results[position] = replace(self.results[position], cleanup=cleanup)
        self._ledger.delete_resources()


def _phase_of(instance: Context | None, started_at: float, error: Failure | None) -> Phase:
    actions = masking.mask_data(checked_actions(getattr(instance, "_atomic_actions", ())))
    return Phase(started_at=started_at, finished_at=time.time(), actions=actions, error=error)
