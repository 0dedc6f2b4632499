version: 2
title: Neutron and quotas
subtasks:
  - title: networks
    workloads:
      - scenario:
          NeutronNetworks.create_and_delete_subnets:
            subnet_cidr_start: 198.19.0.0/28
            subnets_per_network: 2
        runner: {constant: {times: 2, concurrency: 2}}
      - scenario:
          NeutronNetworks.create_and_update_ports:
            port_update_args: {admin_state_up: false}
        contexts:
          network: {}
          allow_ssh: null
          quotas: {neutron: {port: -1}}

  - title: more networks
    tags: [full]
    workloads:
      - scenario:
          NeutronNetworks.create_and_delete_networks:
            network_create_args: {admin_state_up: false}
      - scenario: {NeutronNetworks.create_and_list_networks: {}}
      - scenario: {NeutronNetworks.create_and_show_network: {}}
      - scenario:
          NeutronNetworks.create_and_update_networks:
            network_update_args: {admin_state_up: false, description: changed}
      - scenario: {NeutronNetworks.list_agents: {agent_args: {binary: neutron-l3-agent}}}

  - title: subnets
    tags: [full]
    workloads:
      - scenario:
          NeutronNetworks.create_and_list_subnets:
            subnet_cidr_start: "2001:db8::/64"
            subnets_per_network: 2
      - scenario: {NeutronNetworks.create_and_show_subnets: {}}
        runner: {constant: {times: 3, concurrency: 3}}
        contexts:
          network: {networks_per_tenant: 2, dns_nameservers: [198.19.0.53], router: {}}
      - scenario:
          NeutronNetworks.create_and_update_subnets:
            subnet_update_args: {enable_dhcp: false}
      - scenario: {NeutronSubnets.delete_subnets: {}}
        runner: {constant: {times: 4, concurrency: 2}}
        contexts:
          users: {tenants: 2, users_per_tenant: 2, user_choice_method: round_robin}
          network: {subnets_per_network: 2, dualstack: true, router: {}}

  - title: ports
    tags: [full]
    workloads:
      - scenario: {NeutronNetworks.create_and_delete_ports: {ports_per_network: 2}}
      - scenario: {NeutronNetworks.create_and_list_ports: {}}
        contexts: {existing_network: {}}
      - scenario: {NeutronNetworks.create_and_show_ports: {port_create_args: {description: mine}}}

  - title: routers
    tags: [full]
    workloads:
      - scenario: {NeutronNetworks.create_and_delete_routers: {subnets_per_network: 2}}
      - scenario: {NeutronNetworks.create_and_list_routers: {}}
        contexts:
          router: {routers_per_tenant: 2, network_id: public}
      - scenario: {NeutronNetworks.create_and_show_routers: {router_create_args: {external: true}}}
      - scenario:
          NeutronNetworks.create_and_update_routers:
            subnet_cidr_start: 198.19.0.0/24
            router_update_args:
              routes: [{destination: 198.19.1.0/24, nexthop: 198.19.0.9}]
      - scenario: {NeutronNetworks.set_and_clear_router_gateway: {enable_snat: false}}
        contexts: {roles: [admin]}

  - title: floating IPs
    tags: [full]
    workloads:
      - scenario: {NeutronNetworks.create_and_delete_floating_ips: {}}
      - scenario: {NeutronNetworks.create_and_list_floating_ips: {floating_network: public}}
      - scenario:
          NeutronNetworks.associate_and_dissociate_floating_ips:
            floating_network: {name: public}

  - title: trunks
    workloads:
      - scenario: {NeutronTrunks.create_and_list_trunks: {subport_count: 2}}

  - title: servers on trunks
    tags: [full]
    workloads:
      - scenario:
          NeutronTrunks.boot_server_with_subports: {image: cirros, flavor: m1.tiny, subport_count: 2}
      - scenario:
          NeutronTrunks.boot_server_and_add_subports: {image: cirros, flavor: m1.tiny, subport_count: 2}
      - scenario:
          NeutronTrunks.boot_server_and_batch_add_subports:
            {image: cirros, flavor: m1.tiny, subports_per_batch: 2, batches: 2}

  - title: security groups
    tags: [full]
    workloads:
      - scenario: {NeutronSecurityGroup.create_and_delete_security_groups: {}}
      - scenario: {NeutronSecurityGroup.create_and_list_security_groups: {}}
      - scenario: {NeutronSecurityGroup.create_and_show_security_group: {}}
      - scenario:
          NeutronSecurityGroup.create_and_update_security_groups:
            security_group_update_args: {description: changed}
      - scenario: {NeutronSecurityGroup.create_and_delete_security_group_rule: {}}
      - scenario:
          NeutronSecurityGroup.create_and_list_security_group_rules:
            security_group_rules_count: 3
      - scenario:
          NeutronSecurityGroup.create_and_show_security_group_rule:
            security_group_rule_args: {direction: egress, protocol: icmp}

  - title: quotas
    tags: [full]
    workloads:
      - scenario: {Quotas.nova_get: {}}
      - scenario: {Quotas.nova_update: {}}
      - scenario: {Quotas.nova_update_and_delete: {max_quota: 5}}
      - scenario: {Quotas.nova_update: {max_quota: -1}}
      - scenario: {Quotas.cinder_update: {max_quota: -1}}
      - scenario: {Quotas.neutron_update: {max_quota: -1}}
      - scenario: {Quotas.cinder_get: {}}
      - scenario: {Quotas.cinder_update: {}}
      - scenario: {Quotas.cinder_update_and_delete: {}}
      - scenario: {Quotas.neutron_update: {max_quota: 0}}
        contexts: {network: {router: {}}}
  - title: bound ports
    tags: [full]
    scenario: {NeutronNetworks.create_and_bind_ports: {ports_per_network: 2}}
    runner: {constant: {times: 2, concurrency: 2}}
    contexts: {network: {dualstack: true, subnets_per_network: 2}, networking_agents: {}}
