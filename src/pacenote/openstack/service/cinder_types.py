"""Cinder's catalogue, which an admin keeps: volume types, their encryption, and QoS specs."""

from collections.abc import Mapping
from typing import Any

from pacenote import atomic, ledger

from ..api import stamps
from . import Api, Kind, Parents, Record, given, ignoring

_STAMP_SPEC = f"{stamps.KEY}:stamp"  # the scheduler passes over an extra spec of another scope


@ledger.configure(name="cinder.qos", order=740, platform="openstack")
class Qos(Kind):
    """A set of QoS specs."""

    PATH, ONE, MANY = "/qos-specs", "qos_specs", "qos_specs"
    SCOPE, NAME_FILTER, STAMPED = "cloud", False, ("specs",)

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        stamps.put(body, stamps.KEY, stamp)  # a request has the specs beside the name
        return True

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        api.request("DELETE", Qos.url(entry.id), params={"force": "true"})  # even if associated


@ledger.configure(name="cinder.volume_type", order=750, platform="openstack")
class VolumeType(Kind):
    """A volume type. Its encryption, extra specs and grants go with it."""

    PATH, ONE, MANY = "/types", "volume_type", "volume_types"
    SCOPE, NAME_FILTER = "cloud", False
    BUSY = (400, 409)
    DESCRIBED, STAMPED = True, ("description",)

    @classmethod
    def stamp_later(cls, api: Api, id: str, stamp: str) -> None:
        api.send("POST", f"{cls.url(id)}/extra_specs", {"extra_specs": {_STAMP_SPEC: stamp}})

    @classmethod
    def stamp_of(cls, api: Api, record: Record) -> stamps.Stamp | None:
        return stamps.read([record["description"], record.get("extra_specs", {}).get(_STAMP_SPEC)])

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        return api.list_all(cls, {"is_public": "None"})


class CinderTypes(Api):
    @atomic.action_timer("cinder_v3.create_volume_type")
    def create_volume_type(
        self, name: str = "", description: str | None = None, *, is_public: bool = True
    ) -> Record:
        body = {"name": name, "os-volume-type-access:is_public": is_public}
        return self.create(VolumeType, body | given(description=description))

    @atomic.action_timer("cinder_v3.get_volume_type")
    def get_volume_type(self, type_id: str) -> Record:
        return self.show(VolumeType, type_id)

    @atomic.action_timer("cinder_v3.list_types")
    def list_types(self, query: Mapping[str, Any] | None = None) -> list[Record]:
        """An admin sees the private ones too, unless the query says otherwise."""
        return self.list_all(VolumeType, {"is_public": "None", **(query or {})}, only=("id",))

    @atomic.action_timer("cinder_v3.update_volume_type")
    def update_volume_type(self, type_id: str, changes: Record) -> Record:
        return self.update(VolumeType, type_id, changes)

    @atomic.action_timer("cinder_v3.delete_volume_type")
    def delete_volume_type(self, type_id: str) -> None:
        self.delete(VolumeType, type_id)

    @atomic.action_timer("cinder_v3.set_volume_type_keys")
    def set_volume_type_keys(self, type_id: str, specs: Mapping[str, str]) -> Record:
        url = f"{VolumeType.url(type_id)}/extra_specs"
        return dict(self.send("POST", url, {"extra_specs": specs})["extra_specs"])

    @atomic.action_timer("cinder_v3.add_type_access")
    def add_type_access(self, type_id: str, project_id: str) -> None:
        grant = {"addProjectAccess": {"project": project_id}}
        self.send("POST", f"{VolumeType.url(type_id)}/action", grant)

    @atomic.action_timer("cinder_v3.list_type_access")
    def list_type_access(self, type_id: str) -> list[Record]:
        answer = self.get(f"{VolumeType.url(type_id)}/os-volume-type-access")
        return list(answer["volume_type_access"])

    @atomic.action_timer("cinder_v3.create_encryption_type")
    def create_encryption_type(self, type_id: str, specs: Record) -> Record:
        """Not in the ledger, so only for a volume type that is."""
        return dict(self.send("POST", _encryption(type_id), {"encryption": specs})["encryption"])

    @atomic.action_timer("cinder_v3.get_encryption_type")
    def get_encryption_type(self, type_id: str) -> Record:
        return self.encryption_of(type_id)

    def encryption_of(self, type_id: str) -> Record:
        """Empty if the volume type has none."""
        return dict(self.get(_encryption(type_id)))

    @atomic.action_timer("cinder_v3.list_encryption_type")
    def list_encryption_types(self, query: Mapping[str, Any] | None = None) -> list[Record]:
        """Cinder has no such listing, so this asks about each volume type."""
        found = []
        for each in self.list_all(VolumeType, {"is_public": "None", **(query or {})}, only=("id",)):
            with ignoring(404):  # deleted since the listing
                found.append(self.encryption_of(each["id"]))
        return [each for each in found if each]

    @atomic.action_timer("cinder_v3.update_encryption_type")
    def update_encryption_type(self, type_id: str, specs: Record) -> None:
        self.send("PUT", f"{_encryption(type_id)}/provider", {"encryption": specs})

    @atomic.action_timer("cinder_v3.delete_encryption_type")
    def delete_encryption_type(self, type_id: str) -> None:
        self.send("DELETE", f"{_encryption(type_id)}/provider")

    @atomic.action_timer("cinder_v3.create_qos")
    def create_qos(self, specs: Mapping[str, str]) -> Record:
        return self.create(Qos, specs)

    @atomic.action_timer("cinder_v3.get_qos")
    def get_qos(self, qos_id: str) -> Record:
        return self.show(Qos, qos_id)

    @atomic.action_timer("cinder_v3.list_qos")
    def list_qos(self) -> list[Record]:
        return self.list_all(Qos, only=("id",))

    @atomic.action_timer("cinder_v3.set_qos")
    def set_qos(self, qos_id: str, specs: Mapping[str, str]) -> None:
        self.update(Qos, qos_id, specs)

    @atomic.action_timer("cinder_v3.qos_associate_type")
    def associate_qos(self, qos_id: str, type_id: str) -> None:
        self.request("GET", f"{Qos.url(qos_id)}/associate", params={"vol_type_id": type_id})

    @atomic.action_timer("cinder_v3.qos_disassociate_type")
    def disassociate_qos(self, qos_id: str, type_id: str) -> None:
        self.request("GET", f"{Qos.url(qos_id)}/disassociate", params={"vol_type_id": type_id})


def _encryption(type_id: str) -> str:
    return f"{VolumeType.url(type_id)}/encryption"
