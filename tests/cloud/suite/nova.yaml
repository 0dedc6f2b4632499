{%- from "macros.yaml" import workload %}
NovaServers.boot_server_from_volume_and_delete:
  {%- call workload({"quotas": {"nova": {"instances": -1, "floating_ips": -1}}}) %}
      image: {name: "^{{ image }}$"}
      flavor: {name: m1.tiny}
      volume_size: 1
      volume_type: ""
      nics: [{net-id: "{{ netid }}"}]
  {%- endcall %}
