"""What the entries of a mix have in common before the load, and what each has to itself."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pacenote import validation
from pacenote._core.engine.plan import PluginUse
from pacenote._core.mixing import Picker
from pacenote._core.records.task import Workload
from pacenote._core.resources import Resolver, bindings
from pacenote._core.resources.base import MIX_KEY, MIX_SPECS_KEY
from pacenote._core.resources.resolver import specs_by_type
from pacenote.context import Context
from pacenote.errors import PacenoteError
from pacenote.plugin import Plugin
from pacenote.scenario import Scenario


def stand_in(*scenarios: type[Scenario]) -> type[Scenario] | None:
    """A scenario with the platforms of them all, by which the names that they share are found."""
    placed = [cls for cls in scenarios if validation.platforms_of(cls)] or scenarios
    if len({repr(validation.lookup_order(cls)) for cls in placed}) <= 1:
        return next(iter(placed), None)

    class Mix(Scenario):
        pass

    for platform in (name for cls in placed for name in validation.platforms_of(cls)):
        validation.add("required_platform", platform=platform)(Mix)
    return Mix


def joined_default(cls: type[Context], one: Any, other: Any) -> Any:
    """The config of a context that two scenarios have by default, which serves them both."""
    if one == other or not other:
        return one
    if not one:
        return other
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return [*one, *(item for item in other if item not in one)]
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        if not (clashes := [key for key in one if one[key] != other.get(key, one[key])]):
            return {**one, **other}
        what = f"another {clashes[0]!r}"
    else:
        what = "another config"
    raise PacenoteError(
        f"This scenario gives its default context {cls.get_name()!r} {what} "
        "than an earlier entry's does.",
        hint="Run them as two workloads."
        if cls.is_hidden()
        else "The entries share it, so choose its config under 'contexts'.",
    )


class Resolvers:
    """One for what a workload's entries share, and one for each entry. All have one cache."""

    def __init__(
        self,
        context: dict[str, Any],
        workload: Workload,
        scenarios: Sequence[type[Scenario] | None],
        picker: Picker | None = None,
    ) -> None:
        self._context, self._mix, self._picker = context, workload.mix, picker
        cache: dict[str, Any] = {}
        if picker and self._mix:
            positions = {entry.name: position for position, entry in enumerate(self._mix)}
            cache[MIX_KEY] = {"picker": picker, "positions": positions}
        entries = zip(scenarios, self._mix, strict=False)
        found = (bindings.find(cls, entry.args, cls)[0] for cls, entry in entries if cls)
        cache[MIX_SPECS_KEY] = specs_by_type([binding for each in found for binding in each])
        self._shared = Resolver(context, stand_in(*filter(None, scenarios)), cache)
        self._own = [Resolver(context, cls, cache) for cls in scenarios]

    @contextlib.contextmanager
    def of(self, use: PluginUse[Plugin]) -> Iterator[Resolver]:
        """The context names the entry meanwhile. It is no copy, since a type may add to it."""
        if use.entry is None:
            yield self._shared
            return
        own = self._mix[use.entry].context
        earlier = {key: self._context[key] for key in own if key in self._context}
        self._context.update(own)
        try:
            yield self._own[use.entry]
        finally:
            for key in own:
                self._context.pop(key, None)
            self._context.update(earlier)

    def scenario_of(self, iteration: int) -> type[Scenario] | None:
        """That of an iteration, or for 0 the one that stands for all."""
        if iteration and self._picker:
            return self._own[self._picker.entry_of(iteration)].scenario_cls
        return self._shared.scenario_cls
