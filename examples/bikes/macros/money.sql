{% macro euros(cents) -%}
    {{ return(adapter.dispatch('euros', 'bikes')(cents)) }}
{%- endmacro %}

{% macro default__euros(cents) %}{{ cents }} / 100.0{% endmacro %}

{% macro bigquery__euros(cents) %}safe_divide({{ cents }}, 100){% endmacro %}
