"""Scenarios on networks and subnets."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.errors import PacenoteError
from pacenote.typeutils import Field

from ..arguments import Changes, Count, Fields
from ..service import Record
from . import OpenStackScenario
from .clients_only import configure

NetworkFields = Annotated[Fields, Field(description="More fields for the network.")]
FallbackFields = Annotated[
    Fields, Field(description="More fields for the network, if no context provides one.")
]
Subnets = Annotated[Count, Field(description="How many subnets.")]


class SubnetArgs(TypedDict, total=False):
    subnet_create_args: Annotated[Fields, Field(description="More fields for each subnet.")]
    subnet_cidr_start: Annotated[str | None, Field(description="The first range of addresses.")]


class OnNewNetwork(SubnetArgs, total=False):
    network_create_args: NetworkFields


class OnSomeNetwork(SubnetArgs, total=False):
    network_create_args: FallbackFields


class NetworkScenario(OpenStackScenario):
    def some_network(self, fields: Fields) -> Record:
        """One of the networks that a context has given the project, or else a new one."""
        if networks := self.context["tenant"].get("networks"):
            network: Record = networks[self.context["iteration"] % len(networks)]
            return network
        return self.clients.neutron.create_network(fields)

    def cidr_positions(self, count: int) -> range:
        """Ranges that follow the contexts', and overlap those of no other iteration."""
        first = self.context.get("cidrs_taken", 0) + (self.context["iteration"] - 1) * count
        return range(first, first + count)

    def add_subnets(self, network: Record, count: int, args: SubnetArgs) -> list[Record]:
        fields, start_cidr = args.get("subnet_create_args"), args.get("subnet_cidr_start")
        return [
            self.clients.neutron.create_subnet(network["id"], fields, start_cidr, position)
            for position in self.cidr_positions(count)
        ]

    def check_listed(self, made: Iterable[Record], listing: Callable[..., list[Record]]) -> None:
        self.require_listed([record["id"] for record in made], listing(only=("id",)))

    def check_shown(self, made: Iterable[Record], show: Callable[[str], Record]) -> None:
        for record in made:
            self.assertEqual(show(record["id"])["id"], record["id"])

    def check_updated(
        self,
        made: Iterable[Record],
        update: Callable[[str, Mapping[str, Any]], Record],
        changes: Fields,
    ) -> None:
        """Each gets the changes and a new random name."""
        for record in made:
            wanted = {**(changes or {}), "name": self.generate_random_name()}
            answer = update(record["id"], wanted)
            for key, value in wanted.items():
                # Neutron rewrites lists and mappings, and takes "true" or "9000" as text too.
                plain = key in answer and isinstance(value, str | int)
                if plain and str(answer[key]).lower() != str(value).lower():
                    raise PacenoteError(
                        f"After the update, {key} is {answer[key]!r}, not {value!r}."
                    )


@configure("NeutronNetworks.create_and_delete_networks", services=["neutron"])
class CreateAndDeleteNetworks(NetworkScenario):
    def run(self, network_create_args: NetworkFields = None) -> None:
        """Create a network, then delete it."""
        network = self.clients.neutron.create_network(network_create_args)
        self.clients.neutron.delete_network(network["id"])


@configure("NeutronNetworks.create_and_list_networks", services=["neutron"])
class CreateAndListNetworks(NetworkScenario):
    def run(self, network_create_args: NetworkFields = None) -> None:
        """Create a network, then find it in the list of all."""
        network = self.clients.neutron.create_network(network_create_args)
        self.check_listed([network], self.clients.neutron.list_networks)


@configure("NeutronNetworks.create_and_show_network", services=["neutron"])
class CreateAndShowNetwork(NetworkScenario):
    def run(self, network_create_args: NetworkFields = None) -> None:
        """Create a network, then read it back."""
        network = self.clients.neutron.create_network(network_create_args)
        self.check_shown([network], self.clients.neutron.show_network)


@configure("NeutronNetworks.create_and_update_networks", services=["neutron"])
class CreateAndUpdateNetworks(NetworkScenario):
    def run(self, network_update_args: Changes, network_create_args: NetworkFields = None) -> None:
        """Create a network, then change and rename it.

        :param network_update_args: the fields to change
        """
        network = self.clients.neutron.create_network(network_create_args)
        self.check_updated([network], self.clients.neutron.update_network, network_update_args)


@validation.add_default("start_cidr_valid", key="subnet_cidr_start")
class SubnetScenario(NetworkScenario):
    """Its ``subnet_cidr_start`` is checked before the load."""


@configure("NeutronNetworks.create_and_delete_subnets", services=["neutron"])
class CreateAndDeleteSubnets(SubnetScenario):
    def run(self, subnets_per_network: Subnets = 1, **args: Unpack[OnSomeNetwork]) -> None:
        """Create subnets, then delete them."""
        network = self.some_network(args.get("network_create_args"))
        for subnet in self.add_subnets(network, subnets_per_network, args):
            self.clients.neutron.delete_subnet(subnet["id"])


@configure("NeutronNetworks.create_and_list_subnets", services=["neutron"])
class CreateAndListSubnets(SubnetScenario):
    def run(self, subnets_per_network: Subnets = 1, **args: Unpack[OnNewNetwork]) -> None:
        """Create a network with subnets, then find them in the list of all."""
        network = self.clients.neutron.create_network(args.get("network_create_args"))
        subnets = self.add_subnets(network, subnets_per_network, args)
        self.check_listed(subnets, self.clients.neutron.list_subnets)


@configure("NeutronNetworks.create_and_show_subnets", services=["neutron"])
class CreateAndShowSubnets(SubnetScenario):
    def run(self, subnets_per_network: Subnets = 1, **args: Unpack[OnSomeNetwork]) -> None:
        """Create subnets, then read each back."""
        network = self.some_network(args.get("network_create_args"))
        subnets = self.add_subnets(network, subnets_per_network, args)
        self.check_shown(subnets, self.clients.neutron.show_subnet)


@configure("NeutronNetworks.create_and_update_subnets", services=["neutron"])
class CreateAndUpdateSubnets(SubnetScenario):
    def run(
        self,
        subnet_update_args: Changes,
        subnets_per_network: Subnets = 1,
        **args: Unpack[OnNewNetwork],
    ) -> None:
        """Create a network with subnets, then change and rename each.

        :param subnet_update_args: the fields to change
        """
        network = self.clients.neutron.create_network(args.get("network_create_args"))
        subnets = self.add_subnets(network, subnets_per_network, args)
        self.check_updated(subnets, self.clients.neutron.update_subnet, subnet_update_args)


@validation.add("required_contexts", contexts=["network"])
@configure("NeutronSubnets.delete_subnets", services=["neutron"])
class DeleteSubnets(NetworkScenario):
    def run(self) -> None:
        """Delete one subnet of each of the context's networks, a different one for each user.

        Run it once for each user, with ``user_choice_method: round_robin``, as many subnets in a
        network as users in a project, and ``router: {}``.
        """
        project = self.context["tenant"]
        place = [user["id"] for user in project["users"]].index(self.context["user"]["id"])
        for network in project["networks"]:
            if place >= len(network["subnets"]):
                raise PacenoteError(
                    "The project has more users than the network has subnets.",
                    hint="Raise the network context's subnets_per_network.",
                )
            self.clients.neutron.delete_subnet(network["subnets"][place])


@validation.add("required_neutron_extensions", extensions=["agent"])
@configure("NeutronNetworks.list_agents", services=["neutron"])
class ListAgents(NetworkScenario):
    def run(self, agent_args: Fields = None) -> None:
        """List the agents. By default, Neutron shows them to admins only.

        :param agent_args: filters for the listing
        """
        self.clients.neutron.list_agents(agent_args)
