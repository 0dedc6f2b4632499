version: 2
title: Notes in SQLite
subtasks:
  - title: Write and read back
    scenario:
      Notes.add_and_read:
        notebook: {name: ideas}
        size: 200
    contexts:
      notes_database: {notebooks: [journal, ideas]}
    runner:
      constant: {times: 50, concurrency: 2}
    sla:
      max_percentiles:
        actions:
          notes.add: {p95: 5}
