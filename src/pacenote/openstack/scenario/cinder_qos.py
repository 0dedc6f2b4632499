"""Scenarios on Cinder's QoS specs."""

from typing import Annotated, Literal

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Amount
from ..service import Record, untimed
from ..service.cinder_types import Qos, VolumeType
from .cinder_volume_types import TypeScenario
from .clients_only import configure

Side = Literal["front-end", "back-end", "both"]
Consumer = Annotated[Side, Field(description="Who enforces the limits.")]
Writes = Annotated[Amount | str, Field(description="The most writes in a second.")]
Reads = Annotated[Amount | str, Field(description="The most reads in a second.")]


def _specs(consumer: str, writes: int | str, reads: int | str) -> dict[str, str]:
    return {"consumer": consumer, "write_iops_sec": str(writes), "read_iops_sec": str(reads)}


class QosScenario(TypeScenario):
    """Creates QoS specs, and hands them to ``use``."""

    def run(self, consumer: Consumer, write_iops_sec: Writes, read_iops_sec: Reads) -> None:
        specs = _specs(consumer, write_iops_sec, read_iops_sec)
        self.use(self.admin_clients.cinder.create_qos(specs))

    def use(self, qos: Record) -> None:
        raise NotImplementedError


@configure("CinderQos.create_and_list_qos", services=["cinder"], admin=True)
class CreateAndListQos(QosScenario):
    """Create QoS specs, then find them in the listing."""

    def use(self, qos: Record) -> None:
        self.require_listed([qos["id"]], self.admin_clients.cinder.list_qos())


@configure("CinderQos.create_and_get_qos", services=["cinder"], admin=True)
class CreateAndGetQos(QosScenario):
    """Create QoS specs, then fetch their record."""

    def use(self, qos: Record) -> None:
        self.assertEqual(qos["specs"], self.admin_clients.cinder.get_qos(qos["id"])["specs"])


@validation.add("required_contexts", contexts=["volume_types"])
@configure("CinderQos.create_qos_associate_and_disassociate_type", services=["cinder"], admin=True)
class CreateQosAssociateAndDisassociateType(QosScenario):
    """Create QoS specs, tie them to one of the context's volume types, then untie them."""

    def use(self, qos: Record) -> None:
        api, type_id = self.admin_clients.cinder, self.some_type()
        api.associate_qos(qos["id"], type_id)
        self.assertEqual(qos["id"], self._qos_of(type_id))
        api.disassociate_qos(qos["id"], type_id)
        self.assertNotEqual(qos["id"], self._qos_of(type_id))

    def _qos_of(self, type_id: str) -> str | None:
        with untimed(self):
            return self.admin_clients.cinder.show(VolumeType, type_id).get("qos_specs_id")


@configure("CinderQos.create_and_set_qos", services=["cinder"], admin=True)
class CreateAndSetQos(TypeScenario):
    def run(
        self,
        consumer: Consumer,
        write_iops_sec: Writes,
        read_iops_sec: Reads,
        set_consumer: Side,
        set_write_iops_sec: Amount | str,
        set_read_iops_sec: Amount | str,
    ) -> None:
        """Create QoS specs, then change them.

        :param set_consumer: who enforces the limits afterwards
        :param set_write_iops_sec: the new limit on writes
        :param set_read_iops_sec: the new limit on reads
        """
        api = self.admin_clients.cinder
        qos = api.create_qos(_specs(consumer, write_iops_sec, read_iops_sec))
        changes = _specs(set_consumer, set_write_iops_sec, set_read_iops_sec)
        api.set_qos(qos["id"], changes)
        with untimed(self):
            qos = api.show(Qos, qos["id"])
        self.assertEqual(changes, {"consumer": qos["consumer"], **qos["specs"]})
