-- One of each thing that a PostgreSQL database can define, for whole_databases.py.
create schema audit;
create domain cents as integer check (value >= 0);
create table "Desks" (id serial primary key, "Room" text not null unique);
comment on column "Desks"."Room" is 'It''s on the door';
create table pay (
    id bigint generated always as identity,
    desk_id int references "Desks",
    amt cents,
    tip int check (tip < 1000),
    gross int generated always as (amt + tip) stored,
    paid_on date not null,
    note text,
    unread text
) partition by range (paid_on);
create table pay_2030 partition of pay for values from ('2030-01-01') to ('2031-01-01');
create table pay_rest partition of pay default;
create index on pay (lower(note));
create table audit.events (at timestamp, what text);
create table audit.old_events (archived boolean) inherits (audit.events);
create table totals (total numeric);
create policy small on totals using (total < 100);
create view takings as select d."Room", sum(p.amt) as total from pay p join "Desks" d on d.id = p.desk_id group by 1;
create materialized view audit.recent as select what from audit.events where at > now() - interval '1 day';
create view early as select gross from pay_2030;
create procedure fill() language sql as $$ insert into totals select sum(amt) from pay $$;
create function tips(desk int) returns bigint language sql as $$ select sum(tip) from public.pay where desk_id = desk $$;
create function tips(day date) returns bigint language sql return (select sum(tip) from pay where paid_on = day);
create view desk_tips as select id, tips(id) as tips from "Desks";
create function joined(text, text) returns text language sql as $$ select concat($1, $2) $$;
create aggregate all_of(text) (sfunc = joined, stype = text);
create view notes as select all_of(note) as notes from pay;
create function audit.log() returns trigger language plpgsql as $$
begin
    insert into audit.events (at, what) values (now(), new.note);
    return new;
end $$;
create trigger logged after insert on pay for each row execute function audit.log();
create rule kept as on delete to totals do also insert into audit.events (what) values (old.total::text);
