# pacenote task start journey.yaml
version: 2
title: Notes
subtasks:
  - title: Write and read
    contexts:
      http_users:
        base_url: {$resource: {demo_service: {}}}   # or your own service's URL
        accounts: users.csv
        oauth2: {token_url: /token}
    scenario:
      Http.journey:
        vars:
          # Each user has an inbox of their own. Try "inbx".
          folder: {$resource: {http_lookup: {get: /folders, name: inbox}}}
        steps:
          - name: create
            post: /folders/${folder}/notes
            json: {text: "note ${iteration}"}
            expect: {status: 201}
            save: {id: $.id}
            cleanup: {delete: "/notes/${id}"}
          - think: [0.1, 0.3]
          - name: read
            get: /notes/${id}
            expect: {json: {$.text: "note ${iteration}"}}
    runner:
      rps: {rps: 50, duration: 3}
    sla:
      max_percentiles: {requests: {read: {p95: 1.0}}}
