select id, bike_id, fee, tip, state, started from raw.rentals
