create table mart.customers as
select
    c.customer_id,
    c.full_name,
    c.email,
    c.country,
    count(o.order_id) as orders,
    min(o.placed_on) as first_order_on,
    coalesce(sum(o.net_revenue), 0) as lifetime_value
from staging.customers c
left join mart.orders o on o.customer_id = c.customer_id
group by c.customer_id, c.full_name, c.email, c.country;
