version: 2
title: Watcher
subtasks:
  - title: templates
    tags: [full]
    workloads:
      - scenario: {Watcher.create_audit_template_and_delete: {goal: {name: dummy}, strategy: dummy}}
      - scenario: {Watcher.list_audit_templates: {}}
        contexts:
          audit_templates: &templates
            audit_templates_per_admin: 3
            fill_strategy: random
            params: [{goal: dummy, strategy: {name: dummy}}, {goal: {regex: ^workload_bal}}]
      - scenario:
          Watcher.list_audit_templates:
            {goal: dummy, limit: 1, sort_key: name, sort_dir: desc, detail: true}
        contexts: {audit_templates: *templates}
  - title: create_audit_and_delete
    tags: [full]
    scenario: {Watcher.create_audit_and_delete: {}}
    contexts:
      audit_templates: {params: [{goal: dummy, strategy: dummy}]}
