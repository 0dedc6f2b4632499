version: 2
title: Queues
subtasks:
  - title: Forward through a new queue
    scenario:
      Queues.create_and_forward:
        target: {name: orders}
    contexts:
      queues: [orders, invoices]
    runner:
      constant: {times: 10, concurrency: 5}
    sla:
      max_percentiles:
        actions:
          queues.wait: {p95: 30}
