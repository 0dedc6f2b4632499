version: 2
title: Barbican
subtasks:
  - title: secrets_and_an_order
    workloads:
      - scenario: {BarbicanSecrets.create_and_list: {}}
      - scenario: {BarbicanOrders.create_asymmetric_and_delete: {}}
  - title: secrets
    tags: [full]
    workloads:
      - scenario: {BarbicanSecrets.list: {}}
      - scenario: {BarbicanSecrets.create: {}}
      - scenario: {BarbicanSecrets.get: {}}
      - scenario: {BarbicanSecrets.create_and_get: {}}
      - scenario: {BarbicanSecrets.create_and_delete: {}}
      - scenario:
          BarbicanSecrets.create_symmetric_and_delete:
            {payload: words, algorithm: aes, bit_length: 128, mode: cbc}
  - title: containers_and_orders
    tags: [full]
    workloads:
      - scenario: {BarbicanContainers.list: {}}
      - scenario: {BarbicanContainers.create_and_delete: {}}
      - scenario: {BarbicanContainers.create_and_add: {}}
      - scenario: {BarbicanContainers.create_certificate_and_delete: {}}
      - scenario: {BarbicanContainers.create_rsa_and_delete: {}}
      - scenario: {BarbicanOrders.list: {}}
      - scenario: {BarbicanOrders.create_key_and_delete: {}}
