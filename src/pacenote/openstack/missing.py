"""Rally's scenarios and contexts that have no counterpart here."""

from pacenote import plugin
from pacenote.context import Context
from pacenote.scenario import Scenario


def _lacking(what: str, scenarios: str = "", contexts: str = "") -> None:
    reason = f"Rally has it, but Pacenote does not cover {what}."
    for base, patterns in ((Scenario, scenarios), (Context, contexts)):
        if patterns:
            plugin.not_provided(base, reason, *patterns.split())


_lacking("workloads inside Kubernetes clusters", "K8sPods.*", "ca_certs")
_lacking("Zaqar", "ZaqarBasic.*")
_lacking("Grafana and Elasticsearch", "GrafanaMetrics.* ElasticsearchLogging.*")
_lacking("commands inside stacks", "VMTasks.runcommand_heat", "heat_dataplane")
_lacking("name resolution inside servers", "VMTasks.check_designate_dns_resolving")
_lacking("images that a command customizes", contexts="image_command_customizer")
_lacking("Neutron's load balancers", "NeutronLoadbalancerV*.*", "lbaas")
_lacking("Neutron's BGP VPNs and firewalls", "NeutronBGPVPN.* NeutronFWaaS.*")
_lacking("certificate orders", "BarbicanOrders.create_certificate_and_delete")
