create view staging.orders as
select id as order_id, customer_id, placed_at::date as placed_on
from raw.orders
where status <> 'cancelled';
