"""Each iteration's own arguments: private copies, with deferred values finished."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from pacenote._core.isolation import SCALARS, Copier
from pacenote._core.resources.deferred import DeferredResource, Wrapper, deferred_in
from pacenote._core.resources.secrecy import NotedAhead
from pacenote.errors import KeyPath
from pacenote.scenario import Scenario

_WIDEST_ROW = 200

Finisher = Callable[[Any, Scenario], Any]
"""Turns an iteration's copy of a value into the one that has no deferred value in it."""


class Arguments:
    """``copied()`` before the clock starts, then ``finish()`` if there are ``deferred`` values.

    If any are ``awaited``, ``resolve_awaited()`` comes between the two.
    """

    def __init__(self, values: Mapping[str, Any], copier: Copier) -> None:
        self._copier = copier
        self._noted: list[NotedAhead] = []
        self.awaited: list[tuple[Callable[[Scenario], Any], bool]] = []
        """Each ``async def resolve``, and whether its value needs no copy."""
        self.sources: list[tuple[KeyPath, DeferredResource]] = []
        self.shared = dict(values)
        self.deferred = self._finishers(self.shared, ())
        self._mutable = [name for name, value in values.items() if copier.is_mutable(value)]
        self.constant = not (self._mutable or self.deferred)
        """``shared`` can be passed as it is."""

    def copied(self, number: int, leased: Mapping[str, int] | None) -> dict[str, Any]:
        for each in self._noted:
            each.note(number, leased)
        own = self.shared.copy()
        for name in self._mutable:
            # A new memo for each, so that two arguments that are one YAML alias get two copies.
            own[name] = self._copier.copy(own[name], {})
        return own

    async def resolve_awaited(self, scenario: Scenario) -> None:
        scenario._given.awaited = values = []
        for resolve, shared in self.awaited:
            value = await resolve(scenario)
            values.append(value if shared else self._copier.untimed_copy(value, {}))

    def finish(
        self, own: dict[str, Any], scenario: Scenario, resolved: list[Any] | None = None
    ) -> dict[str, Any]:
        """:param resolved: gets each deferred value, in the order of ``sources``"""
        scenario._given.resolved = [] if resolved is None else resolved
        for name, finisher in self.deferred:
            own[name] = finisher(own[name], scenario)
        return own

    def _finishers(self, container: Any, path: KeyPath) -> list[tuple[Any, Finisher]]:
        items = container.items() if isinstance(container, dict) else enumerate(container)
        return [
            (key, self._finisher(item, (*path, key)))
            for key, item in items
            if any(True for _ in deferred_in(item))
        ]

    def _finisher(self, value: Any, path: KeyPath) -> Finisher:
        if isinstance(value, DeferredResource):
            self._copier.share(value)
            self.sources.append((path, value))
            return self._resolver(value)
        finishers, kind = self._finishers(value, path), type(value)

        def finish(copied: Any, scenario: Scenario) -> Any:
            own = copied.copy() if kind is dict else list(copied)
            for key, finisher in finishers:
                own[key] = finisher(own[key], scenario)
            return tuple(own) if kind is tuple else own

        return finish

    def _resolver(self, value: DeferredResource) -> Finisher:
        if isinstance(value, NotedAhead):
            self._noted.append(value)
            return self._resolver(value.inner)
        if isinstance(value, Wrapper):
            inner, passed_on = self._resolver(value.inner), value.passed_on
            return lambda copied, scenario: passed_on(inner(copied, scenario))
        resolve = value.resolve if value.SHARED else _on_a_copy(value)
        if not value.SHARED:
            self._copier.is_mutable(getattr(value, "__dict__", {}))
        shared, untimed_copy = value.SHARED, self._copier.untimed_copy
        if inspect.iscoroutinefunction(value.resolve):
            position = len(self.awaited)
            self.awaited.append((resolve, shared))
            resolve, shared = lambda scenario: scenario._given.awaited[position], True

        def as_it_is(_: Any, scenario: Scenario) -> Any:
            value = resolve(scenario)
            is_row = type(value) is dict and len(value) <= _WIDEST_ROW  # which run() may change
            scenario._given.resolved.append(value.copy() if is_row else value)
            return value

        def isolated(_: Any, scenario: Scenario) -> Any:
            scenario._given.resolved.append(value := resolve(scenario))
            return value if type(value) in SCALARS else untimed_copy(value, {})

        return as_it_is if shared else isolated


def _on_a_copy(deferred: DeferredResource) -> Callable[[Scenario], Any]:
    state, cls = getattr(deferred, "__dict__", {}), type(deferred)
    # copy.copy() takes several times as long, and only slots need it.
    if any(vars(parent).get("__slots__") for parent in cls.__mro__):
        return lambda scenario: copy.copy(deferred).resolve(scenario)

    def resolve(scenario: Scenario) -> Any:
        own = object.__new__(cls)
        own.__dict__.update(state)
        return own.resolve(scenario)

    return resolve
