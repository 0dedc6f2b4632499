{%- from "macros.yaml" import workload %}
NeutronNetworks.create_and_list_subnets:
  {%- call workload({"quotas": {"neutron": {"network": -1, "vip": -1}}, "network": {}}) %}
      network_create_args:
      subnet_create_args: {}
      subnet_cidr_start: 1.1.0.0/30
      subnets_per_network: 2
  {%- endcall %}
