create table mart.category_sales as
select
    date_trunc('month', o.placed_on) as month,
    l.category,
    sum(l.quantity) as units,
    sum(l.revenue) as revenue
from staging.order_lines l
join staging.orders o using (order_id)
group by 1, 2;
