select id as payment_id, ride_id, method, {{ euros('cents') }} as euros
from {{ ref('raw_payments') }}
