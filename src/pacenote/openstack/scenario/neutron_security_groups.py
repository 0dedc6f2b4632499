"""Scenarios on security groups and their rules."""

from typing import Annotated, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Amount, Fields
from ..service import Record
from .clients_only import configure
from .neutron_networks import NetworkScenario

GroupFields = Annotated[Fields, Field(description="More fields for the group.")]


class RuleArgs(TypedDict, total=False):
    security_group_args: GroupFields
    security_group_rule_args: Annotated[Fields, Field(description="More fields for each rule.")]


@validation.add_default("required_neutron_extensions", extensions=["security-group"])
class SecurityGroupScenario(NetworkScenario):
    def make_rules(self, args: RuleArgs, count: int = 1) -> list[Record]:
        """Rules in a new group. Neutron refuses equal ones, so several get a port each."""
        neutron, fields = self.clients.neutron, args.get("security_group_rule_args") or {}
        group = neutron.create_security_group(args.get("security_group_args"))
        if count == 1:
            return [neutron.create_security_group_rule(group["id"], fields)]
        first = int(fields.get("port_range_min") or 1)
        return [
            neutron.create_security_group_rule(
                group["id"], fields | {"port_range_min": port, "port_range_max": port}
            )
            for port in range(first, first + count)
        ]


@configure("NeutronSecurityGroup.create_and_delete_security_groups", services=["neutron"])
class CreateAndDeleteSecurityGroups(SecurityGroupScenario):
    def run(self, security_group_create_args: GroupFields = None) -> None:
        """Create a security group, then delete it."""
        group = self.clients.neutron.create_security_group(security_group_create_args)
        self.clients.neutron.delete_security_group(group["id"])


@configure("NeutronSecurityGroup.create_and_list_security_groups", services=["neutron"])
class CreateAndListSecurityGroups(SecurityGroupScenario):
    def run(self, security_group_create_args: GroupFields = None) -> None:
        """Create a security group, then find it in the list of all."""
        group = self.clients.neutron.create_security_group(security_group_create_args)
        self.check_listed([group], self.clients.neutron.list_security_groups)


@configure("NeutronSecurityGroup.create_and_show_security_group", services=["neutron"])
class CreateAndShowSecurityGroup(SecurityGroupScenario):
    def run(self, security_group_create_args: GroupFields = None) -> None:
        """Create a security group, then read it back."""
        group = self.clients.neutron.create_security_group(security_group_create_args)
        self.check_shown([group], self.clients.neutron.show_security_group)


@configure("NeutronSecurityGroup.create_and_update_security_groups", services=["neutron"])
class CreateAndUpdateSecurityGroups(SecurityGroupScenario):
    def run(
        self,
        security_group_create_args: GroupFields = None,
        security_group_update_args: Fields = None,
    ) -> None:
        """Create a security group, then change and rename it.

        :param security_group_update_args: the fields to change
        """
        group = self.clients.neutron.create_security_group(security_group_create_args)
        self.check_updated(
            [group], self.clients.neutron.update_security_group, security_group_update_args
        )


@configure("NeutronSecurityGroup.create_and_delete_security_group_rule", services=["neutron"])
class CreateAndDeleteSecurityGroupRule(SecurityGroupScenario):
    def run(self, **args: Unpack[RuleArgs]) -> None:
        """Create a security group with a rule, then delete the rule and the group."""
        (rule,) = self.make_rules(args)
        self.clients.neutron.delete_security_group_rule(rule["id"])
        self.clients.neutron.delete_security_group(rule["security_group_id"])


@configure("NeutronSecurityGroup.create_and_list_security_group_rules", services=["neutron"])
class CreateAndListSecurityGroupRules(SecurityGroupScenario):
    def run(self, security_group_rules_count: Amount = 1, **args: Unpack[RuleArgs]) -> None:
        """Create a security group with rules, then find them in the list of all.

        :param security_group_rules_count: how many rules, each for the next port
        """
        rules = self.make_rules(args, security_group_rules_count)
        self.check_listed(rules, self.clients.neutron.list_security_group_rules)


@configure("NeutronSecurityGroup.create_and_show_security_group_rule", services=["neutron"])
class CreateAndShowSecurityGroupRule(SecurityGroupScenario):
    def run(self, **args: Unpack[RuleArgs]) -> None:
        """Create a security group with a rule, then read the rule back."""
        rules = self.make_rules(args)
        self.check_shown(rules, self.clients.neutron.show_security_group_rule)
