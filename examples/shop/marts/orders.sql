create table mart.orders as
with totals as (
    select order_id, sum(revenue) as revenue, sum(revenue - cost) as margin
    from staging.order_lines
    group by order_id
),
refunds as (
    select order_id, sum(amount_cents) / 100.0 as refunded
    from raw.refunds
    group by order_id
)
select
    o.*,
    totals.revenue - coalesce(refunds.refunded, 0) as net_revenue,
    totals.margin,
    row_number() over (partition by o.customer_id order by o.placed_on, o.order_id) as nth_order
from staging.orders o
join totals using (order_id)
left join refunds using (order_id);
