"""Scenarios on load balancers and their pools."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.errors import PacenoteError
from pacenote.types import Convert
from pacenote.typeutils import Field

from ..service import Record
from . import OpenStackScenario
from .clients_only import configure

# Templates write an empty text for the default.
_Flavor = Annotated[str, Convert("octavia_flavor")] | Literal[""] | None
_Provider = Annotated[str, Convert("octavia_provider")] | Literal[""] | None
Protocol = Annotated[str, Field(description="The pool's protocol, such as HTTP or TCP.")]
Algorithm = Annotated[str, Field(description="Its way of balancing, such as ROUND_ROBIN.")]


class Driver(TypedDict, total=False):
    flavor_id: Annotated[_Flavor, Field(description="The load balancers' flavor.")]
    provider: Annotated[_Provider, Field(description="Their provider, if not the default.")]


class LoadBalancerOptions(Driver, total=False):
    description: Annotated[str | None, Field(description="Any text.")]
    admin_state: Annotated[bool | None, Field(description="Enabled, as by default.")]
    listeners: Annotated[
        list[dict[str, Any]] | None, Field(description="Listeners, as Octavia's API takes them.")
    ]
    vip_qos_policy_id: Annotated[str | None, Field(description="A QoS policy for its port.")]


@validation.add_default("required_contexts", contexts=["network"])
class OctaviaScenario(OpenStackScenario):
    def load_balancers(self, **options: Unpack[LoadBalancerOptions]) -> Iterator[Record]:
        """Create one on each of the project's subnets, then yield each as it becomes active."""
        octavia, networks = self.clients.octavia, self.context["tenant"]["networks"]
        fields = {key: value or None for key, value in options.items() if key != "admin_state"}
        fields["admin_state_up"] = options.get("admin_state")
        subnets = [id for network in networks for id in network["subnets"]]
        if not subnets:
            raise PacenoteError("The project has no subnet to put a load balancer on.")
        for each in [octavia.create_load_balancer(id, **fields) for id in subnets]:
            yield octavia.wait_for_load_balancer(each["id"])

    def pools(self, protocol: str, lb_algorithm: str, driver: Driver) -> Iterator[Record]:
        for each in self.load_balancers(**driver):
            yield self.clients.octavia.create_pool(
                each["id"], protocol=protocol, lb_algorithm=lb_algorithm
            )


@configure("Octavia.create_and_list_loadbalancers", services=["octavia"])
class CreateAndListLoadBalancers(OctaviaScenario):
    def run(self, **options: Unpack[LoadBalancerOptions]) -> None:
        """Create a load balancer on each subnet, then find them in the listing."""
        ids = [each["id"] for each in self.load_balancers(**options)]
        self.require_listed(ids, self.clients.octavia.list_load_balancers(only=("id",)))


@configure("Octavia.create_and_delete_loadbalancers", services=["octavia"])
class CreateAndDeleteLoadBalancers(OctaviaScenario):
    def run(self, **options: Unpack[LoadBalancerOptions]) -> None:
        """Create a load balancer on each subnet, then delete them, with any listeners."""
        for each in self.load_balancers(**options):
            self.clients.octavia.delete_load_balancer(each["id"], cascade=bool(each["listeners"]))


@configure("Octavia.create_and_update_loadbalancers", services=["octavia"])
class CreateAndUpdateLoadBalancers(OctaviaScenario):
    def run(self, **options: Unpack[LoadBalancerOptions]) -> None:
        """Create a load balancer on each subnet, then rename them."""
        for each in self.load_balancers(**options):
            name = self.generate_random_name()
            updated = self.clients.octavia.update_load_balancer(each["id"], {"name": name})
            self.assertEqual(updated["name"], name)


@configure("Octavia.create_and_stats_loadbalancers", services=["octavia"])
class CreateAndStatsLoadBalancers(OctaviaScenario):
    def run(self, **options: Unpack[LoadBalancerOptions]) -> None:
        """Create a load balancer on each subnet, then read their statistics."""
        for each in self.load_balancers(**options):
            self.assertIn("total_connections", self.clients.octavia.load_balancer_stats(each["id"]))


@configure("Octavia.create_and_show_loadbalancers", services=["octavia"])
class CreateAndShowLoadBalancers(OctaviaScenario):
    def run(self, **options: Unpack[LoadBalancerOptions]) -> None:
        """Create a load balancer on each subnet, then read each back."""
        for each in self.load_balancers(**options):
            shown = self.clients.octavia.show_load_balancer(each["id"])
            self.assertEqual(shown["name"], each["name"])


@configure("Octavia.create_and_list_pools", services=["octavia"])
class CreateAndListPools(OctaviaScenario):
    def run(self, protocol: Protocol, lb_algorithm: Algorithm, **driver: Unpack[Driver]) -> None:
        """Create a load balancer with a pool on each subnet, then find the pools in the listing."""
        ids = [pool["id"] for pool in self.pools(protocol, lb_algorithm, driver)]
        self.require_listed(ids, self.clients.octavia.list_pools(only=("id",)))


@configure("Octavia.create_and_delete_pools", services=["octavia"])
class CreateAndDeletePools(OctaviaScenario):
    def run(self, protocol: Protocol, lb_algorithm: Algorithm, **driver: Unpack[Driver]) -> None:
        """Create a load balancer with a pool on each subnet, then delete the pools."""
        for pool in self.pools(protocol, lb_algorithm, driver):
            self.clients.octavia.delete_pool(pool)


@configure("Octavia.create_and_update_pools", services=["octavia"])
class CreateAndUpdatePools(OctaviaScenario):
    def run(self, protocol: Protocol, lb_algorithm: Algorithm, **driver: Unpack[Driver]) -> None:
        """Create a load balancer with a pool on each subnet, then rename the pools."""
        for pool in self.pools(protocol, lb_algorithm, driver):
            name = self.generate_random_name()
            self.assertEqual(self.clients.octavia.update_pool(pool, {"name": name})["name"], name)


@configure("Octavia.create_and_show_pools", services=["octavia"])
class CreateAndShowPools(OctaviaScenario):
    def run(self, protocol: Protocol, lb_algorithm: Algorithm, **driver: Unpack[Driver]) -> None:
        """Create a load balancer with a pool on each subnet, then read each pool back."""
        for pool in self.pools(protocol, lb_algorithm, driver):
            self.assertEqual(self.clients.octavia.show_pool(pool["id"])["name"], pool["name"])
