# The workloads of the fault campaign. Each runs with temporary users and with an existing one,
# whose env has an admin too only if the tag says so. Other tags name groups of the lab.
- title: servers
  scenario:
    NovaServers.boot_and_associate_floating_ip: &tiny {image: cirros, flavor: m1.tiny}
  contexts: {network: {}, allow_ssh: null, keypair: {}}

- title: snapshots of servers
  tags: [admin]
  scenario:
    NovaServers.snapshot_server: {image: campaign, flavor: campaign}
  contexts:
    api_versions: {nova: {version: "2.60"}}
    flavors: [{name: campaign, ram: 64, disk: 1}]
    network: &bare {router: {}}
    images:
      {image_url: $LAB_IMAGE_FILE, image_name: campaign, disk_format: raw, container_format: bare}

- title: servers on volumes
  scenario:
    NovaServers.boot_server:
      <<: *tiny
      min_count: 2
      block_device_mapping_v2: [{source_type: blank, destination_type: volume, volume_size: 1}]
  runner: {serial: {times: 1}}
  contexts: {network: *bare}

- title: attached volumes
  scenario:
    CinderVolumes.create_snapshot_and_attach_volume: {<<: *tiny, size: 1}
  contexts:
    network: *bare
    servers: {<<: *tiny, servers_per_tenant: 1}

- title: volumes
  tags: [admin]
  scenario:
    CinderVolumes.create_and_upload_volume_to_image: {size: 1, volume_type: campaign}
  contexts:
    volume_types: [campaign]
    volumes: {size: 1}
    quotas: {cinder: {volumes: -1, gigabytes: -1}}

- title: backups
  tags: [lab:backup]
  run_in_parallel: true
  workloads:
    - scenario: {CinderVolumeBackups.create_incremental_volume_backup: {size: 1, do_delete: false}}
    - scenario: {CinderVolumes.create_and_restore_volume_backup: {size: 1}}

- title: routers
  scenario:
    NeutronNetworks.create_and_update_routers:
      network_create_args: {name: s_rally_00000000_Bystand0}
      router_update_args: {admin_state_up: false}
  contexts: {router: {network_id: public}, existing_network: {}}

- title: load balancers
  tags: [lab:octavia]
  scenario: {Octavia.create_and_update_pools: {protocol: HTTP, lb_algorithm: ROUND_ROBIN}}
  contexts: {network: *bare}

- title: shares
  tags: [admin, lab:manila]
  scenario: {ManilaShares.create_and_extend_share: {share_proto: NFS, share_type: dhss_true}}
  contexts:
    quotas: {manila: {shares: -1}}
    network: *bare
    manila_security_services: {security_services: [{type: ldap}]}
    manila_share_networks: {use_share_networks: true}
    manila_shares: {share_type: dhss_true}

- title: scaling
  tags: [lab:cfn]
  scenario:
    HeatStacks.create_stack_and_scale:
      {template_path: tasks/templates/scaling.yaml, output_key: url, delta: 1}
  runner: {serial: {times: 1}}

- title: trunks
  scenario:
    NeutronTrunks.boot_server_and_add_subports: {image: cirros, flavor: m1.tiny, subport_count: 1}

- title: quotas and roles
  tags: [admin]
  scenario: {Quotas.nova_update: {}}
  runner: {constant: {times: 12, concurrency: 2}}
  contexts:
    roles: [reader, manager]
    quotas: {neutron: {network: -1, port: -1}, designate: {zones: 20}}

- title: identities
  tags: [admin]
  run_in_parallel: true
  workloads:
    - scenario: {KeystoneBasic.create_tenant_with_users: {users_per_tenant: 1}}
    - scenario: {KeystoneBasic.create_add_and_list_user_roles: {}}

- title: stacks
  scenario:
    HeatStacks.create_and_list_stack: {template_path: tasks/templates/word.yaml, parameters: {length: 8}}
  contexts: {stacks: {stacks_per_tenant: 1, resources_per_stack: 1}}

- title: objects and secrets
  tags: [admin]
  run_in_parallel: true
  workloads:
    - scenario: {SwiftObjects.create_container_and_object_then_list_objects: {objects_per_container: 3}}
      contexts: {swift_objects: {containers_per_tenant: 2, objects_per_container: 2}}
    - scenario: {BarbicanOrders.create_key_and_delete: {}}
    - scenario: {BarbicanContainers.create_and_add: {}}
    - scenario: {KeystoneBasic.create_and_list_ec2credentials: {}}

- title: zones
  scenario: {DesignateBasic.create_and_list_zones: {}}
  contexts: {zones: {}}

- title: audits
  tags: [admin]
  scenario: {Watcher.create_audit_and_delete: {}}
  contexts:
    audit_templates: {params: [{goal: dummy, strategy: dummy}]}

- title: commands in servers
  tags: [lab:guests]
  scenario:
    VMTasks.boot_runcommand_delete:
      <<: *tiny
      username: cirros
      volume_args: {size: 1}
      command: {interpreter: /bin/sh, script_inline: sleep 1}
  contexts: {network: {}}

- title: metrics
  tags: [admin, lab:gnocchi]
  run_in_parallel: true
  workloads:
    - scenario: {GnocchiMetric.create_metric: {}}
    - scenario: {GnocchiResource.create_resource: {}}
    - scenario: {GnocchiResourceType.create_resource_type: {}}
    - scenario: {GnocchiArchivePolicy.create_archive_policy: {}}
    - scenario: {GnocchiArchivePolicyRule.create_archive_policy_rule: {}}

- title: workflows
  tags: [lab:mistral]
  scenario:
    MistralExecutions.create_execution_from_workbook:
      {definition: tasks/templates/workbook.yaml, workflow_name: with_a_part}

- title: nodes
  tags: [admin, lab:ironic]
  scenario: {IronicNodes.create_and_list_node: {driver: fake-hardware}}
  runner: {constant: {times: 6, concurrency: 2}}

- title: clusters
  tags: [lab:magnum]
  scenario: {MagnumClusters.create_and_list_clusters: {node_count: 1}}
  runner: {serial: {times: 1}}
  contexts:
    cluster_templates: {coe: kubernetes, image_id: cirros, external_network_id: public}
    clusters: {}
