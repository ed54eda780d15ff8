create view staging.customers as
select
    id as customer_id,
    first_name || ' ' || last_name as full_name,
    email,
    country,
    signed_up_at::date as signed_up_on
from raw.customers;
