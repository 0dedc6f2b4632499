"""Each iteration's own view of the workload's context, narrowed to one user."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, SupportsIndex

from pacenote._core.load.isolation import Copier, Memo

_DRAWS = 4096
"""Random choices are drawn beforehand, and repeat after this many or one for each user."""

Identity = tuple[dict[str, Any], dict[str, Any]]


class IterationContext(dict[Any, Any]):
    """Swaps each mutable value for a plain copy of it, when the iteration first reaches for it."""

    _copier: ClassVar[Copier]
    _originals: ClassVar[set[int]]
    # One for all keys, so that "project" and "tenant" stay one thing, as does a user in "users".
    _memo: Memo | None = None

    def __getitem__(self, key: Any) -> Any:
        value = dict.__getitem__(self, key)
        if id(value) in self._originals:
            if self._memo is None:
                self._memo = {}
            value = self[key] = self._copier.untimed_copy(value, self._memo)
        return value

    def __iter__(self) -> Iterator[Any]:
        # Defining this makes dict(), ** and copy() read through __getitem__.
        return dict.__iter__(self)

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401 - this is get()

    def setdefault(self, key: Any, default: Any = None) -> Any:
        dict.setdefault(self, key, default)
        return self[key]

    def pop(self, key: Any, *default: Any) -> Any:
        self.get(key)
        return dict.pop(self, key, *default)

    def popitem(self) -> tuple[Any, Any]:
        self.get(next(reversed(self), None))
        return dict.popitem(self)

    def values(self) -> Any:
        return dict.values(self._reach_all())

    def items(self) -> Any:
        return dict.items(self._reach_all())

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return dict, (), None, None, iter(self.items())

    def _reach_all(self) -> "IterationContext":
        for key in list(self):
            self[key]
        return self


def context_maker(context: dict[str, Any], copier: Copier) -> Callable[[int], dict[str, Any]]:
    """A function from an iteration's number to its context."""
    shared = {**context, "iteration": 0}
    turns = _turns(context)
    count = len(turns)
    values = [*context.values(), *(part for turn in turns for part in turn)]
    originals = {id(value) for value in values if copier.is_mutable(value)}

    class Context(IterationContext):
        _copier, _originals = copier, originals

    def view(number: int) -> dict[str, Any]:
        own = Context(shared)
        own["iteration"] = number
        if count:
            own["user"], project = turns[(number - 1) % count]
            own["project"] = own["tenant"] = project
        return own

    return view


def _turns(context: dict[str, Any]) -> list[Identity]:
    """The users and their projects, in the order in which iterations take them."""
    users, tenants = context.get("users"), context.get("tenants")
    if "user" in context or not isinstance(users, list | tuple) or not isinstance(tenants, dict):
        return []
    if not users or not all(isinstance(u, dict) and u.get("tenant_id") in tenants for u in users):
        return []
    identities = [(user, tenants[user["tenant_id"]]) for user in users]
    if context.get("user_choice_method") != "round_robin":
        # Each user once in every shuffled round: as even as round robin, with no fixed pattern.
        generator = random.Random(context.get("seed", 0))
        rounds = min(math.ceil(_DRAWS / len(users)), 256)
        return [each for _ in range(rounds) for each in generator.sample(identities, len(users))]
    by_tenant: defaultdict[Any, list[Identity]] = defaultdict(list)
    for identity in identities:
        by_tenant[identity[0]["tenant_id"]].append(identity)
    rounds = max(map(len, by_tenant.values()))
    return [group[turn % len(group)] for turn in range(rounds) for group in by_tenant.values()]
