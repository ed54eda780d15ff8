CREATE TABLE landing.tickets (ticket_id bigint, route text, fare_cents integer, sold_at timestamp, buyer_email text);
CREATE TABLE landing.routes (route text, island text, miles numeric);
CREATE TABLE staging.tickets (ticket_id bigint, route text, fare numeric, sold_on date);
