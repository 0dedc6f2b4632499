version: 2
title: Ironic
subtasks:
  - title: nodes
    tags: [lab:ironic]
    workloads:
      - scenario:
          IronicNodes.create_and_delete_node:
            {driver: fake-hardware, properties: {cpus: 4}, extra: {rack: a}}
      # More than the lab's Ironic puts on a page.
      - scenario: {IronicNodes.create_and_list_node: {driver: fake-hardware, associated: false}}
        runner: {constant: {times: 12, concurrency: 2}}
      - scenario:
          IronicNodes.create_and_list_node:
            {driver: fake-hardware, maintenance: true, detail: true, resource_class: large}
        contexts: {api_versions: {ironic: {version: "1.50"}}}
