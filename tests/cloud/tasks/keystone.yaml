version: 2
title: Keystone
subtasks:
  - title: users_and_projects
    workloads:
      - scenario: {KeystoneBasic.create_and_list_users: {domain_name: Default, email: a@example.com}}
      - scenario: {KeystoneBasic.create_update_and_delete_tenant: {description: test}}
      - scenario: {KeystoneBasic.get_entities: {}}
  - title: more_users_and_projects
    tags: [full]
    workloads:
      - scenario: {KeystoneBasic.create_user: {password: Not-kept-1, enabled: false}}
      - scenario: {KeystoneBasic.create_delete_user: {name_length: 10}}
      - scenario: {KeystoneBasic.create_user_set_enabled_and_delete: {enabled: false}}
      - scenario: {KeystoneBasic.create_and_update_user: {update_user_kwargs: {email: b@example.com}}}
      - scenario: {KeystoneBasic.create_user_update_password: {}}
      - scenario: {KeystoneBasic.create_tenant: {}}
      - scenario: {KeystoneBasic.create_tenant_with_users: {users_per_tenant: 2}}
      - scenario: {KeystoneBasic.create_and_list_tenants: {}}
      - scenario: {KeystoneBasic.get_entities: {service_name: null}}
  - title: roles_services_and_credentials
    tags: [full]
    workloads:
      - scenario: {KeystoneBasic.add_and_remove_user_role: {}}
      - scenario: {KeystoneBasic.create_add_and_list_user_roles: {}}
      - scenario: {KeystoneBasic.create_and_delete_role: {}}
      - scenario: {KeystoneBasic.create_and_get_role: {description: test}}
      - scenario: {KeystoneBasic.create_and_list_roles: {create_role_kwargs: {domain_name: Default}}}
      - scenario: {KeystoneBasic.create_and_delete_service: {service_type: test, description: test}}
      - scenario: {KeystoneBasic.create_and_list_services: {}}
      - scenario: {KeystoneBasic.create_and_list_ec2credentials: {}}
      - scenario: {KeystoneBasic.create_and_delete_ec2credential: {}}
  - title: authentication
    tags: [full]
    workloads:
      - scenario: {KeystoneBasic.authenticate_user_and_validate_token: {}}
      - scenario: {Authenticate.keystone: {}}
      - scenario: {Dummy.openstack: {sleep: 0.01}}
      - scenario: {Authenticate.validate_cinder: {repetitions: 2}}
      - scenario: {Authenticate.validate_glance: {repetitions: 2}}
      - scenario: {Authenticate.validate_heat: {repetitions: 2}}
      - scenario: {Authenticate.validate_neutron: {repetitions: 2}}
      - scenario: {Authenticate.validate_nova: {repetitions: 2}}
