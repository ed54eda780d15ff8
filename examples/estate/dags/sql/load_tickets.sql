INSERT INTO {{ params.staging }}.tickets
SELECT ticket_id, route, fare_cents / 100.0, sold_at::date
FROM {{ params.landing }}.tickets
WHERE sold_at::date BETWEEN '{{ macros.ds_add(ds, -2) }}' AND '{{ logical_date | ds }}'
{%- if params.skips_refunds %}
  AND fare_cents > 0
{%- endif %}
