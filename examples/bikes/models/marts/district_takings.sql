select
    stations.district,
    {{ dbt.date_trunc('month', 'rides.started_at') }} as month,
    sum(payments.euros) as takings
from {{ ref('stg_payments') }} as payments
join {{ ref('stg_rides') }} as rides on rides.ride_id = payments.ride_id
join {{ ref('stg_stations') }} as stations on stations.station_id = rides.station_id
group by 1, 2
