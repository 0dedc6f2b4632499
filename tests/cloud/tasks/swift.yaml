version: 2
title: Swift
subtasks:
  - title: list_and_download_objects_in_containers
    scenario: {SwiftObjects.list_and_download_objects_in_containers: {}}
    contexts:
      roles: [admin]
      swift_objects: {containers_per_tenant: 2, objects_per_container: 2, object_size: 10}
  - title: objects
    tags: [full]
    workloads:
      - scenario: {SwiftObjects.list_objects_in_containers: {}}
      - scenario:
          SwiftObjects.create_container_and_object_then_list_objects:
            objects_per_container: 2
            public: true
            headers: {X-Container-Meta-Purpose: test}
      - scenario: {SwiftObjects.create_container_and_object_then_delete_all: {object_size: 0}}
      - scenario:
          SwiftObjects.create_container_and_object_then_download_object: {object_size: 2500000}
