select islands.island, tickets.sold_on, sum(tickets.fare) as takings
from {{ source('staging', 'tickets') }} as tickets
join {{ source('ops', 'islands') }} as islands using (route)
group by 1, 2
