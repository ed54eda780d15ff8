select
    id as ride_id,
    rider_id,
    station_id,
    started_at,
    minutes,
    minutes > {{ var('long_ride_minutes') }} as is_long
from {{ ref('raw_rides') }}
where state = 'finished'
