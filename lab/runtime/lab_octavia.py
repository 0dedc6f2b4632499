"""Octavia's no-op network driver, except that a load balancer's address is a real Neutron port."""

from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver
from octavia.network.drivers.noop_driver.driver import NoopNetworkDriver


class Network(NoopNetworkDriver):
    def __init__(self) -> None:
        super().__init__()
        real = AllowedAddressPairsDriver()
        self.allocate_vip, self.deallocate_vip = real.allocate_vip, real.deallocate_vip
        self.get_subnet = real.get_subnet
