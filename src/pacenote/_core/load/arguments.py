"""Each iteration's own arguments: private copies, with deferred values finished."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from pacenote._core.load.isolation import SCALARS, Copier
from pacenote._core.resources.deferred import DeferredResource
from pacenote._core.resources.secrecy import NotedAhead
from pacenote.scenario import Scenario

Finisher = Callable[[Any, Scenario], Any]
"""Turns an iteration's copy of a value into the one that has no deferred value in it."""


class Arguments:
    """``copied()`` before the clock starts, then ``finish()`` if there are ``deferred`` values."""

    def __init__(self, values: Mapping[str, Any], copier: Copier) -> None:
        self._copier = copier
        self._noted: list[NotedAhead] = []
        self.shared = dict(values)
        self.deferred = self._finishers(self.shared)
        self._mutable = [name for name, value in values.items() if copier.is_mutable(value)]
        self.constant = not (self._mutable or self.deferred)
        """``shared`` can be passed as it is."""

    def copied(self, number: int) -> dict[str, Any]:
        for each in self._noted:
            each.note(number)
        own = self.shared.copy()
        for name in self._mutable:
            # A new memo for each, so that two arguments that are one YAML alias get two copies.
            own[name] = self._copier.copy(own[name], {})
        return own

    def finish(self, own: dict[str, Any], scenario: Scenario) -> dict[str, Any]:
        for name, finisher in self.deferred:
            own[name] = finisher(own[name], scenario)
        return own

    def _finishers(self, container: Any) -> list[tuple[Any, Finisher]]:
        items = container.items() if isinstance(container, dict) else enumerate(container)
        return [(key, self._finisher(item)) for key, item in items if _holds_deferred(item, set())]

    def _finisher(self, value: Any) -> Finisher:
        if isinstance(value, DeferredResource):
            self._copier.share(value)
            if isinstance(value, NotedAhead):
                self._noted.append(value)
                value = value.inner
            resolve = value.resolve if value.SHARED else self._isolated(value)
            return lambda _, scenario: resolve(scenario)
        finishers, kind = self._finishers(value), type(value)

        def finish(copied: Any, scenario: Scenario) -> Any:
            own = copied.copy() if kind is dict else list(copied)
            for key, finisher in finishers:
                own[key] = finisher(own[key], scenario)
            return tuple(own) if kind is tuple else own

        return finish

    def _isolated(self, deferred: DeferredResource) -> Callable[[Scenario], Any]:
        state, cls, copier = getattr(deferred, "__dict__", {}), type(deferred), self._copier
        copier.is_mutable(state)
        # copy.copy() takes several times as long, and only slots need it.
        plain = not any(vars(parent).get("__slots__") for parent in cls.__mro__)

        def resolve(scenario: Scenario) -> Any:
            if plain:
                own = object.__new__(cls)
                own.__dict__.update(state)
            else:
                own = copy.copy(deferred)
            value = own.resolve(scenario)
            return value if type(value) in SCALARS else copier.untimed_copy(value, {})

        return resolve


def _holds_deferred(value: Any, seen: set[int]) -> bool:
    if type(value) not in (dict, list, tuple):
        return isinstance(value, DeferredResource)
    if id(value) in seen:
        return False
    seen.add(id(value))
    items = value.values() if type(value) is dict else value
    return any(_holds_deferred(item, seen) for item in items if type(item) not in SCALARS)
