version: 2
title: Commands in servers
subtasks:
  - title: boot_runcommand_delete
    tags: [lab:guests]
    workloads:
      - scenario:
          VMTasks.boot_runcommand_delete: &guest
            image: cirros
            flavor: m1.tiny
            username: cirros
            floating_network: public
            command: {interpreter: /bin/sh, script_inline: ls -la}
        runner: {constant: {times: 2, concurrency: 2}}
        contexts: {network: {}}
      - scenario:
          VMTasks.boot_runcommand_delete:
            {<<: *guest, volume_args: {size: 1}, wait_for_ping: false, force_delete: true}
        contexts: {network: {}}
  - title: dd_load_test
    tags: [lab:guests]
    scenario:
      VMTasks.dd_load_test: {image: cirros, flavor: m1.tiny, username: cirros}
    contexts: {network: {}}
