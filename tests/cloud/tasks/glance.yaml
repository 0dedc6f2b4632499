version: 2
title: Glance
subtasks:
  - title: list the images of a context
    scenario: {GlanceImages.list_images: {}}
    contexts:
      images:
        image_url: $LAB_IMAGE_URL
        image_type: raw
        image_container: bare
        images_per_tenant: 2

  - title: life of an image
    workloads:
      - scenario:
          GlanceImages.create_and_delete_image: &image
            image_location: $LAB_IMAGE_FILE
            container_format: bare
            disk_format: raw
      - scenario:
          GlanceImages.create_and_download_image: {<<: *image, image_location: $LAB_IMAGE_URL}

  - title: update
    scenario:
      GlanceImages.create_and_update_image:
        <<: *image
        create_properties: {os_distro: none, "a/b": c}
        remove_props: ["a/b", absent]
        update_min_ram: 64

  - title: import
    scenario: {GlanceImages.import_and_delete_image: *image}

  - title: list and get
    tags: [full]
    workloads:
      - scenario: {GlanceImages.create_and_list_image: *image}
      - scenario: {GlanceImages.create_and_get_image: {<<: *image, properties: {protected: true}}}

  - title: deactivate
    tags: [full]
    scenario: {GlanceImages.create_and_deactivate_image: *image}

  - title: boot from a new image
    tags: [full]
    scenario:
      GlanceImages.create_image_and_boot_instances: {<<: *image, flavor: m1.tiny, number_instances: 2}
  - title: web-download
    tags: [full]
    scenario:
      GlanceImages.import_and_delete_image:
        {image_location: $LAB_IMAGE_URL, import_method: web-download, disk_format: raw, container_format: bare}
