{{ config(materialized='ephemeral') }}

select
    ride_id,
    {%- for method in var('payment_methods') %}
    sum(case when method = '{{ method }}' then euros else 0 end) as {{ method }}_euros,
    {%- endfor %}
    sum(euros) as euros
from {{ ref('stg_payments') }}
group by ride_id
