version: 2
title: Heat
subtasks:
  - title: create_and_list_stack
    scenario:
      HeatStacks.create_and_list_stack: &word
        template_path: templates/word.yaml
        parameters: {length: 8}
  - title: actions
    tags: [full]
    workloads:
      - scenario:
          HeatStacks.create_and_delete_stack:
            template_path: templates/nested.yaml
            files: [templates/word.yaml]
            environment: {parameters: {length: 8}}
      - scenario: {HeatStacks.create_check_delete_stack: *word}
      - scenario: {HeatStacks.create_suspend_resume_delete_stack: *word}
      - scenario: {HeatStacks.create_snapshot_restore_delete_stack: *word}
      - scenario:
          HeatStacks.create_update_delete_stack:
            <<: *word
            updated_template_path: templates/nested.yaml
            updated_files: [templates/word.yaml]
  - title: outputs
    tags: [full]
    workloads:
      - scenario: {HeatStacks.create_stack_and_list_output: *word}
      - scenario: {HeatStacks.create_stack_and_list_output_via_API: *word}
      - scenario: {HeatStacks.create_stack_and_show_output: {<<: *word, output_key: word}}
      - scenario: {HeatStacks.create_stack_and_show_output_via_API: {<<: *word, output_key: word}}
  - title: listings
    tags: [full]
    workloads:
      - scenario: {HeatStacks.list_stacks_and_resources: {}}
        contexts:
          stacks: {stacks_per_tenant: 2, resources_per_stack: 1}
          roles: [admin]
      - scenario: {HeatStacks.list_stacks_and_events: {}}
        contexts:
          stacks: {stacks_per_tenant: 1, resources_per_stack: 1}
  - title: scaling
    tags: [lab:cfn]
    workloads:
      - scenario:
          HeatStacks.create_stack_and_scale: &scale
            {template_path: templates/scaling.yaml, output_key: url, delta: 1}
      - scenario: {HeatStacks.create_stack_and_scale: {<<: *scale, delta: -1, parameters: {step: -1}}}
