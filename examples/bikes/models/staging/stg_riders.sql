select id as rider_id, full_name, lower(email) as email, joined_on, plan
from {{ ref('raw_riders') }}
