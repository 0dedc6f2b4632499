version: 2
title: Mistral
subtasks:
  - title: workbooks
    tags: [lab:mistral]
    workloads:
      - scenario: {MistralWorkbooks.list_workbooks: {}}
      - scenario: {MistralWorkbooks.create_workbook: &book {definition: templates/workbook.yaml}}
      - scenario: {MistralWorkbooks.create_workbook: {<<: *book, do_delete: true}}
  - title: executions
    tags: [lab:mistral]
    workloads:
      - scenario: {MistralExecutions.list_executions: {limit: 5, sort_keys: id, sort_dirs: desc}}
      - scenario: {MistralExecutions.create_execution_from_workbook: *book}
      - scenario:
          MistralExecutions.create_execution_from_workbook:
            {<<: *book, workflow_name: with_a_part, do_delete: true}
      - scenario:
          MistralExecutions.create_execution_from_workbook:
            <<: *book
            workflow_name: with_checks
            wf_input: templates/workflow_input.json
            params: templates/workflow_params.json
