{%- macro workload(contexts={}) %}
  - runner: {type: constant, times: 2, concurrency: 2}
    sla: {failure_rate: {max: 0}}
    context: {{ dict(users={"tenants": 2, "users_per_tenant": 1}, **contexts) | tojson }}
    args:
      {{- caller() }}
{%- endmacro %}
