version: 2
title: Neutron
subtasks:
  - title: networks
    workloads:
      - scenario:
          NeutronNetworks.create_and_delete_networks:
            network_create_args: {admin_state_up: false}
      - scenario:
          NeutronNetworks.create_and_delete_subnets:
            subnet_cidr_start: 198.19.0.0/28
            subnets_per_network: 2
        runner: {constant: {times: 2, concurrency: 2}}
