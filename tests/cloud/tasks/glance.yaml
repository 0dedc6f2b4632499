version: 2
title: Glance
subtasks:
  - title: images context
    scenario: {Dummy.openstack: {}}
    contexts:
      images:
        image_url: $LAB_IMAGE_URL
        image_type: raw
        image_container: bare
        images_per_tenant: 2
