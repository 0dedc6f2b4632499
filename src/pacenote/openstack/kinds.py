"""A kind of resource: the facts that create, wait, delete and cleanup all work from."""

import contextlib
import logging
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from pacenote import ledger
from pacenote.errors import PacenoteError
from pacenote.openstack import stamps, strays
from pacenote.openstack.api.base import Api, Parents, Record, StillInUse
from pacenote.openstack.custody import Custodian
from pacenote.openstack.transport import CloudError
from pacenote.openstack.waiting import pause, timeout
from pacenote.settings import Setting

LOG = logging.getLogger(__name__)

_LONGEST_PAUSE = 5.0
_READY_TIMEOUT = timeout("resource_creation_timeout", 600, "a resource without a limit of its own")
DELETION_TIMEOUT = timeout("resource_deletion_timeout", 600, "such a resource to be deleted")
_BUSY_TIMEOUT = timeout("cleanup_conflict_timeout", 30, "a resource in use to be freed for cleanup")
_UNANSWERED_TIMEOUT = timeout(
    "cleanup_unanswered_timeout", 30, "a resource to appear whose create request got no answer"
)
_NAME_PROVES_SECONDS = 900.0
"""For how long a name of the task's choosing, which nothing had before, shows what the run made."""


class CloudEntry(ledger.ResourceKind):
    """The base of everything that the ledger holds about a cloud."""

    LENGTHY = True  # each of its waits has a setting of its own

    def __init__(self, env: Mapping[str, Any], storage: ledger.LedgerStorage) -> None:
        super().__init__(env, storage)
        self.custodian = Custodian(env, storage)

    def place(self) -> str:
        return self.custodian.place

    def sibling(self, kind: "type[Kind]") -> "Kind":
        """An instance of another kind, which knows what this one has learnt of the users."""
        other = kind(self.env, self.storage)
        other.custodian = self.custodian
        return other

    def settle_seconds(self, entry: ledger.Entry) -> float:
        # What has its id beforehand follows from a change or a server, whose own entry waits.
        return 0.0 if entry.id or entry.data.get("answered") else _UNANSWERED_TIMEOUT.get()


@ledger.configure(name="openstack.change", order=0, platform="openstack")
class Change(CloudEntry):
    """A change to quotas or roles that got no answer, and may yet take effect.

    There is nothing to find, so the sweep waits its whole time before it restores them.
    """

    def find(self, entry: ledger.Entry) -> Iterable[str]:
        return []


class Kind(CloudEntry):
    """Subclass it with a few facts, and register it as ``service.noun``.

    The class serves the API's methods. An instance serves a sweep of the ledger.
    """

    PATH: ClassVar[str]
    """Of the collection. It may hold the ids of parents, as in ``/zones/{zone}/recordsets``."""
    ONE: ClassVar[str] = ""
    """The key of the envelope around one record, if there is one."""
    MANY: ClassVar[str]
    """The key of the list in a listing."""
    DETAIL: ClassVar[str] = ""
    """What a listing's path needs to give whole records."""
    UPDATE: ClassVar[str] = "PUT"
    MICROVERSION: ClassVar[str] = ""
    """The lowest that has this kind."""

    ID: ClassVar[str] = "id"
    NAME: ClassVar[str] = "name"
    """The field that takes a random name; ``description`` for a kind that has no names."""
    NAME_FILTER: ClassVar[bool] = True
    """Whether a listing can be narrowed by that field."""
    WITHIN: ClassVar[str] = ""
    """The field, such as a domain's id, outside which the same name is another resource's."""
    DESCRIBED: ClassVar[bool] = False
    """Whether it has a ``description``, which takes the random name if the task chooses its own."""

    STAMPED: ClassVar[Sequence[str]] = ()
    """The fields that may hold the task's stamp. A create request puts it in the first."""

    STATUS: ClassVar[str] = "status"
    READY: ClassVar[Collection[str]] = ()
    """The states, in upper case, that end creation. Empty if it is ready at once."""
    FAILED: ClassVar[Collection[str]] = ()
    """Besides those with ERROR or FAILED in them."""
    GONE: ClassVar[Collection[str]] = ("DELETED",)
    FAULT: ClassVar[str] = ""
    """The field that says why it failed."""
    READY_TIMEOUT: ClassVar[Setting[float]] = _READY_TIMEOUT
    DELETE_TIMEOUT: ClassVar[Setting[float] | None] = None
    """None if it is gone as soon as the request is answered."""
    BUSY: ClassVar[Collection[int]] = (409,)
    """The statuses with which a deletion is refused for the time being."""
    SPARED: ClassVar[Collection[str]] = ()
    """The states that it returns to if its deletion was accepted, and it proved to be in use."""
    DIES_WITH: ClassVar[str] = ""
    """The field or placeholder with the id of a parent that takes it along when deleted."""

    SCOPE: ClassVar[Literal["project", "user", "cloud"]] = "project"
    """Who has resources of this kind."""
    OWNER: ClassVar[str] = "project_id"
    """The field with the project's id, if there is one."""
    LISTS_OWN: ClassVar[bool] = False
    """Whether a record that names no owner is the caller's, whatever their roles and the URL."""
    OWNER_FILTER: ClassVar[str] = ""
    """The query key that narrows a listing to one project."""
    ADMIN_QUERY: ClassVar[Mapping[str, Any] | None] = None
    """What makes an admin's listing cover all projects. None if an admin cannot reach them."""
    SWEPT_BY_ADMIN: ClassVar[bool] = False
    """Whether a project may have some that only an admin can delete."""

    @classmethod
    def service(cls) -> str:
        return cls.get_name().partition(".")[0]

    @classmethod
    def url(cls, id: str = "", parents: Parents = None) -> str:
        ids = {key: quote(value, safe="") for key, value in (parents or {}).items()}
        return cls.PATH.format_map(ids) + (f"/{quote(id, safe='')}" if id else "")

    @classmethod
    def wrap(cls, body: Mapping[str, Any]) -> Mapping[str, Any]:
        return {cls.ONE: body} if cls.ONE else body

    @classmethod
    def unwrap(cls, answer: Any) -> Record:
        """Its tags and metadata are as the task gave them, without the stamp."""
        record: Record = answer[cls.ONE] if cls.ONE else answer
        for field in cls.STAMPED:
            if field in record:
                record[field] = stamps.hidden(record[field])
        return record

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        """Add it to a create request. False if that would change what the task asks for."""
        if not cls.STAMPED or (cls.STAMPED[0] == "description" and body.get("description")):
            return False
        if cls.STAMPED[0] == "description":
            word = api.clients.owner.generate_random_name().replace(" ", "_")
            body["description"] = f"{word} {stamp}"
        else:
            stamps.put(body, cls.STAMPED[0], stamp)
        return True

    @classmethod
    def stamp_later(cls, api: Api, id: str, stamp: str) -> None:
        """Add it by a request of its own, if the service has a way."""

    @classmethod
    def stamp_of(cls, api: Api, record: Record) -> stamps.Stamp | None:
        return stamps.read([record.get(field) for field in cls.STAMPED])

    @classmethod
    def surveyed(cls, api: Api, *, everyones: bool) -> list[Record]:
        """The records among which a sweep looks for stamps."""
        return cls.listing(api, cls.ADMIN_QUERY or {}, None) if everyones else cls.at_hand(api)

    @classmethod
    def id_of(cls, record: Record) -> str:
        return str(record[cls.ID])

    @classmethod
    def state(cls, record: Record) -> str:
        return str(record.get(cls.STATUS, "")).upper()

    @classmethod
    def settled(cls, record: Record) -> bool:
        """Whether no operation is under way that the state does not show."""
        return True

    @classmethod
    def failed(cls, record: Record) -> bool:
        state = cls.state(record)
        return "ERROR" in state or "FAILED" in state or state in cls.FAILED or state in cls.GONE

    @classmethod
    def deletion_failed(cls, record: Record) -> bool:
        return cls.state(record) in ("ERROR_DELETING", "DELETE_FAILED")

    @classmethod
    def purge(cls, api: Api, record: Record) -> None:
        """Finish off a deleted resource that the service would keep for a while."""

    @classmethod
    def describe(cls, id: str, record: Record) -> str:
        """A sentence with its state and its fault."""
        fault = record.get(cls.FAULT)
        fault = fault.get("message") if isinstance(fault, dict) else fault
        noun = cls.get_name().partition(".")[2].replace("_", " ")
        reason = f": {str(fault).strip().rstrip('.')}" if fault else ""
        return f"The {noun} {id} is {cls.state(record)}{reason}."

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        """The records that cleanup chooses from."""
        return api.list_all(cls, query, parents)

    @classmethod
    def owned(
        cls, api: Api, project: str, query: Mapping[str, Any] | None = None, parents: Parents = None
    ) -> list[Record]:
        """The records that are certainly the project's. Shared ones are listed too, and left."""
        session, query = api.clients.session, dict(query or {})
        if cls.SCOPE == "cloud":
            return cls.listing(api, query, parents)
        at_home = session.project_id == project
        if not at_home:
            query |= cls.ADMIN_QUERY or {}
        if cls.OWNER_FILTER:
            query[cls.OWNER_FILTER] = project
        asked_for = at_home or (cls.SCOPE == "user" and parents)
        unnamed = project if asked_for and cls.LISTS_OWN else None
        records = cls.listing(api, query, parents)
        return [record for record in records if record.get(cls.OWNER, unnamed) == project]

    @classmethod
    def at_hand(cls, api: Api) -> list[Record]:
        """The records in the place where this identity's own creations land."""
        return cls.owned(api, api.clients.session.project_id)

    @classmethod
    def marked(cls, api: Api, data: Mapping[str, Any]) -> list[str]:
        """The ids of the resources that bear the mark in a ledger entry's data."""
        field, value = data["mark"], data["value"]
        narrow = field == cls.NAME and cls.NAME_FILTER
        query = {field: cls.name_filter(value)} if narrow else {}
        query |= data.get("within", {})
        records = cls.owned(api, data["project"], query, cls.parents_in(api, data))
        if "label" in data:
            records = [each for each in records if each.get("description") == data["label"]]
        if "task" in data:
            stamped = ((each, cls.stamp_of(api, each)) for each in records)
            records = [each for each, stamp in stamped if stamp and stamp.task == data["task"]]
        return [cls.id_of(record) for record in records if cls.bears(record.get(field), data)]

    @classmethod
    def parents_in(cls, api: Api, data: Mapping[str, Any]) -> Parents:
        """From a ledger entry's data. An admin has to name the user whose resource it is."""
        parents = dict(data.get("parents") or {})
        if cls.SCOPE == "user" and api.clients.session.user_id != data["user"]:
            parents.setdefault("user", data["user"])
        return parents

    @classmethod
    def name_filter(cls, name: str) -> str:
        return name

    @classmethod
    def bears(cls, value: Any, data: Mapping[str, Any]) -> bool:
        return bool(value == data["value"])

    def release(self, api: Api, entry: ledger.Entry) -> None:
        """Undo whatever would keep cleanup from deleting the resource."""

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        """One attempt by cleanup to delete it."""
        api.delete(type(self), entry.id, self.parents_in(api, entry.data))

    def find(self, entry: ledger.Entry) -> Iterable[str]:
        ids = []
        with ignoring(404):  # its parent is gone
            ids = self.marked(self._api(entry), entry.data)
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
        admin = self.custodian.admin(entry) if self.ADMIN_QUERY is not None else None
        if admin and self.SWEPT_BY_ADMIN:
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
                strays.clear_the_way(self, entry)
            elif seconds < _LONGEST_PAUSE <= seconds * 2:
                LOG.warning("The %s %s is still in use. %s", entry.kind, entry.id, reason)
            pause(seconds := min(seconds * 2 or 0.2, _LONGEST_PAUSE))

    def _api(self, entry: ledger.Entry) -> Api:
        clients = self.custodian.creator(entry)
        if clients is None and self.SCOPE == "project":
            clients = self.custodian.stand_in(entry.data["scope"], entry)
        if clients is None and (self.SCOPE != "project" or self.ADMIN_QUERY is not None):
            clients = self.custodian.admin(entry)
        if clients is None:
            # Anyone else would be told "not found", which would prove nothing.
            raise PacenoteError(
                f"It was made by the user {user}, whom this env cannot act as."
                if (user := entry.data["user"])
                else f"Only a user of its project, {entry.data['scope']}, can delete it safely.",
                hint="Use the env that the task ran in.",
            )
        return clients(self.service())

    @classmethod
    def family(cls) -> Iterator["type[Kind]"]:
        """The registered kinds, of the modules that have been imported."""
        for child in cls.__subclasses__():
            if child._registration is not None:
                yield child
            yield from child.family()


@contextlib.contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    """Leave the block quietly if a service answers with one of these."""
    try:
        yield
    except CloudError as error:
        if error.status_code not in statuses:
            raise
