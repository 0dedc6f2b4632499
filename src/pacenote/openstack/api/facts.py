"""The facts about a kind of resource from which an API creates, awaits and deletes one."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from pacenote import plugin

from . import stamps
from .timeouts import WaitSetting

Record = dict[str, Any]
"""A resource as its service describes it."""
Parents = Mapping[str, str] | None
"""The ids that fill the placeholders in a kind's path."""

_READY_TIMEOUT = WaitSetting(
    "resource_creation_timeout", 600, "a resource without a limit of its own"
)
DELETION_TIMEOUT = WaitSetting("resource_deletion_timeout", 600, "such a resource to be deleted")


def given(**fields: Any) -> Record:
    """The fields that are not None."""
    return {key: value for key, value in fields.items() if value is not None}


class KindFacts(plugin.Plugin):
    """The part of ``Kind`` that ``Api`` relies on. Each ``api`` here is an ``Api``."""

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
    READY_TIMEOUT: ClassVar[WaitSetting] = _READY_TIMEOUT
    DELETE_TIMEOUT: ClassVar[WaitSetting | None] = None
    """None if it is gone as soon as the request is answered."""
    KEPT: ClassVar[Collection[str]] = ()
    """The states that it returns to if its deletion was accepted, and it proved to be in use."""
    DIES_WITH: ClassVar[str] = ""
    """The field or placeholder with the id of a parent that takes it along when deleted."""

    SCOPE: ClassVar[Literal["project", "user", "cloud"]] = "project"
    """Who has resources of this kind."""
    OWNER: ClassVar[str] = "project_id"
    """The field with the project's id, if there is one."""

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
    def stamp(cls, api: Any, body: Record, stamp: str) -> bool:
        """Add it to a create request. False if that would change what the task asks for."""
        if not cls.STAMPED:
            return False
        if (field := cls.STAMPED[0]) not in ("description", cls.NAME):
            stamps.put(body, field, stamp)
        elif body.get(field):
            return False
        else:
            word = api.clients.owner.generate_random_name().replace(" ", "_")
            body[field] = f"{word} {stamp}"
        return True

    @classmethod
    def stamp_later(cls, api: Any, id: str, stamp: str) -> None:
        """Add it by a request of its own, if the service has a way."""

    @classmethod
    def id_of(cls, record: Record) -> str:
        return str(record[cls.ID])

    @classmethod
    def state(cls, record: Record) -> str:
        return str(record.get(cls.STATUS, "")).upper()

    @classmethod
    def progress(cls, record: Record) -> str:
        """Its state as a wait shows it, which may tell more than ``state``."""
        return cls.state(record)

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
    def purge(cls, api: Any, record: Record) -> None:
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
    def matching_ids(cls, api: Any, data: Mapping[str, Any]) -> list[str]:
        """The ids of the resources that fit the data of an unconfirmed ledger entry."""
        raise NotImplementedError
