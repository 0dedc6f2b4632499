version: 2
title: Cinder
subtasks:
  - title: volume of a type from a context
    scenario:
      CinderVolumes.create_and_extend_volume:
        size: {min: 1, max: 2}
        new_size: 3
        volume_type: task-gold
        metadata: {tier: gold}
    contexts:
      volume_types: [task-gold]

  - title: volume from a snapshot
    scenario:
      CinderVolumes.create_volume_from_snapshot:
        do_delete: false
        create_snapshot_kwargs: {description: base}
    contexts:
      volumes: {size: 1, type: lab}

  - title: upload to an image
    scenario:
      CinderVolumes.create_and_upload_volume_to_image: {size: 1, image: cirros, do_delete: false}

  - title: attach
    scenario:
      CinderVolumes.create_and_attach_volume: &server
        size: 1
        image: cirros
        flavor: m1.tiny

  - title: transfer
    scenario: {CinderVolumes.create_and_accept_transfer: {size: 1}}

  - title: encryption
    scenario:
      CinderVolumeTypes.create_get_and_delete_encryption_type: &luks
        provider: luks
        cipher: aes-xts-plain64
        key_size: 256
    contexts:
      volume_types: [task-encrypted]

  - title: QoS of a type
    scenario:
      CinderQos.create_qos_associate_and_disassociate_type: &qos
        consumer: both
        write_iops_sec: 10
        read_iops_sec: "1000"
    contexts:
      volume_types: [task-limited]

  - title: volumes
    tags: [full]
    workloads:
      - scenario: {CinderVolumes.create_volume: {size: 1, availability_zone: nova}}
      - scenario: {CinderVolumes.create_and_delete_volume: {size: 1, image: cirros}}
      - scenario: {CinderVolumes.create_and_list_volume: {size: 1, detailed: false}}
      - scenario: {CinderVolumes.create_and_get_volume: {size: 1, display_description: old}}
      - scenario:
          CinderVolumes.create_and_update_volume:
            size: 1
            update_volume_kwargs: {display_description: new, metadata: {a: b}}
      - scenario: {CinderVolumes.create_volume_and_clone: {size: 1, imageRef: cirros, nested_level: 2}}
      - scenario: {CinderVolumes.create_volume_and_update_readonly_flag: {size: 1, read_only: false}}
      - scenario: {CinderVolumes.list_types: {}}
      - scenario: {CinderVolumes.list_transfers: {}}

  - title: volumes of a context
    tags: [full]
    workloads:
      - scenario: {CinderVolumes.create_and_delete_snapshot: {force: true}}
        contexts: &volumes {volumes: {size: 1}}
      - scenario: {CinderVolumes.create_and_list_snapshots: {}}
        contexts: *volumes
      - scenario: {CinderVolumes.create_from_volume_and_delete_volume: {size: 2}}
        contexts: *volumes
      - scenario: {CinderVolumes.modify_volume_metadata: {sets: 2, deletes: 1}}
        contexts: *volumes
      - scenario: {CinderVolumes.list_volumes: {limit: 1, sort: "size:desc"}}
        contexts: {volumes: {size: 1, volumes_per_tenant: 2}}

  - title: a late microversion
    tags: [full]
    workloads:
      - scenario: {CinderVolumes.create_and_delete_snapshot: {force: false}}
        contexts:
          api_versions: &late {cinder: {version: "3.70"}}
          volumes: {size: 1, type: ""}
      - scenario: {CinderVolumes.create_and_upload_volume_to_image: {size: 1, volume_type: lab}}
        contexts: {api_versions: *late}

  - title: each project's image from a context
    tags: [full]
    scenario: {CinderVolumes.create_and_delete_volume: {size: 1, image: task-own}}
    runner: {serial: {times: 2}}
    contexts:
      users: {tenants: 2, user_choice_method: round_robin}
      images: {image_url: $LAB_IMAGE_FILE, image_name: task-own, disk_format: raw, container_format: bare}

  - title: snapshots of attached volumes
    tags: [full]
    workloads:
      - scenario: {CinderVolumes.create_snapshot_and_attach_volume: {<<: *server, volume_type: lab}}
      - scenario: {CinderVolumes.create_nested_snapshots_and_attach_volume: {<<: *server, nested_level: 2}}

  - title: volume types
    tags: [full]
    workloads:
      - scenario: {CinderVolumeTypes.create_and_delete_volume_type: {}}
      - scenario: {CinderVolumeTypes.create_and_get_volume_type: {description: fast}}
      - scenario: {CinderVolumeTypes.create_and_list_volume_types: {is_public: false}}
      - scenario: {CinderVolumeTypes.create_and_update_volume_type: {update_name: true, update_is_public: false}}
      - scenario: {CinderVolumeTypes.create_and_set_volume_type_keys: {volume_type_key: {tier: gold}}}
      - scenario: {CinderVolumeTypes.create_volume_type_add_and_list_type_access: {}}

  - title: more encryption
    tags: [full]
    workloads:
      - scenario: {CinderVolumeTypes.create_volume_type_and_encryption_type: *luks}
      - scenario: {CinderVolumeTypes.create_and_list_encryption_type: *luks}
      - scenario:
          CinderVolumeTypes.create_and_delete_encryption_type:
            create_specs: {provider: luks, control_location: back-end}
        contexts: {volume_types: [task-plain]}
      - scenario:
          CinderVolumeTypes.create_and_update_encryption_type: {create_provider: luks, update_key_size: 512}
        contexts: {volume_types: [task-rekeyed]}

  - title: QoS
    tags: [full]
    workloads:
      - scenario: {CinderQos.create_and_get_qos: *qos}
      - scenario: {CinderQos.create_and_list_qos: *qos}
      - scenario:
          CinderQos.create_and_set_qos:
            <<: *qos
            set_consumer: back-end
            set_write_iops_sec: 11
            set_read_iops_sec: 1001
  - title: backups
    tags: [lab:backup]
    workloads:
      - scenario:
          CinderVolumes.create_volume_backup:
            {size: 1, create_backup_kwargs: {description: nightly, force: true}}
      - scenario: {CinderVolumes.create_and_list_volume_backups: {size: 1, detailed: false}}
      - scenario: {CinderVolumes.create_and_restore_volume_backup: {size: 1}}
      - scenario:
          CinderVolumeBackups.create_incremental_volume_backup:
            {size: 1, create_backup_kwargs: {container: chain}}
  - title: quoted sizes and counts of zero
    tags: [full]
    workloads:
      - scenario: {CinderVolumes.create_and_extend_volume: {size: "1", new_size: "2"}}
      - scenario: {CinderVolumes.create_volume_and_clone: {size: 1, nested_level: 0}}
      - scenario: {CinderVolumes.list_volumes: {limit: 0}}
        contexts: {volumes: {size: 1}}
      - scenario: {NovaFlavors.create_and_get_flavor: {ram: "64", vcpus: "1", disk: "0", swap: "0"}}
      - scenario: {NovaFlavors.list_flavors: {limit: 0}}
      - scenario: {NeutronTrunks.create_and_list_trunks: {subport_count: 0}}
      - scenario:
          NeutronTrunks.boot_server_and_batch_add_subports: {image: cirros, flavor: m1.tiny, batches: 0}
      - scenario:
          NeutronSecurityGroup.create_and_list_security_group_rules: {security_group_rules_count: 0}
      - scenario: {DesignateBasic.create_and_list_recordsets: {recordsets_per_zone: 0}}
        contexts: {zones: {}}
