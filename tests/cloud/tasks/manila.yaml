version: 2
title: Manila
subtasks:
  - title: shares
    tags: [lab:manila]
    workloads:
      - scenario:
          ManilaShares.create_and_delete_share:
            {share_proto: nfs, name: chosen, metadata: {kept: "yes"}, share_type: default}
        contexts: {quotas: {manila: {shares: -1, gigabytes: -1}}}
      - scenario: {ManilaShares.create_and_list_share: {share_proto: CIFS, detailed: false}}
      - scenario: {ManilaShares.create_and_extend_share: {share_proto: nfs}}
        contexts: {api_versions: {manila: {version: "2.80"}}}
      - scenario: {ManilaShares.create_and_shrink_share: {share_proto: nfs}}
      - scenario:
          ManilaShares.create_share_then_allow_and_deny_access:
            {share_proto: nfs, access_type: ip, access: 127.0.0.1, access_level: ro}
      - scenario: {ManilaShares.list_shares: {}}
        contexts: &shares {manila_shares: {shares_per_tenant: 2}}
      - scenario: {ManilaShares.list_shares: {search_opts: {limit: 1}}}
        contexts: *shares
      - scenario: {ManilaShares.set_and_delete_metadata: {sets: 2, key_min_length: 256}}
        runner: {constant: {times: 4, concurrency: 4}}
        contexts: *shares
  - title: share networks
    tags: [lab:manila]
    workloads:
      - scenario:
          ManilaShares.create_share_network_and_delete:
            {neutron_net_id: {regex: ^c_rally_}, neutron_subnet_id: {regex: ^c_rally_}}
        contexts: {network: {router: {}}}
      - scenario: {ManilaShares.create_share_network_and_list: {description: Mine}}
      - scenario:
          ManilaShares.create_security_service_and_delete:
            {security_service_type: kerberos, server: kdc, user: manila, password: tulip-1234}
      - scenario: {ManilaShares.attach_security_service_to_share_network: {}}
      - scenario: {ManilaShares.list_share_servers: {}}
        contexts:
          network: {router: {}, networks_per_tenant: 2}
          manila_security_services:
            security_services: [{type: ldap}, {security_service_type: kerberos}]
          manila_share_networks: {use_share_networks: true}
          manila_shares: {share_type: dhss_true, shares_per_tenant: 2}
  - title: mount
    tags: [lab:manila, lab:guests]
    scenario:
      ManilaShares.create_share_and_access_from_vm: {image: cirros, flavor: m1.tiny, username: cirros}
    contexts: {network: {}}
