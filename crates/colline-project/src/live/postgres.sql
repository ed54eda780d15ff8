-- One table or view, found as the server would find the name $1.
select json_build_object(
    'name', json_build_array(current_database(), n.nspname, c.relname),
    'view_sql', case when c.relkind in ('v', 'm') then pg_catalog.pg_get_viewdef(c.oid) end,
    'columns', (
        select json_agg(json_build_object(
            'name', a.attname,
            'data_type', pg_catalog.format_type(a.atttypid, a.atttypmod),
            'not_null', a.attnotnull,
            'label', pg_catalog.col_description(c.oid, a.attnum)) order by a.attnum)
        from pg_catalog.pg_attribute a
        where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped),
    'keys', (
        select json_agg(json_build_object(
            'kind', case k.contype when 'p' then 'primary' when 'u' then 'unique' else 'foreign' end,
            'columns', (
                select json_agg(a.attname order by array_position(k.conkey, a.attnum))
                from pg_catalog.pg_attribute a where a.attrelid = k.conrelid and a.attnum = any (k.conkey)),
            'unenforced', not k.convalidated,
            'referenced_table', replace(nullif(k.confrelid, 0)::regclass::text, '"', ''),
            'referenced_columns', (
                select json_agg(a.attname order by array_position(k.confkey, a.attnum))
                from pg_catalog.pg_attribute a where a.attrelid = k.confrelid and a.attnum = any (k.confkey))))
        from pg_catalog.pg_constraint k
        where k.conrelid = c.oid and k.contype in ('p', 'u', 'f')
          -- A query of a parent reads its heirs too, and its keys do not cover their rows.
          and not (c.relkind = 'r' and exists (select from pg_catalog.pg_inherits i where i.inhparent = c.oid))
          -- A foreign key to a partitioned table is listed again for each partition.
          and not exists (
              select from pg_catalog.pg_constraint whole where whole.oid = k.conparentid and whole.conrelid = c.oid))
)::text
from pg_catalog.pg_class c
join pg_catalog.pg_namespace n on n.oid = c.relnamespace
where c.oid = pg_catalog.to_regclass($1::text) and c.relkind in ('r', 'p', 'v', 'm', 'f')
  and coalesce($2::text, current_database()) = current_database()
