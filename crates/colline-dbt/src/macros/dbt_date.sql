{# The most used macros of dbt_date, for a project that has not installed it. Time zones are left out. #}

{% macro default__get_intervals_between(start_date, end_date, datepart) %}{{ return(1) }}{% endmacro %}
{% macro default__date_spine(datepart, start_date, end_date) %}{{ dbt.date_spine(datepart, start_date, end_date) }}{% endmacro %}

{% macro get_base_dates(start_date=none, end_date=none, n_dateparts=none, datepart='day') -%}
    {%- if start_date and end_date -%}
        {%- set first = dbt.cast(dbt.string_literal(start_date), dbt.type_timestamp()) -%}
        {%- set last = dbt.cast(dbt.string_literal(end_date), dbt.type_timestamp()) -%}
    {%- else -%}
        {%- set first, last = dbt.dateadd(datepart, -n_dateparts, dbt_date.today()), dbt_date.tomorrow() -%}
    {%- endif -%}
    select cast(date_{{ datepart }} as {{ dbt.type_timestamp() }}) as date_{{ datepart }}
    from ({{ dbt.date_spine(datepart, first, last) }}) as spine
{%- endmacro %}

{% macro now(tz=none) %}{{ dbt.current_timestamp() }}{% endmacro %}
{% macro today(tz=none) %}cast({{ dbt.current_timestamp() }} as date){% endmacro %}
{% macro n_days_away(n, date=none, tz=none) %}cast({{ dbt.dateadd('day', n, date or dbt_date.today()) }} as date){% endmacro %}
{% macro n_days_ago(n, date=none, tz=none) %}{{ dbt_date.n_days_away(-(n | int), date) }}{% endmacro %}
{% macro tomorrow(date=none, tz=none) %}{{ dbt_date.n_days_away(1, date) }}{% endmacro %}
{% macro yesterday(date=none, tz=none) %}{{ dbt_date.n_days_away(-1, date) }}{% endmacro %}
{% macro date_part(datepart, date) %}extract({{ datepart }} from {{ date }}){% endmacro %}
