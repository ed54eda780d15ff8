create table raw.rentals (id int primary key, bike_id int, fee int, tip int, state text, started timestamp, note text);
create table raw.bikes (id int primary key, colour text, weight int);
create table mart.rentals as select id, bike_id, fee, tip, state, started, note from raw.rentals;
create table mart.bikes as select id, colour, weight from raw.bikes;
