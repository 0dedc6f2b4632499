# pacenote --plugin-paths library.py task start task.yaml
version: 2
title: A first task
subtasks:
  - title: Three tenants, one document name
    scenario:
      Library.read_and_copy:
        # Each tenant has a handbook of its own. Try "handbok", or {regex: "book$"}.
        document: handbook
    contexts:
      library:
        tenants: [acme, globex, initech]
        documents: [handbook, price list]
    runner:
      constant: {times: 300, concurrency: 6}
    sla:
      failure_rate: {max: 0}
      max_percentiles: {p95: 1.0}
