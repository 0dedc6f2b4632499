version: 2
title: Queries in PostgreSQL
subtasks:
  - title: Sum a series
    scenario:
      Postgres.query:
        pool:
          dsn: {$resource: {secret: {env: POSTGRES_DSN}}}
          size: 4
        sql: SELECT sum(n) FROM generate_series(1, $1::int) AS n
        parameters:
          - {$resource: {generate: {int: [1, 1000]}}}
    runner:
      constant: {times: 200, concurrency: 4, timeout: 10}
    sla:
      max_percentiles:
        actions:
          postgres.query: {p95: 5}
