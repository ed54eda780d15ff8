create view staging.order_lines as
select
    l.order_id,
    l.product_id,
    p.category,
    l.quantity,
    l.quantity * l.price_cents / 100.0 as revenue,
    l.quantity * p.cost_cents / 100.0 as cost
from raw.order_lines l
join raw.products p on p.id = l.product_id;
