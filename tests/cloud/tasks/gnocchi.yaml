version: 2
title: Gnocchi
subtasks:
  - title: reading
    tags: [lab:gnocchi]
    workloads:
      - scenario: {Authenticate.validate_ceilometer: {repetitions: 2}}
      - scenario: {Gnocchi.get_status: {detailed: true}}
      - scenario: {Gnocchi.list_capabilities: {}}
      - scenario: {GnocchiArchivePolicy.list_archive_policy: {}}
      - scenario: {GnocchiArchivePolicyRule.list_archive_policy_rule: {}}
      - scenario: {GnocchiMetric.list_metric: {limit: 10000}}
      - scenario: {GnocchiResourceType.list_resource_type: {}}
  - title: policies and types
    tags: [lab:gnocchi]
    workloads:
      - scenario: {GnocchiArchivePolicy.create_archive_policy: {}}
      - scenario:
          GnocchiArchivePolicy.create_delete_archive_policy:
            {definition: [{granularity: 60, points: 10}], aggregation_methods: [max]}
      - scenario: {GnocchiArchivePolicyRule.create_archive_policy_rule: {}}
      - scenario:
          GnocchiArchivePolicyRule.create_delete_archive_policy_rule:
            {metric_pattern: disk.*, archive_policy_name: high}
      - scenario:
          GnocchiResourceType.create_resource_type:
            attributes: {rack: {type: string, required: false}}
      - scenario: {GnocchiResourceType.create_delete_resource_type: {}}
  - title: metrics and resources
    tags: [lab:gnocchi]
    workloads:
      - scenario: {GnocchiMetric.create_metric: {unit: B}}
      - scenario: {GnocchiMetric.create_delete_metric: {archive_policy_name: medium}}
      - scenario: {GnocchiResource.create_resource: {}}
      - scenario: {GnocchiResource.create_delete_resource: {}}
