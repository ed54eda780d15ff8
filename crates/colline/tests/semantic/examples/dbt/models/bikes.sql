select id, colour from raw.bikes
