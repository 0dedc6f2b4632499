"""Each iteration's own view of the workload's context, narrowed to one user."""

import pickle
import random
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pacenote.load.isolation import Isolator, LazyDict

_DRAWS = 4096
"""Random choices are drawn beforehand, and repeat after this many or one for each user."""

Identity = tuple[dict[str, Any], dict[str, Any]]


class _NarrowedContext(LazyDict):
    def __getitem__(self, key: Any) -> Any:
        if key not in ("project", "tenant"):
            return LazyDict.__getitem__(self, key)
        # They are two names for one thing, so a change through either shows in both.
        other = "tenant" if key == "project" else "project"
        same = dict.get(self, key) is dict.get(self, other)
        own = LazyDict.__getitem__(self, key)
        if same:
            self[other] = own
        return own


def context_maker(context: dict[str, Any], isolator: Isolator) -> Callable[[int], dict[str, Any]]:
    """A function from an iteration's number to its context."""
    for value in context.values():
        isolator.share(value)
    shared = {**context, "iteration": 0}
    turns = _turns(context)
    for user, project in {id(turn): turn for turn in turns}.values():
        isolator.share(user)
        isolator.share(project)
    count = len(turns)

    def whole(number: int) -> dict[str, Any]:
        own = LazyDict(shared)
        own["iteration"] = number
        return own

    def narrowed(number: int) -> dict[str, Any]:
        own = _NarrowedContext(shared)
        own["iteration"] = number
        own["user"], project = turns[(number - 1) % count]
        own["project"] = own["tenant"] = project
        return own

    return narrowed if turns else whole


def _turns(context: dict[str, Any]) -> list[Identity]:
    """The users and their projects, in the order in which iterations take them."""
    users, tenants = context.get("users"), context.get("tenants")
    if "user" in context or not isinstance(users, list | tuple) or not isinstance(tenants, dict):
        return []
    if not users or not all(isinstance(u, dict) and u.get("tenant_id") in tenants for u in users):
        return []
    identities = [(user, tenants[user["tenant_id"]]) for user in users]
    if context.get("user_choice_method") != "round_robin":
        # Dealt from reshuffled decks: as even as round robin, with no fixed pattern.
        generator = random.Random(context.get("seed", 0))
        if len(users) >= _DRAWS:
            generator.shuffle(identities)
            return _side_by_side(identities)
        decks = min(-(-_DRAWS // len(users)), 256)
        return [each for _ in range(decks) for each in generator.sample(identities, len(users))]
    by_tenant: defaultdict[Any, list[Identity]] = defaultdict(list)
    for identity in identities:
        by_tenant[identity[0]["tenant_id"]].append(identity)
    rounds = max(map(len, by_tenant.values()))
    return [group[turn % len(group)] for turn in range(rounds) for group in by_tenant.values()]


def _side_by_side(identities: list[Identity]) -> list[Identity]:
    """Copies that lie in memory in this order.

    So many outgrow the processor's cache, and jumping among them doubled an iteration's cost.
    """
    with suppress(Exception):  # prepare_worker may have added a live object, such as a client
        identities = pickle.loads(pickle.dumps(identities))
    return identities
