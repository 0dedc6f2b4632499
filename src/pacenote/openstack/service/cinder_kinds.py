"""Cinder's volumes, snapshots and backups, and the order in which they can be deleted."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from pacenote import ledger

from ..api import stamps
from ..api.paging import joined
from . import Api, CloudError, Kind, Record, WaitSetting, ignoring

_CREATE_TIMEOUT = WaitSetting(
    "cinder_volume_create_timeout", 600, "a volume, snapshot or backup to be ready"
)
_DELETE_TIMEOUT = WaitSetting(
    "cinder_volume_delete_timeout", 600, "a volume, snapshot or backup to go"
)
_ATTACHED = ("IN-USE", "RESERVED", "ATTACHING", "DETACHING")
_BUSY_STATES = (
    *("CREATING", "DOWNLOADING", "UPLOADING", "EXTENDING", "RETYPING"),
    *("BACKING-UP", "RESTORING", "RESTORING-BACKUP"),
)
TRANSFERS = "/os-volume-transfer"


class _Stored(Kind):
    """What volumes, snapshots and backups have in common."""

    DETAIL, READY = "/detail", ("AVAILABLE",)
    READY_TIMEOUT, DELETE_TIMEOUT = _CREATE_TIMEOUT, _DELETE_TIMEOUT
    BUSY, KEPT = (400, 409), ("AVAILABLE",)
    DESCRIBED, STAMPED = True, ("metadata",)
    ADMIN_QUERY = {"all_tenants": 1}
    LISTS_OWN = True  # a policy may hide the owner

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        try:
            super().remove(api, entry)
        except CloudError as error:
            if error.status_code not in self.BUSY:
                raise
            self.free(api, api.wait(type(self), entry.id, self._is_idle))
            super().remove(api, entry)

    def _is_idle(self, record: Record) -> bool:
        return self.state(record) not in (*_BUSY_STATES, "DELETING")

    def free(self, api: Api, record: Record) -> None:
        """Undo whatever made Cinder refuse to delete it."""

    def is_of_run(self, kind: type[Kind], record: Record, cause: ledger.Entry) -> bool:
        """Whether a record in the entry's project is certainly of the entry's run."""
        prefix = cause.data.get("prefix")
        return bool(
            self.accounts.temporary_project(cause.data["project"])
            or self.accounts.is_in_ledger(kind.get_name(), record["id"], cause.task)
            or (prefix and (record.get("name") or "").startswith(prefix))
        )


@ledger.configure(name="cinder.backup", order=400, platform="openstack")
class Backup(_Stored):
    """A backup of a volume. The run's incremental backups that build on it go first."""

    PATH, ONE, MANY = "/backups", "backup", "backups"
    OWNER, FAULT = "os-backup-project-attr:project_id", "fail_reason"
    MICROVERSION = "3.43"  # for its metadata

    @classmethod
    def deletion_failed(cls, record: Record) -> bool:
        return cls.state(record) in ("ERROR", "ERROR_DELETING")

    def release(self, api: Api, entry: ledger.Entry) -> None:
        backup = api.show(Backup, entry.id)
        if not backup["has_dependent_backups"]:
            return
        # No record names its parent, but a chain is of one volume, and in the order of time.
        query = {"volume_id": backup["volume_id"], "sort": "created_at:desc"}
        for each in self.owned(api, entry.data["project"], query):
            later = each["id"] != entry.id and each["created_at"] >= backup["created_at"]
            stamp = stamps.read(each.get("metadata"))  # it tells even where no answer came
            ours = (stamp and stamp.task == entry.task) or self.is_of_run(Backup, each, entry)
            if later and ours and each["is_incremental"]:
                with ignoring(404, *self.BUSY):  # the caller tries again
                    self.remove(api, replace(entry, id=each["id"]))


@ledger.configure(name="cinder.snapshot", order=410, platform="openstack")
class Snapshot(_Stored):
    """A snapshot of a volume. The volumes that the run made from it go first."""

    PATH, ONE, MANY = "/snapshots", "snapshot", "snapshots"
    OWNER = "os-extended-snapshot-attributes:project_id"

    def __init__(self, env: Mapping[str, Any], storage: ledger.LedgerStorage) -> None:
        super().__init__(env, storage)
        self._derived: dict[tuple[str, str], dict[str, list[ledger.Entry]]] = {}
        self._locks: dict[tuple[str, str], threading.Lock] = {}

    def release(self, api: Api, entry: ledger.Entry) -> None:
        """Some back ends, such as Ceph, keep a snapshot for as long as it has clones."""
        key = entry.workload, entry.data["project"]
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._derived:
                self._derived[key] = self._list_derived(api, entry)
        derived = self._derived[key]
        for clone in derived.get(entry.id, ()):
            for snapshot in derived.get(clone.id, ()):
                self.delete(snapshot)
            self.sibling(Volume).delete(clone)

    def _list_derived(self, api: Api, cause: ledger.Entry) -> dict[str, list[ledger.Entry]]:
        """The run's own in one project: clones by their snapshot, and snapshots by their volume."""
        found: dict[str, list[ledger.Entry]] = {}
        for kind, parent in ((Volume, "snapshot_id"), (Snapshot, "volume_id")):
            for record in kind.owned(api, cause.data["project"]):
                id, name = record["id"], record.get("name") or ""
                if record.get(parent) and self.is_of_run(kind, record, cause):
                    entry = replace(cause, kind=kind.get_name(), id=id, name=name)
                    found.setdefault(record[parent], []).append(entry)
            if not found:
                break
        return found


@ledger.configure(name="cinder.volume", order=430, platform="openstack")
class Volume(_Stored):
    """A volume, with any offer to transfer it."""

    PATH, ONE, MANY = "/volumes", "volume", "volumes"
    OWNER = "os-vol-tenant-attr:tenant_id"

    def free(self, api: Api, record: Record) -> None:
        id = record["id"]
        if self.state(record) == "AWAITING-TRANSFER":
            query = {"volume_id": id, **self.ADMIN_QUERY}
            for offer in joined(api.pages(TRANSFERS, "transfers", query)):
                if offer["volume_id"] == id:
                    with ignoring(404):
                        api.request("DELETE", f"{TRANSFERS}/{offer['id']}")
        elif self.state(record) in _ATTACHED:
            query = {"volume_id": id, **(self.ADMIN_QUERY if api.clients.session.is_admin else {})}
            for each in joined(api.pages("/attachments", "attachments", query, at_least="3.27")):
                if each["volume_id"] == id and each["instance"]:
                    _detach(api, each)


def _detach(api: Api, attachment: Record) -> None:
    server, volume = attachment["instance"], attachment["volume_id"]
    with ignoring(404):
        api.clients("nova").send("DELETE", f"/servers/{server}/os-volume_attachments/{volume}")
        api.wait(Volume, volume, timeout=_DELETE_TIMEOUT, until=_left(server))
        return
    # A server that is deleted in the middle of an attachment or a migration leaves this behind.
    with ignoring(404):
        api.request("DELETE", f"/attachments/{attachment['id']}", at_least="3.27")


def _left(server: str) -> Callable[[Record], bool]:
    return lambda volume: all(each["server_id"] != server for each in volume["attachments"])
