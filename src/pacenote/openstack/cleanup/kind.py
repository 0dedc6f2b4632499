"""A kind of resource, and how cleanup deletes one."""

import logging
import time
from collections.abc import Collection, Iterable
from typing import ClassVar

from pacenote import ledger, waiting
from pacenote.errors import PacenoteError
from pacenote.settings import Setting

from ..api.base import Api, StillInUse
from ..connection.transport import CloudError, ignoring
from . import emptying
from .searching import SearchableKind

LOG = logging.getLogger(__name__)

_LONGEST_PAUSE = 5.0
_BUSY_TIMEOUT = Setting(
    "openstack",
    "cleanup_conflict_timeout",
    30.0,
    "Seconds to wait for a resource in use to be freed for cleanup.",
)
_NAME_PROVES_SECONDS = 900.0
"""For this long, a new resource with the name that the task chose is taken to be the run's."""


class Kind(SearchableKind):
    """Subclass it with a few facts, and register it as ``service.noun``.

    The API's methods take the class. Cleanup makes an instance, to delete the ledger's entries.
    """

    BUSY: ClassVar[Collection[int]] = (409,)
    """The statuses with which a deletion is refused for the time being."""
    DELETED_BY_ADMIN: ClassVar[bool] = False
    """Whether a project may have some that only an admin can delete."""

    def release(self, api: Api, entry: ledger.Entry) -> None:
        """Undo whatever would keep cleanup from deleting the resource."""

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        """One attempt by cleanup to delete it."""
        api.delete(type(self), entry.id, self.parents_in(api, entry.data))

    def find(self, entry: ledger.Entry) -> Iterable[str]:
        ids = []
        with ignoring(404):  # its parent is gone
            ids = self.matching_ids(self._api(entry), entry.data)
        if "before" not in entry.data:
            return ids
        ids = [id for id in ids if id not in entry.data["before"]]
        if ids and time.time() - entry.created_at > _NAME_PROVES_SECONDS:
            raise PacenoteError(
                f"{', '.join(ids)} has its name, but someone else may have made that since.",
                hint="Delete it yourself if it is the run's, or use 'task cleanup --forget'.",
            )
        return ids

    def delete(self, entry: ledger.Entry) -> None:
        api = self._api(entry)
        admin = self.accounts.admin(entry) if self.ADMIN_QUERY is not None else None
        if admin and self.DELETED_BY_ADMIN:
            api, admin = admin(self.service()), None
        deadline, seconds = time.monotonic() + _BUSY_TIMEOUT.get(), 0.0
        while True:
            try:
                with ignoring(404):
                    self.release(api, entry)
                with ignoring(404):
                    self.remove(api, entry)
                return
            except CloudError as error:
                if error.status_code == 403 and admin:
                    api, admin = admin(self.service()), None
                    continue
                if error.status_code not in self.BUSY or time.monotonic() > deadline:
                    raise
                reason = error.message
            except StillInUse as error:
                if time.monotonic() > deadline:
                    raise
                reason = error.message
            if not seconds:
                emptying.delete_dependents(self, entry)
            elif seconds < _LONGEST_PAUSE <= seconds * 2:
                LOG.warning("The %s %s is still in use. %s", entry.kind, entry.id, reason)
            waiting.sleep(seconds := min(seconds * 2 or 0.2, _LONGEST_PAUSE))

    def _api(self, entry: ledger.Entry) -> Api:
        clients = self.accounts.creator(entry)
        if clients is None and self.SCOPE == "project":
            clients = self.accounts.admin_inside(entry.data["scope"], entry)
        if clients is None and (self.SCOPE != "project" or self.ADMIN_QUERY is not None):
            clients = self.accounts.admin(entry)
        if clients is None:
            # Anyone else would be told "not found", which would prove nothing.
            raise PacenoteError(
                f"It was made by the user {user}, whom this env cannot act as."
                if (user := entry.data["user"])
                else f"Only a user of its project, {entry.data['scope']}, can delete it safely.",
                hint="Use the env that the task ran in.",
            )
        api: Api = clients(self.service())
        return api
