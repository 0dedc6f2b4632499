"""An ML2 mechanism driver that binds every port at once and wires nothing."""

from typing import Any

from neutron.services.trunk.drivers.base import DriverBase
from neutron_lib import constants
from neutron_lib.api.definitions import portbindings
from neutron_lib.plugins.ml2 import api


class Trunks(DriverBase):
    """Neutron offers trunks only if some driver claims to wire them."""

    is_loaded = True


class Driver(api.MechanismDriver):
    def initialize(self) -> None:
        self._trunks = Trunks("lab", [portbindings.VIF_TYPE_OVS], ["vlan"])

    @property
    def connectivity(self) -> Any:
        return portbindings.CONNECTIVITY_L2

    def bind_port(self, context: Any) -> None:
        context.set_binding(
            context.segments_to_bind[0][api.ID],
            portbindings.VIF_TYPE_OVS,
            {portbindings.CAP_PORT_FILTER: True},
            status=constants.PORT_STATUS_ACTIVE,
        )
