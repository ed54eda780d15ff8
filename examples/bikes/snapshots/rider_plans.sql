{% snapshot rider_plans %}
{{ config(schema='history', unique_key='id', strategy='timestamp', updated_at='changed_at') }}

select id, plan, changed_at from {{ ref('raw_riders') }}
{% endsnapshot %}
