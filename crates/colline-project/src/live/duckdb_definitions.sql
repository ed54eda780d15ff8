-- Each table, view, index and macro of the file, and the statement that makes it, one JSON object a line.
set autoinstall_known_extensions = false;
set enable_external_access = false;
select to_json({'name': if(schema_name = 'main', [name], [schema_name, name]), 'sql': sql})
from (
    select database_name, schema_name, table_name as name, sql from duckdb_tables() where not internal
    union all
    select database_name, schema_name, view_name, sql from duckdb_views() where not internal
    union all
    select database_name, schema_name, index_name, sql from duckdb_indexes()
    union all
    select database_name, schema_name, function_name, concat(
        'create macro "', replace(function_name, '"', '""'), '"(', array_to_string(parameters, ', '), ') as ',
        if(function_type = 'table_macro', 'table ', ''), macro_definition)
    from duckdb_functions()
    where not internal and function_type in ('macro', 'table_macro')
)
where database_name = current_database() and sql is not null
order by schema_name, name, sql;
