{# In the style of operators' suites: format 1, with macros, includes and older spellings. #}
{%- for service in services %}
{% include service ~ ".yaml" %}
{%- endfor %}
