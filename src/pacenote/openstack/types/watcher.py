"""Watcher's goals and strategies, by name."""

from collections.abc import Iterable, Sequence
from typing import Any

from pacenote import types

from ..cloud import Clients
from ..service import Record
from . import OpenStackLookup, configure


class _WatcherLookup(OpenStackLookup):
    def views(self) -> Sequence[types.View]:
        """They are the same for all projects, and only an admin may list them."""
        return [types.View(identity={"credential": self.admin_clients.credential})]

    def provides(self, context: str, config: Any, matcher: types.Matcher) -> bool | None:
        return False  # they come with Watcher's own plugins

    def candidate(self, record: Record) -> types.Candidate:
        return types.Candidate(id=record["uuid"], name=record["name"])


@configure("watcher_goal", clients_only=True)
class WatcherGoal(_WatcherLookup):
    """A Watcher goal. It needs an admin account."""

    NOUN = "goal"

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.watcher.list_goals()


@configure("watcher_strategy", clients_only=True)
class WatcherStrategy(_WatcherLookup):
    """A Watcher strategy. It needs an admin account."""

    NOUN = "strategy"

    def fetch(self, clients: Clients, query: types.Query) -> Iterable[Record]:
        return clients.watcher.list_strategies()
