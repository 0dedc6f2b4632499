version: 2
title: Octavia
subtasks:
  - title: load balancers
    tags: [lab:octavia]
    workloads:
      - scenario: {Authenticate.validate_octavia: {repetitions: 2}}
      - scenario:
          Octavia.create_and_delete_loadbalancers:
            description: With a listener
            flavor_id: single
            provider: amphora
            listeners: [{protocol: HTTP, protocol_port: 80}]
        contexts: &network {network: {router: {}}}
      - scenario: {Octavia.create_and_list_loadbalancers: {flavor_id: "", provider: null}}
        contexts: {network: {router: {}, subnets_per_network: 2}}
      - {scenario: {Octavia.create_and_update_loadbalancers: {}}, contexts: *network}
      - {scenario: {Octavia.create_and_stats_loadbalancers: {}}, contexts: *network}
      - {scenario: {Octavia.create_and_show_loadbalancers: {}}, contexts: *network}
  - title: pools
    tags: [lab:octavia]
    workloads:
      - scenario: {Octavia.create_and_list_pools: &pool {protocol: HTTP, lb_algorithm: ROUND_ROBIN}}
        contexts: *network
      - {scenario: {Octavia.create_and_delete_pools: *pool}, contexts: *network}
      - {scenario: {Octavia.create_and_update_pools: *pool}, contexts: *network}
      - {scenario: {Octavia.create_and_show_pools: *pool}, contexts: *network}
