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
        force_delete: true
    contexts:
      api_versions: {nova: {version: "2.30"}}
