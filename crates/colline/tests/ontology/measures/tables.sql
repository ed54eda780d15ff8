create table customers (id int primary key, region varchar, seats int);
create table orders (
    id int primary key,
    customer_id int not null references customers (id),
    -- It may be NULL.
    referrer_id int references customers (id),
    -- Nothing says that it is a customer's.
    payer_id int not null,
    parent_id int,
    status varchar,
    cents int,
    big bigint,
    rate decimal(9, 4),
    weight double precision,
    placed date,
    sent date
);
create table invoices (order_id int primary key references orders (id), tax int);
alter table orders add foreign key (id) references invoices (order_id);
create table notes (order_id int primary key references orders (id), stars int);
create table refunds (id int primary key, order_id int not null references orders (id), cents int);
create table prices (region varchar, day date, price int, primary key (region, day));
