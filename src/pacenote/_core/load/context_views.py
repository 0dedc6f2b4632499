"""Each iteration's own view of the workload's context, narrowed to one user."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, SupportsIndex

from pacenote._core.identities import Identity, identities, projects_of
from pacenote._core.isolation import Copier, Memo
from pacenote._core.resources.deferred import Lease
from pacenote.errors import ContextError

_DRAWS = 4096
"""Random choices are drawn beforehand, and repeat after this many or one for each user."""
_CHOICES = ("random", "round_robin", "exclusive")


class IterationContext(dict[Any, Any]):
    """Swaps each mutable value for a plain copy of it, when the iteration first reaches for it."""

    _copier: ClassVar[Copier]
    _originals: ClassVar[set[int]]
    # One for all keys, so that "project" and "tenant" stay one thing, as does a user in "users".
    _memo: Memo | None = None
    identity: Identity | None = None
    leased: Mapping[str, int] = {}
    """The position of the value that the iteration holds, by the key of each lease."""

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


def context_maker(
    context: dict[str, Any], copier: Copier
) -> Callable[[int, Mapping[str, int] | None], IterationContext]:
    """A function from an iteration's number and leases to its context."""
    shared = {**context, "iteration": 0}
    lease, projects = user_lease(context), projects_of(context)
    turns = [(user, projects.get(user.project)) for user in _turns(context)]
    count, key = len(turns), lease.key if lease else ""
    values = [
        *context.values(),
        *(part for user, project in turns for part in (user.data, project)),
    ]
    originals = {id(value) for value in values if copier.is_mutable(value)}

    class Context(IterationContext):
        _copier, _originals = copier, originals
        identity = _fixed_user(context)

    def view(number: int, leased: Mapping[str, int] | None) -> IterationContext:
        own = Context(shared)
        own["iteration"] = number
        if leased:
            own.leased = leased
        if count:
            user, project = turns[own.leased[key] if key else (number - 1) % count]
            own.identity, own["user"] = user, user.data
            if project is not None:
                own["project"] = own["tenant"] = project
        return own

    return view


def user_lease(context: Mapping[str, Any]) -> Lease | None:
    """That of the users, if each is to have one iteration at a time."""
    if _choice(context) != "exclusive" or not (users := _turns(context)):
        return None
    return Lease([_label(user) for user in users], name="users")


def _label(user: Identity) -> str:
    return repr((user.id, user.project, user.name))


def _choice(context: Mapping[str, Any]) -> str:
    choice: str = context.get("user_choice_method") or "random"
    if choice not in _CHOICES:
        raise ContextError(
            f"A context has set user_choice_method to {choice!r}.",
            hint=f"It must be one of {', '.join(_CHOICES)}.",
        )
    return choice


def _fixed_user(context: Mapping[str, Any]) -> Identity | None:
    """A context may store one ``user`` for all iterations."""
    if "user" not in context:
        return None
    listed = (each for each in identities(context) if each.data == context["user"])
    return next(itertools.chain(listed, identities({"users": [context["user"]]})), None)


def _turns(context: Mapping[str, Any]) -> list[Identity]:
    """The users, in the order in which iterations take them."""
    users, choice = identities(context), _choice(context)
    if "user" in context or not users:
        return []
    if choice == "random":
        # Each user once in every shuffled round: as even as round robin, with no fixed pattern.
        generator = random.Random(context.get("seed", 0))
        rounds = min(math.ceil(_DRAWS / len(users)), 256)
        return [each for _ in range(rounds) for each in generator.sample(users, len(users))]
    by_project: defaultdict[Any, list[Identity]] = defaultdict(list)
    # Parallel workloads that list the same users in other orders must agree on their positions.
    for user in sorted(users, key=_label) if choice == "exclusive" else users:
        by_project[user.project].append(user)
    groups = by_project.values()
    if choice == "exclusive":
        return [user for turn in itertools.zip_longest(*groups) for user in turn if user]
    return [group[turn % len(group)] for turn in range(max(map(len, groups))) for group in groups]
