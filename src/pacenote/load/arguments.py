"""Each iteration's own arguments: private copies, with deferred values finished."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from pacenote.load.isolation import SCALARS, Copier, Isolator, private
from pacenote.resources import DeferredResource
from pacenote.scenario import Scenario

Finisher = Callable[[Scenario], Any]

# Arguments get passed on to libraries that know only plain dicts and lists, so they stay plain
# up to a size where a whole copy would begin to cost more than the work that is measured.
_EAGER_CONTAINERS = 200


class Arguments:
    """``copied()`` before the clock starts, then ``finish()`` if there are ``deferred`` values."""

    def __init__(self, values: Mapping[str, Any], isolator: Isolator) -> None:
        self._isolator = isolator
        self.shared = dict(values)
        self.copiers, self.deferred = self._sort(self.shared)
        self.constant = not (self.copiers or self.deferred)
        """``shared`` can be passed as it is."""

    def copied(self) -> dict[str, Any]:
        own = self.shared.copy()
        for name, copier in self.copiers:
            own[name] = copier()
        return own

    def finish(self, own: dict[str, Any], scenario: Scenario) -> dict[str, Any]:
        for name, finisher in self.deferred:
            own[name] = finisher(scenario)
        return own

    def _sort(self, container: Any) -> tuple[list[tuple[Any, Copier]], list[tuple[Any, Finisher]]]:
        """The keys whose values need copying, and those whose values need finishing."""
        copiers, finishers = [], []
        items = container.items() if isinstance(container, dict) else enumerate(container)
        for key, value in items:
            if _holds_deferred(value, set()):
                finishers.append((key, self._finisher(value)))
            elif copier := self._isolator.share(value, _EAGER_CONTAINERS):
                copiers.append((key, copier))
        return copiers, finishers

    def _finisher(self, value: Any) -> Finisher:
        if isinstance(value, DeferredResource):
            return value.resolve if value.SHARED else self._isolated(value)
        if isinstance(value, tuple):
            as_list = self._finisher(list(value))
            return lambda scenario: tuple(as_list(scenario))
        copiers, finishers = self._sort(value)

        def finish(scenario: Scenario) -> Any:
            own = value.copy()
            for key, copier in copiers:
                own[key] = copier()
            for key, finisher in finishers:
                own[key] = finisher(scenario)
            return own

        return finish

    def _isolated(self, deferred: DeferredResource) -> Finisher:
        state = getattr(deferred, "__dict__", {})
        for value in state.values():
            self._isolator.share(value, _EAGER_CONTAINERS)
        cls = type(deferred)
        # copy.copy() takes several times as long, and only slots need it.
        plain = not any(vars(parent).get("__slots__") for parent in cls.__mro__)

        def finish(scenario: Scenario) -> Any:
            if plain:
                own = object.__new__(cls)
                own.__dict__.update(state)
            else:
                own = copy.copy(deferred)
            value = own.resolve(scenario)
            return value if type(value) in SCALARS else private(value)

        return finish


def _holds_deferred(value: Any, seen: set[int]) -> bool:
    if type(value) not in (dict, list, tuple):
        return isinstance(value, DeferredResource)
    if id(value) in seen:
        return False
    seen.add(id(value))
    items = value.values() if type(value) is dict else value
    return any(_holds_deferred(item, seen) for item in items if type(item) not in SCALARS)
