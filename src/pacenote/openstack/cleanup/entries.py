"""The base of everything that the ledger holds about a cloud."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pacenote import ledger
from pacenote.settings import Setting

from .accounts import CleanupAccounts

E = TypeVar("E", bound="CloudEntry")

_UNANSWERED_TIMEOUT = Setting(
    "openstack",
    "cleanup_unanswered_timeout",
    30.0,
    "Seconds to wait for a resource to appear whose create request got no answer.",
)


class CloudEntry(ledger.ResourceKind):
    """A ledger kind that knows which accounts it can act as."""

    LENGTHY = True  # each of its waits has a setting of its own

    def __init__(self, env: Mapping[str, Any], storage: ledger.LedgerStorage) -> None:
        super().__init__(env, storage)
        self.accounts = CleanupAccounts(env, storage)

    def place(self) -> str:
        return self.accounts.place

    def sibling(self, kind: type[E]) -> E:
        """An instance of another kind, which knows what this one has learnt of the users."""
        other = kind(self.env, self.storage)
        other.accounts = self.accounts
        return other

    def settle_seconds(self, entry: ledger.Entry) -> float:
        # An entry that had its id from the start goes with another entry, which does the waiting.
        return 0.0 if entry.id or entry.data.get("answered") else _UNANSWERED_TIMEOUT.get()


@ledger.configure(name="openstack.change", order=0, platform="openstack")
class UnansweredChange(CloudEntry):
    """A change to quotas or roles that got no answer, and may yet take effect.

    There is nothing to find, so cleanup waits its whole time before it restores them.
    """

    def find(self, entry: ledger.Entry) -> Iterable[str]:
        return []
