-- Every table and view of the file, one JSON object a line. Nothing outside the file may be reached.
set autoinstall_known_extensions = false;
set enable_external_access = false;
with keys as (
    select database_name, schema_name, table_name, list({
        'kind': lower(split_part(constraint_type, ' ', 1)),
        'columns': constraint_column_names,
        'referenced_table': if(schema_name = 'main', '', schema_name || '.') || referenced_table,
        'referenced_columns': referenced_column_names}) as keys
    from duckdb_constraints()
    where constraint_type in ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')
    group by all
), tables as (
    select database_name, schema_name, table_name,
        list({'name': column_name, 'data_type': data_type, 'label': comment, 'not_null': not is_nullable}
            order by column_index) as columns
    from duckdb_columns()
    where not internal
    group by all
), views as (
    select database_name, schema_name, view_name as table_name, sql from duckdb_views() where not internal
)
select to_json({'name': [database_name, schema_name, table_name], 'columns': columns, 'keys': keys, 'view_sql': sql})
from tables
left join keys using (database_name, schema_name, table_name)
left join views using (database_name, schema_name, table_name)
order by database_name, schema_name, table_name;
