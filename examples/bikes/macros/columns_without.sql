{# A relation's columns, less some. dbt asks the warehouse for them, and colline works them out. #}
{% macro columns_without(relation, unwanted) %}
    {% set kept = [] %}
    {% for column in adapter.get_columns_in_relation(relation) if column.name not in unwanted %}
        {% do kept.append(column.quoted) %}
    {% endfor %}
    {{ return(kept | join(', ')) }}
{% endmacro %}
