-- Keeps the list that the newsletter is sent to.
create table if not exists mart.mailing_list (
    customer_id bigint primary key,
    email text not null,
    tier text not null
);

create temporary table tiers as
select customer_id, email, case when lifetime_value >= 500 then 'gold' else 'standard' end as tier
from mart.customers
where orders > 0;

insert into mart.mailing_list
select * from tiers
on conflict (customer_id) do update set email = excluded.email, tier = excluded.tier;

delete from mart.mailing_list
where customer_id not in (select customer_id from tiers);
