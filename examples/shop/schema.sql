-- The shop's own database, as the loader copies it each night.
create schema raw;
create schema staging;
create schema mart;

create table raw.customers (
    id bigint primary key,
    first_name text not null,
    last_name text not null,
    email text not null unique,
    country char(2) not null,
    signed_up_at timestamp not null
);
comment on column raw.customers.email is 'Where receipts are sent';

create table raw.products (
    id bigint primary key,
    name text not null,
    category text not null,
    cost_cents integer not null
);

create table raw.orders (
    id bigint primary key,
    customer_id bigint not null references raw.customers (id),
    status text not null,
    placed_at timestamp not null
);

create table raw.order_lines (
    order_id bigint not null references raw.orders (id),
    product_id bigint not null references raw.products (id),
    quantity integer not null,
    price_cents integer not null,
    primary key (order_id, product_id)
);
comment on column raw.order_lines.quantity is 'Units ordered';

create table raw.refunds (
    id bigint primary key,
    order_id bigint not null references raw.orders (id),
    amount_cents integer not null
);
