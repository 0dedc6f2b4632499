version: 2
title: Magnum
subtasks:
  - title: clusters
    tags: [lab:magnum]
    workloads:
      - scenario: {MagnumClusterTemplates.list_cluster_templates: {}}
        contexts:
          users: {tenants: 2}
          cluster_templates: &template
            coe: kubernetes
            image_id: cirros
            external_network_id: public
            flavor_id: m1.small
            master_flavor_id: m1.tiny
            labels: a=1,b=x=y
      - scenario: {MagnumClusters.list_clusters: {detail: true, sort_dir: desc}}
        contexts: {cluster_templates: *template, clusters: {node_count: 2}}
      - scenario: {MagnumClusters.create_and_list_clusters: {node_count: 0, labels: {c: "3"}}}
        runner: {serial: {times: 2}}
        contexts: {cluster_templates: *template}
