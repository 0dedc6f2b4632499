"""Manila's dummy driver. Its share servers have real ports if their network is Neutron's."""

import json
from typing import Any

from manila.tests.share.drivers.dummy import DummyDriver, slow_me_down

ADDRESS = "198.18.255.1"


class Driver(DummyDriver):
    def get_admin_network_allocations_number(self) -> int:
        return 0

    def allocate_network(self, context: Any, server: Any, network: Any, subnet: Any) -> None:
        if subnet["neutron_net_id"]:
            super().allocate_network(context, server, network, subnet)

    deallocate_network = slow_me_down(DummyDriver.deallocate_network)

    def _setup_server(self, network_info: Any, metadata: Any = None) -> dict[str, str]:
        addresses = {"primary_public_ip": ADDRESS, "secondary_public_ip": ADDRESS}
        return {"service_ip": ADDRESS, "subnet_allocations": json.dumps([addresses])}
