with totals as (
    select rider_id, count(ride_id) as ride_count, sum(euros) as lifetime_euros
    from {{ ref('rides') }}
    group by rider_id
)

select
    {{ columns_without(ref('stg_riders'), ['full_name', 'email']) }},
    {{ dbt.hash('email') }} as email_hash,
    coalesce(ride_count, 0) as ride_count,
    lifetime_euros
from {{ ref('stg_riders') }}
left join totals using (rider_id)
