create table mart.rentals as select id, fee, tip from raw.rentals
