create table mart.product_sales as
select product_id, sum(quantity) as units, sum(revenue) as revenue
from staging.order_lines
group by product_id;
