version: 2
title: Designate
subtasks:
  - title: create_and_list_recordsets
    scenario: {DesignateBasic.create_and_list_recordsets: {recordsets_per_zone: 2}}
    contexts: {zones: {}}
  - title: zones
    tags: [full]
    workloads:
      - scenario: {DesignateBasic.create_and_list_zones: {}}
      - scenario: {DesignateBasic.create_and_delete_zone: {}}
      - scenario: {DesignateBasic.list_zones: {}}
        contexts: {zones: {zones_per_tenant: 2}}
      - scenario: {DesignateBasic.create_and_delete_recordsets: {recordsets_per_zone: 2}}
        contexts: {zones: {}}
# DesignateBasic.list_recordsets needs the id of a zone that exists: see test_services.py.
