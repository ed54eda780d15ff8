{{ config(materialized='incremental', unique_key='ride_id') }}

select rides.*, paid.* exclude (ride_id)
from {{ ref('stg_rides') }} as rides
left join {{ ref('ride_payments') }} as paid on paid.ride_id = rides.ride_id
{% if is_incremental() %}
where rides.started_at > (select max(started_at) from {{ this }})
{% endif %}
