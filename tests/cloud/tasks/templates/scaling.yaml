heat_template_version: 2018-08-31
parameters:
  step: {type: number, default: 1}
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 0
      desired_capacity: 1
      max_size: 2
      resource:
        type: OS::Nova::Server
        properties:
          image: cirros-0.6.2-x86_64-disk
          flavor: m1.tiny
          networks: [{allocate_network: none}]
  policy:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: group}
      adjustment_type: change_in_capacity
      scaling_adjustment: {get_param: step}
outputs:
  url: {value: {get_attr: [policy, alarm_url]}}
  size: {value: {get_attr: [group, current_size]}}
