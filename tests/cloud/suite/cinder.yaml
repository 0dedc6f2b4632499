{%- from "macros.yaml" import workload %}
CinderVolumes.create_and_delete_volume:
  {%- call workload({"api_versions": {"cinder": {"version": 3, "service_type": "block-storage"}},
                     "roles": ["heat_stack_owner"]}) %}
      size: {min: 1, max: 2}
  {%- endcall %}
