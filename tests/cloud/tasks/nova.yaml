version: 2
title: Nova
subtasks:
  - title: boot_and_delete_server
    scenario:
      NovaServers.boot_and_delete_server:
        image: {name: cirros}
        flavor: m1.tiny
        availability_zone: nova
        meta: {purpose: test}
        userdata: "#!/bin/sh"
        files: {/etc/motd: Hello}
        force_delete: true
    contexts:
      api_versions: {nova: {version: "2.30"}}

  - title: boot_and_bounce_server
    scenario:
      NovaServers.boot_and_bounce_server:
        <<: &tiny {image: cirros, flavor: m1.tiny}
        actions:
          - {hard_reboot: 1, soft_reboot: 1}
          - {stop_start: 1, rescue_unrescue: 1, pause_unpause: 1}
          - {suspend_resume: 1, lock_unlock: 2, shelve_unshelve: 1}

  - title: contexts
    scenario:
      NovaServers.list_servers: {}
    contexts:
      keypair: {}
      flavors:
        - {name: pacenote-ram64, ram: 64, disk: 1, extra_specs: {"hw:cpu_threads": 1}}
      servers: {image: cirros, flavor: pacenote-ram64, servers_per_tenant: 2}
    tags: [full]

  - title: listings
    tags: [full]
    workloads:
      - scenario:
          NovaFlavors.list_flavors: {min_ram: 1, limit: 1, marker: m1.tiny, is_public: null}
      - scenario:
          NovaAggregates.list_aggregates: {}
      - scenario:
          NovaAvailabilityZones.list_availability_zones: {}
      - scenario:
          NovaServices.list_services: {binary: nova-compute}
      - scenario:
          NovaHypervisors.list_hypervisors: {detailed: false}
      - scenario:
          NovaHypervisors.list_and_get_hypervisors: {}
      - scenario:
          NovaHypervisors.statistics_hypervisors: {}
      - scenario:
          NovaHypervisors.list_and_search_hypervisors: {}
      - scenario:
          NovaHypervisors.list_and_search_hypervisors: {}
        contexts: &latest
          api_versions: {nova: {version: latest}}

  - title: keypairs
    tags: [full]
    workloads:
      - scenario:
          NovaKeypair.create_and_delete_keypair: {key_type: x509}
      - scenario:
          NovaKeypair.create_and_list_keypairs: {}
      - scenario:
          NovaKeypair.create_and_get_keypair: {}
        contexts: *latest
      - scenario:
          NovaKeypair.boot_and_delete_server_with_keypair: *tiny
        contexts: *latest

  - title: server_groups
    tags: [full]
    workloads:
      - scenario:
          NovaServerGroups.create_and_list_server_groups: {policies: [soft-affinity]}
      - scenario:
          NovaServerGroups.create_and_get_server_group:
            kwargs: {policy: anti-affinity, rules: {max_server_per_host: 2}}
      - scenario:
          NovaServerGroups.create_and_delete_server_group: {policies: affinity}
        contexts: *latest

  - title: flavors
    tags: [full]
    workloads:
      - scenario:
          NovaFlavors.create_flavor: &sizes {ram: 500, vcpus: 1, disk: 1}
        contexts: *latest
      - scenario:
          NovaFlavors.create_and_delete_flavor: {<<: *sizes, swap: 8, rxtx_factor: 2}
      - scenario:
          NovaFlavors.create_and_get_flavor: {<<: *sizes, is_public: false}
      - scenario:
          NovaFlavors.create_flavor_and_set_keys:
            <<: *sizes
            extra_specs: {"quota:disk_read_bytes_sec": 10240, fast: true}
      - scenario:
          NovaFlavors.create_and_list_flavor_access: *sizes
      - scenario:
          NovaFlavors.create_flavor_and_add_tenant_access: *sizes
        contexts: *latest

  - title: aggregates
    tags: [full]
    workloads:
      - scenario:
          NovaAggregates.create_and_list_aggregates: &zone {availability_zone: nova}
      - scenario:
          NovaAggregates.create_and_delete_aggregate: {availability_zone: null}
      - scenario:
          NovaAggregates.create_and_get_aggregate_details: *zone
      - scenario:
          NovaAggregates.create_and_update_aggregate: *zone
      - scenario:
          NovaAggregates.create_aggregate_add_and_remove_host: *zone
      - scenario:
          NovaAggregates.create_aggregate_add_host_and_boot_server:
            image: cirros
            metadata: {fast: true}

  - title: lasting_servers
    tags: [full]
    workloads:
      - scenario:
          NovaServers.boot_server: {<<: *tiny, min_count: 2}
      - scenario:
          NovaServers.boot_and_list_server: {<<: *tiny, detailed: false}
      - scenario:
          NovaServers.boot_and_show_server: *tiny
      - scenario:
          NovaServers.boot_and_update_server: {<<: *tiny, description: Updated}
      - scenario:
          NovaServers.boot_and_get_console_output: {<<: *tiny, length: 2}
      - scenario:
          NovaServers.boot_and_delete_multiple_servers: *tiny

  - title: states
    tags: [full]
    workloads:
      - scenario:
          NovaServers.pause_and_unpause_server: *tiny
      - scenario:
          NovaServers.suspend_and_resume_server: *tiny
      - scenario:
          NovaServers.shelve_and_unshelve_server: *tiny
        contexts: *latest
      - scenario:
          NovaServers.boot_lock_unlock_and_delete: {<<: *tiny, min_sleep: 0.1, max_sleep: 0.2}
      - scenario:
          NovaServers.snapshot_server: *tiny
        contexts: *latest
      - scenario:
          NovaServers.boot_and_rebuild_server: {from_image: cirros, to_image: cirros, flavor: m1.tiny}

  - title: moves
    tags: [full]
    workloads:
      - scenario:
          NovaServers.resize_server: &resize {<<: *tiny, to_flavor: m1.small}
        contexts: *latest
      - scenario:
          NovaServers.resize_shutoff_server: {<<: *resize, confirm: false}
      - scenario:
          NovaServers.boot_and_migrate_server: {<<: *tiny, confirm: false}
      - scenario:
          NovaServers.boot_and_live_migrate_server: {<<: *tiny, block_migration: auto}
        contexts: *latest

  - title: from_volumes
    tags: [full]
    workloads:
      - scenario:
          NovaServers.boot_server_from_volume: &root {<<: *tiny, volume_size: 1}
      - scenario:
          NovaServers.boot_server_from_volume_snapshot: {<<: *root, volume_type: ""}
      - scenario:
          NovaServers.boot_server_from_volume_and_delete: {<<: *root, volume_type: lab}
      - scenario:
          NovaServers.boot_server_from_volume_and_resize: {<<: *root, to_flavor: m1.small}
      - scenario:
          NovaServers.boot_server_from_volume_and_live_migrate: *root

  - title: with_volumes
    tags: [full]
    workloads:
      - scenario:
          NovaServers.boot_server_attach_volume_and_list_attachments: *tiny
        contexts: *latest
      - scenario:
          NovaServers.boot_server_attach_created_volume_and_resize: {<<: *resize, volume_size: 1}
      - scenario:
          NovaServers.boot_server_attach_created_volume_and_live_migrate: {<<: *tiny, size: 1}

  - title: networking
    tags: [full]
    workloads:
      - scenario:
          NovaServers.boot_and_associate_floating_ip:
            <<: *tiny
            create_floating_ip_args: {ext_network: public}
        contexts: {network: {}}
      - scenario:
          NovaServers.boot_server_associate_and_dissociate_floating_ip: *tiny
        contexts: {network: {dualstack: true, subnets_per_network: 2}, allow_ssh: null}
      - scenario:
          NovaServers.boot_server_and_list_interfaces: {<<: *tiny, auto_assign_nic: true}
        contexts:
          network: {networks_per_tenant: 2}
          servers: {<<: *tiny, servers_per_tenant: 2, auto_assign_nic: true}
      - scenario:
          NovaServers.boot_server_and_attach_interface: *tiny
  - title: consoles, uptime and a volume that grows
    tags: [full]
    workloads:
      - scenario:
          NovaServers.boot_and_get_console_url: {image: cirros, flavor: m1.tiny, console_type: novnc}
      - scenario:
          NovaServers.boot_server_attach_created_volume_and_extend:
            {image: cirros, flavor: m1.tiny, volume_size: 1, new_volume_size: 2}
      - scenario: {NovaHypervisors.list_and_get_uptime_hypervisors: {detailed: false}}
      - scenario: {NovaHypervisors.list_and_get_uptime_hypervisors: {}}
        contexts: {api_versions: {nova: {version: "2.88"}}}
